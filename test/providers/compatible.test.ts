import { anthropic, openaiCompatible } from 'agent-kernel/providers'
import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { ReplyAssembler } from '../../src/loop/model/assembler.js'
import { assistant, attempt, PIXEL, user } from './run.js'
import { answer, chunk, SSE, sse } from './servers.js'

const baseURL = 'http://127.0.0.1:1/v1'
const piece = (call) => chunk({ tool_calls: [call] })
const callOf = (name, json, more = {}) => piece({ function: { name, arguments: json }, ...more })
const END = [chunk({}, 'stop'), '[DONE]']

/** What the loop would make of a stream, and the request that asked for it. */
async function exchange(events, request = {}, create = openaiCompatible, options = {}) {
  let sent
  const fetch = async (_, { body }) => {
    sent = JSON.parse(body)
    return new Response(sse(events), { headers: SSE })
  }
  const reply = new ReplyAssembler()
  for (const event of await attempt(create({ baseURL, model: 'm', fetch, ...options }), request)) reply.add(event)
  return { sent, reply, inputs: reply.calls.map(({ name, input }) => [name, input]) }
}

describe('Chat Completions replies', () => {
  const both = [
    ['A', { a: 1 }],
    ['B', { b: 2 }],
  ]
  test.each([
    ['no index and no id', [callOf('A', '{"a":1}'), callOf('B', '{"b":2}')]],
    [
      'one index for all',
      [callOf('A', '{"a":1}', { index: 0, id: 'x' }), callOf('B', '{"b":2}', { index: 0, id: 'y' })],
    ],
    ['one id for all', [callOf('A', '{"a":1}', { index: 0, id: 'x' }), callOf('B', '{"b":2}', { index: 1, id: 'x' })]],
    [
      'objects for arguments',
      [callOf('A', { a: 1 }, { index: 0, id: 'functions.A:0' }), callOf('B', { b: 2 }, { index: 1 })],
    ],
    [
      'the id and name in every piece',
      [
        ...['{"a"', ':1}', ''].map((json) => callOf('A', json, { index: 0, id: 'x' })),
        callOf('B', '{"b":2}', { index: 1 }),
      ],
    ],
  ])('calls with %s', async (_, chunks) => {
    const { reply, inputs } = await exchange([chunk({ content: '\n\n' }), ...chunks, ...END])
    expect(inputs).toEqual(both)
    expect(new Set(reply.blocks.map(({ id }) => id.match(/^\w+$/)[0])).size).toBe(2)
    expect(reply.head.stop_reason).toBe('tool_use')
  })

  test('calls come out whole and in order, however their pieces are interleaved', async () => {
    const inputs = fc.array(fc.dictionary(fc.constantFrom('a', '}'), fc.jsonValue({ maxDepth: 2 })), {
      minLength: 1,
      maxLength: 4,
    })
    const holds = fc.asyncProperty(inputs, fc.infiniteStream(fc.nat()), async (values, choices) => {
      const pending = values.map((value, index) => ({ index, name: `T${index}`, rest: JSON.stringify(value) }))
      const chunks = []
      while (pending.some(({ rest }) => rest)) {
        const unfinished = pending.filter(({ rest }, index) => rest && !pending[index - 1]?.name)
        const call = unfinished[choices.next().value % unfinished.length]
        const size = 1 + (choices.next().value % 9)
        chunks.push(callOf(call.name, call.rest.slice(0, size), { index: call.index }))
        Object.assign(call, { name: undefined, rest: call.rest.slice(size) })
      }
      const expected = values.map((value, index) => [`T${index}`, value])
      expect(JSON.stringify((await exchange([...chunks, ...END])).inputs)).toBe(JSON.stringify(expected))
    })
    await fc.assert(holds, { seed: 1, numRuns: 100 })
  })

  test.each([
    [[chunk({ content: 'a' }, 'length'), '[DONE]'], 'max_tokens'],
    [[chunk({ content: 'a' }, 'content_filter'), '[DONE]'], 'refusal'],
    [[chunk({ refusal: 'a' }), ...END], 'refusal'],
    [[{ choices: [] }, chunk({ content: [{ type: 'text', text: 'a' }] }, 'stop')], 'end_turn'],
  ])('%j stops with %s', async (chunks, reason) => {
    const { reply } = await exchange(chunks)
    expect([reply.isComplete, reply.text, reply.head.stop_reason]).toEqual([true, 'a', reason])
  })

  test('a stream that just ends is not whole', async () => {
    expect((await exchange([chunk({ content: 'a' })])).reply.isComplete).toBe(false)
  })

  test('usage is estimated when the server gives none', async () => {
    const { reply } = await exchange([chunk({ content: 'x'.repeat(400) }), ...END], {
      messages: [user('y'.repeat(4000))],
    })
    expect([Math.round(reply.head.usage.input_tokens / 1000), reply.head.usage.output_tokens]).toEqual([1, 100])
  })
})

