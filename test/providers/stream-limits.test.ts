// A stream without end is refused, by the name of the limit that it passed.
import { EventStreamCodec } from '@smithy/eventstream-codec'
import { anthropic, openaiCompatible, ProviderError } from 'agent-kernel/providers'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { ReplyAssembler } from '../../src/loop/model/assembler.js'
import { FrameReader } from '../../src/providers/clouds/aws-frames.js'
import { JsonScanner } from '../../src/util/json-scanner.js'
import { project } from '../support/index.js'
import { scaleRuns, stressTest } from '../support/stress.js'
import { attempt, failureOf } from './run.js'
import { answer, awsFrame, chunk, SSE, server, sse } from './servers.js'

const SERVICE = { title: 'The server', credentialsAdvice: '', secrets: [] }
const [BEGIN] = answer('')
const start = (content_block, index = 0) => ({ type: 'content_block_start', index, content_block })
const delta = (delta) => ({ type: 'content_block_delta', index: 0, delta })
const call = (index, json) => chunk({ tool_calls: [{ index, function: { name: 'T', arguments: json } }] })
const TEXT = start({ type: 'text', text: '' })
const LONG = 'x'.repeat(100_000)

const streaming = (create, pieces) =>
  create({
    baseURL: 'http://127.0.0.1:1',
    model: 'm',
    fetch: async () => new Response(ReadableStream.from(pieces), { headers: SSE }),
  })

test.each([
  ['text at the start of blocks', anthropic, [], (i) => sse([start({ type: 'text', text: LONG }, i)]), '10000000 char'],
  ['blocks', anthropic, [], (i) => sse([start({ type: 'text', text: '' }, i)]), '5000 blocks'],
  [
    'signatures',
    anthropic,
    [start({ type: 'thinking' })],
    () => sse([delta({ type: 'signature_delta', signature: LONG })]),
    '10000000 char',
  ],
  [
    'citations',
    anthropic,
    [TEXT],
    () => sse([delta({ type: 'citations_delta', citation: Array(999).fill(0) })]),
    '100000 JSON values',
  ],
  [
    'metadata',
    anthropic,
    [],
    (i) => sse([{ type: 'message_delta', delta: { [`k${i}`]: 'x'.repeat(999) } }]),
    '16384 char',
  ],
  ['values in an event', anthropic, [], () => sse([{ type: 'x', list: Array(60_000).fill(0) }]), '50000 JSON values'],
  ['brackets', anthropic, [], () => `data: ${'['.repeat(9999)}\n\n`, '500 deep'],
  ['comments', anthropic, [], () => `:${LONG}\n`, '16 MiB'],
  ['stray lines', anthropic, [], () => 'x\n'.repeat(1000), '5000 lines'],
  ['blank text', openaiCompatible, [], () => sse([chunk({ content: ' '.repeat(100_000) })]), '10000000 char'],
  ['calls behind an unfinished one', openaiCompatible, [], (i) => sse([call(i, '{')]), '5000 blocks'],
])('endless %s', async (_, create, opening, next, limit) => {
  function* pieces() {
    yield Buffer.from(sse([BEGIN, ...opening]))
    for (let index = 0; ; index++) yield Buffer.from(next(index))
  }
  const { options, env, run } = project()
  const provider = streaming(create, pieces())
  const { result } = await run([], { ...options, provider, env: { ...env, CLAUDE_CODE_MAX_RETRIES: '0' } })
  expect(result).toMatchObject({ is_error: true, result: expect.stringContaining(limit) })
})

test.each([
  ['pings', anthropic, 200, sse([{ type: 'ping' }]), 'added nothing'],
  ['empty deltas', anthropic, 200, sse([delta({ type: 'text_delta', text: '' })]), 'added nothing'],
  ['comments', openaiCompatible, 200, ': working\n\n', 'added nothing'],
  ['an error', anthropic, 500, 'sorry ', 'sorry'],
])('a trickle of %s is given up on', async (_, create, status, text, words) => {
  async function* trickle() {
    for (;;) yield await new Promise((resolve) => setTimeout(resolve, 2, Buffer.from(text)))
  }
  const fetch = async () => new Response(ReadableStream.from(trickle()), { status, headers: SSE })
  const provider = create({ baseURL: 'http://127.0.0.1:1', model: 'm', fetch, timeoutMs: 60, idleTimeoutMs: 60 })
  expect((await failureOf(attempt(provider))).message).toContain(words)
})

