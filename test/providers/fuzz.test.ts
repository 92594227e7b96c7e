// Whatever a server sends, the outcome is a ProviderError or a reply that can be sent on to any provider.
import { EventStreamCodec } from '@smithy/eventstream-codec'
import { anthropic, openaiCompatible, ProviderError } from 'agent-kernel/providers'
import { scriptedModel } from 'agent-kernel/testing'
import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { ReplyAssembler } from '../../src/loop/model/assembler.js'
import { FrameReader } from '../../src/providers/clouds/aws-frames.js'
import { toProviderError } from '../../src/providers/failures.js'
import { scaleRuns } from '../support/stress.js'
import { assistant, attempt, user } from './run.js'
import { awsFrame, chunk, SSE, sse } from './servers.js'

const SERVICE = { title: 'The server', credentialsAdvice: '', secrets: [] }
const RUNS = { seed: 7, numRuns: scaleRuns(1000) }

const block = (index, content_block, ...deltas) => [
  { type: 'content_block_start', index, content_block },
  ...deltas.map((delta) => ({ type: 'content_block_delta', index, delta })),
  { type: 'content_block_stop', index },
]
const json = (partial_json) => ({ type: 'input_json_delta', partial_json })

const MESSAGES = [
  { type: 'message_start', message: { id: 'm', role: 'assistant', content: [], usage: { input_tokens: 5 } } },
  ...block(0, { type: 'thinking', thinking: '' }, { type: 'thinking_delta', thinking: 'hm' }),
  ...block(1, { type: 'text', text: '' }, { type: 'text_delta', text: 'héllo 🙂' }),
  ...block(2, { type: 'tool_use', id: 'a', name: 'T', input: {} }, json('{"n"'), json(':1}')),
  { type: 'message_delta', delta: { stop_reason: 'tool_use' }, usage: { output_tokens: 2 } },
  { type: 'message_stop' },
]

const CHAT = [
  chunk({ role: 'assistant', reasoning: 'hm', reasoning_details: [{ type: 'reasoning.text', text: 'hm' }] }),
  chunk({ reasoning_details: [{ type: 'reasoning.text', signature: 's' }] }),
  chunk({ content: 'héllo 🙂' }),
  chunk({ tool_calls: [{ index: 0, id: 'a', function: { name: 'T', arguments: '{"n"' } }] }),
  chunk({ tool_calls: [{ index: 0, function: { arguments: ':1}' } }] }),
  chunk({}, 'tool_calls'),
  { choices: [], usage: { prompt_tokens: 5, completion_tokens: 2, prompt_tokens_details: { cached_tokens: 1 } } },
  '[DONE]',
]

const item = (stage, output_index, fields) => ({ type: `response.output_item.${stage}`, output_index, item: fields })
const RESPONSES = [
  item('added', 0, { type: 'reasoning', id: 'rs_1', summary: [] }),
  { type: 'response.reasoning_summary_part.added', output_index: 0, summary_index: 0 },
  { type: 'response.reasoning_summary_text.delta', output_index: 0, delta: 'hm' },
  item('done', 0, { type: 'reasoning', id: 'rs_1', summary: [{ text: 'hm' }], encrypted_content: 'e' }),
  item('added', 1, { type: 'message', phase: 'commentary' }),
  item('done', 1, { type: 'message', content: [{ type: 'output_text', text: 'héllo 🙂' }] }),
  item('added', 2, { type: 'function_call', call_id: 'a', name: 'T', arguments: '' }),
  { type: 'response.function_call_arguments.delta', output_index: 2, delta: '{"n":1}' },
  item('done', 2, { type: 'function_call', call_id: 'a', name: 'T', arguments: '{"n":1}' }),
  { type: 'response.completed', response: { status: 'completed', usage: { input_tokens: 5, output_tokens: 2 } } },
]

const BLOCKS = [{ thinking: 'hm' }, { text: 'héllo 🙂' }, { id: 'a', name: 'T', input: { n: 1 } }]

const sizes = fc.array(fc.integer({ min: 1, max: 200 }), { minLength: 1 })

function piecesOf(bytes, lengths) {
  const pieces = []
  for (let start = 0; start < bytes.length; start += pieces.at(-1).length)
    pieces.push(bytes.subarray(start, start + lengths[pieces.length % lengths.length]))
  return pieces
}

function pathsIn(value, path = []) {
  const children = typeof value === 'object' && value !== null ? Object.entries(value) : []
  return children.flatMap(([key, child]) => [[...path, key], ...pathsIn(child, [...path, key])])
}

const oddValue = fc.oneof(
  fc.constantFrom(undefined, null, '', ' ', '7', 'a b', -1, 0, 1, true, [], {}, [null], { toString: 0 }),
  fc.jsonValue({ maxDepth: 1 }),
)