describe('Chat Completions requests', () => {
  const use = (id) => ({ type: 'tool_use', id, name: 'T', input: { n: 1 } })

  test('results directly follow their calls, also when they were added one by one', async () => {
    const image = { type: 'image', source: { type: 'base64', media_type: 'image/png', data: PIXEL } }
    const messages = [user('go'), assistant('Look.', use('a')), assistant(use('b'))]
    messages.push(user({ type: 'tool_result', tool_use_id: 'a', content: [image] }))
    await exchange(END, { messages })
    messages.push(user({ type: 'tool_result', tool_use_id: 'b', content: 'No such file', is_error: true }, 'Note'))
    const { sent } = await exchange(END, { messages, system: ['One.', 'Two.'] })
    expect(sent.messages).toMatchObject([
      { role: 'system', content: 'One.\n\nTwo.' },
      { role: 'user', content: 'go' },
      {
        role: 'assistant',
        content: 'Look.',
        tool_calls: [{ id: 'a', function: { arguments: '{"n":1}' } }, { id: 'b' }],
      },
      { role: 'tool', tool_call_id: 'a' },
      { role: 'tool', tool_call_id: 'b', content: 'Error: No such file' },
      {
        role: 'user',
        content: [{ type: 'text' }, { image_url: { url: `data:image/png;base64,${PIXEL}` } }, { text: 'Note' }],
      },
    ])
  })

  test.each(['reasoning', 'reasoning_content'])('%s goes back under the same name', async (field) => {
    const messages = [user('go')]
    const { reply } = await exchange([chunk({ [field]: 'hm' }), chunk({ content: 'a' }), ...END], { messages })
    messages.push(assistant(...reply.blocks), user('more'))
    expect((await exchange(END, { messages })).sent.messages[1]).toEqual({
      role: 'assistant',
      content: 'a',
      [field]: 'hm',
    })
  })

  test('long tool names are shortened on the way out and restored on the way back', async () => {
    const tools = ['a', 'b'].map((end) => ({ name: `mcp__${'x'.repeat(80)}${end}`, description: '', input_schema: {} }))
    const names = (await exchange(END, { tools })).sent.tools.map((tool) => tool.function.name)
    expect(names.map(({ length }) => length)).toEqual([64, 64])
    expect((await exchange([callOf(names[1], '{}'), ...END], { tools })).inputs).toEqual([[tools[1].name, {}]])
  })

  test('effort is sent only when it was asked for, with thinking left on', async () => {
    const requests = [{}, { effort: 'max' }, { effort: 'low', thinking: { type: 'disabled' } }]
    const sent = await Promise.all(
      requests.map(async (request) => (await exchange(END, request)).sent.reasoning_effort),
    )
    expect(sent).toEqual([undefined, 'high', undefined])
  })
})

test("a plain server's missing and repeated ids are mended, and its calls run whatever it says stopped it", async () => {
  const [start, , , , delta, stop] = answer('')
  const blocks = [undefined, 'old', 'new', 'new'].flatMap((id, index) => [
    { type: 'content_block_start', index, content_block: { type: 'tool_use', id, name: 'T' } },
    { type: 'content_block_stop', index },
  ])
  const messages = [user('go'), assistant({ type: 'tool_use', id: 'old', name: 'T', input: {} }), user('more')]
  const { reply } = await exchange([start, ...blocks, delta, stop], { messages }, anthropic)
  const ids = reply.calls.map(({ id }) => id)
  expect([new Set(['old', ...ids]).size, ids[2], ids.every(Boolean)]).toEqual([5, 'new', true])
  expect(reply.head.stop_reason).toBe('tool_use')
})