test('a long reply arrives whole through the pauses in reading it', async () => {
  const events = answer('é'.repeat(500_000))
  const { url } = await server((_, response) => response.writeHead(200, SSE).end(sse(events)))
  expect(await attempt(anthropic({ baseURL: url, apiKey: 'dummy' }))).toHaveLength(events.length)
})

test('the scanner measures any JSON, in any two pieces', () => {
  const children = (value) => (typeof value === 'object' && value !== null ? Object.values(value) : undefined)
  const count = (value) => children(value)?.reduce((sum, each) => sum + count(each), children(value).length || 1) ?? 0
  const depth = (value) => (children(value) ? 1 + Math.max(0, ...children(value).map(depth)) : 0)
  const holds = fc.property(fc.jsonValue(), fc.nat(40), (value, at) => {
    const text = JSON.stringify(value)
    const scanner = new JsonScanner().scan(text.slice(0, at)).scan(text.slice(at))
    expect(scanner).toMatchObject({ values: count(value), deepest: depth(value), depth: 0 })
  })
  fc.assert(holds, { seed: 3, numRuns: scaleRuns(1000) })
})

const FRAGMENTS = [
  ...[
    '\n',
    '\r',
    '\r\n',
    ':',
    ' ',
    'data:',
    'data: {}\n\n',
    'event: x\n',
    'id: 1\n',
    'retry: x\n',
    '€',
    '"',
    '\\',
    '{',
    '[',
  ],
  ...[
    TEXT,
    { type: 'content_block_stop', index: 0 },
    { type: 'message_delta', delta: {}, usage: {} },
    delta({ type: 'text_delta', text: 'a' }),
    delta({ type: 'citations_delta', citation: {} }),
    delta({ type: 'input_json_delta', partial_json: '{"a":' }),
    chunk({ content: ' '.repeat(40) }),
    chunk({ reasoning: 'a' }),
    call(0, '{"a":{}'),
    call(1, '{}'),
  ].map((event) => sse([event])),
]

/** Reads a stream to its end or its refusal. Anything else that is thrown fails the test. */
async function readAll(format, unit, size) {
  const reply = new ReplyAssembler()
  const opening = [BEGIN, TEXT]
  try {
    if (format === 'frames') {
      const frame = awsFrame(delta({ type: 'text_delta', text: unit }))
      const bytes = Buffer.concat([...opening.map(awsFrame), Buffer.alloc(size, frame)])
      const take = (data) => reply.add(JSON.parse(data)) ?? 'content'
      new FrameReader(EventStreamCodec, SERVICE, { take }).read(bytes)
    } else {
      const pieces = [Buffer.from(sse(opening)), Buffer.alloc(size, unit)]
      for (const event of await attempt(streaming(format, pieces))) reply.add(event)
    }
  } catch (error) {
    if (!(error instanceof ProviderError)) throw error
  }
}

const formats = fc.constantFrom(anthropic, openaiCompatible, 'frames')
const units = fc.array(fc.constantFrom(...FRAGMENTS), { minLength: 1, maxLength: 3 }).map((parts) => parts.join(''))

test('any repeated fragments are read or refused', async () => {
  const holds = fc.asyncProperty(formats, units, (format, unit) => readAll(format, unit, 2000))
  await fc.assert(holds, { seed: 5, numRuns: scaleRuns(1000) })
})

stressTest('sixteen times the fragments take about sixteen times the CPU', { timeout: 300_000 }, async () => {
  async function measureMs(...args) {
    const before = process.cpuUsage()
    await readAll(...args)
    return process.cpuUsage(before).user / 1000
  }
  const holds = fc.asyncProperty(formats, units, async (format, unit) => {
    const small = await measureMs(format, unit, 125_000)
    expect(await measureMs(format, unit, 2_000_000)).toBeLessThan(48 * small + 400)
  })
  await fc.assert(holds, { seed: 5, numRuns: 200 })
})