/** The events with a few values replaced or left out, and a few events repeated elsewhere. */
function damaged(events) {
  const changes = fc.array(fc.tuple(fc.constantFrom(...pathsIn(events)), oddValue), { minLength: 1, maxLength: 3 })
  const repeats = fc.array(fc.tuple(fc.nat(events.length - 1), fc.nat(events.length - 1)), { maxLength: 1 })
  return fc.tuple(changes, repeats).map(([changed, repeated]) => {
    const copy = structuredClone(events)
    for (const [path, value] of changed) {
      const parent = path.slice(0, -1).reduce((each, key) => each?.[key], copy)
      if (typeof parent === 'object' && parent !== null) parent[path.at(-1)] = structuredClone(value)
    }
    for (const [from, to] of repeated) copy.splice(to, 0, copy[from])
    return copy.filter((event) => event !== undefined)
  })
}

function unlessRefused(error) {
  if (!(error instanceof ProviderError)) throw error
}

describe.each([
  ['the Messages API of a compatible server', anthropic, MESSAGES],
  ['Chat Completions', openaiCompatible, CHAT],
  ['the Responses API', (options) => openaiCompatible({ ...options, api: 'responses' }), RESPONSES],
])('%s', (_, create, events) => {
  /** The reply, if it is whole. */
  async function read(pieces) {
    const fetch = async () => new Response(ReadableStream.from(pieces), { headers: SSE })
    const reply = new ReplyAssembler()
    for (const event of await attempt(create({ baseURL: 'http://127.0.0.1:1', model: 'm', fetch }))) reply.add(event)
    return reply.isComplete ? reply : undefined
  }

  test('reads the same in any pieces', async () => {
    const holds = fc.asyncProperty(sizes, fc.constantFrom('\n', '\r\n'), async (lengths, end) => {
      const reply = await read(piecesOf(Buffer.from(sse(events).replaceAll('\n', end)), lengths))
      expect(reply.blocks).toMatchObject(BLOCKS)
    })
    await fc.assert(holds, { ...RUNS, numRuns: scaleRuns(100) })
  })

  test('that ends at any byte gives all of the reply or none', async () => {
    const bytes = Buffer.from(sse(events))
    for (let length = 0; length <= bytes.length; length++) {
      const reply = await read([bytes.subarray(0, length)]).catch(unlessRefused)
      expect(reply?.blocks ?? BLOCKS).toMatchObject(BLOCKS)
    }
  })

  test('that is damaged is refused, or gives counts and a history that Claude takes', async () => {
    const holds = fc.asyncProperty(damaged(events), async (sent) => {
      const reply = await read([Buffer.from(sse(sent))]).catch(unlessRefused)
      if (!reply) return
      const { input_tokens, output_tokens, cache_read_input_tokens = 0 } = reply.head.usage
      for (const count of [input_tokens, output_tokens, cache_read_input_tokens])
        expect(count).toBeGreaterThanOrEqual(0)
      for (const { name } of reply.calls) expect(name).toBeTypeOf('string')

      const results = reply.calls.map(({ id }) => ({ type: 'tool_result', tool_use_id: id, content: 'ok' }))
      const messages = [user('go'), assistant(...reply.blocks), user(...results, 'more')]
      await attempt(scriptedModel([[]]).options.provider, { messages })
    })
    await fc.assert(holds, RUNS)
  })
})

describe("AWS's frames", () => {
  const bytes = Buffer.concat(MESSAGES.map(awsFrame))

  function read(pieces) {
    const events = []
    const take = (data) => events.push(JSON.parse(data)) && 'content'
    const reader = new FrameReader(EventStreamCodec, SERVICE, { take })
    try {
      for (const piece of pieces) reader.read(piece)
    } catch (error) {
      unlessRefused(error)
    }
    return events
  }

  test('read the same in any pieces', () => {
    const holds = fc.property(sizes, (lengths) => void expect(read(piecesOf(bytes, lengths))).toEqual(MESSAGES))
    fc.assert(holds, { ...RUNS, numRuns: scaleRuns(100) })
  })

  test('with a changed byte give only the events before it', () => {
    const holds = fc.property(
      fc.nat(bytes.length - 1),
      fc.integer({ min: 1, max: 255 }),
      sizes,
      (at, bits, lengths) => {
        const changed = Buffer.from(bytes)
        changed[at] ^= bits
        const events = read(piecesOf(changed, lengths))
        expect(events).toEqual(MESSAGES.slice(0, Math.min(events.length, MESSAGES.length - 1)))
      },
    )
    fc.assert(holds, { ...RUNS, numRuns: scaleRuns(300) })
  })
})

test('any body of an error makes a message', () => {
  const bodies = damaged([{ error: { type: 't', message: 'm', code: 400, details: { error_code: 'e' } } }])
  const holds = fc.property(bodies, fc.constantFrom(undefined, 400, 500), ([body], status) => {
    expect(toProviderError({ status, body }, SERVICE, 'm').message).toMatch(/^The server/)
  })
  fc.assert(holds, RUNS)
})
