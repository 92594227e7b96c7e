import { brotliCompressSync, createGzip, deflateSync, gzipSync } from 'node:zlib'
import { describe, expect, test } from 'vitest'
import { project } from '../support/index.js'
import { runOn } from './run.js'
import { answer, awsFrame, chunk, PROTOCOLS, SSE, server, sse } from './servers.js'

const JSON_TYPE = { 'content-type': 'application/json' }
const events = answer('héllo 🙂')
const [start, open, text, close, stopReason] = events

async function through(name, respond, options = {}) {
  const { url, seen } = await server((_, response) => respond(response, seen.length))
  return { seen, ...(await runOn(project(), PROTOCOLS[name].env(url), options)) }
}

const sending =
  (body, headers = SSE) =>
  (response) =>
    response.writeHead(200, headers).end(body)

describe('one JSON body in place of a stream', () => {
  const usage = { input_tokens: 7, output_tokens: 3 }
  const message = (content, stop_reason) => ({ type: 'message', role: 'assistant', content, stop_reason, usage })
  const glob = { type: 'tool_use', id: 'toolu_1', name: 'Glob', input: { pattern: '*.md' } }
  const thinking = { type: 'thinking', thinking: 'hm', signature: 'c2ln' }

  test.each(['anthropic', 'bedrock', 'vertex', 'foundry', 'anthropic-compatible'])('on %s', async (name) => {
    const replies = [message([thinking, glob], 'tool_use'), message([{ type: 'text', text: 'done' }], 'end_turn')]
    const respond = (response, count) => {
      response.writeHead(200, JSON_TYPE).write('\n \n')
      response.end(JSON.stringify({ id: `msg_${count}`, ...replies[count - 1] }, null, 2))
    }
    const { result, seen, messages } = await through(name, respond, { includePartialMessages: true })
    expect(result).toMatchObject({ result: 'done', usage: { input_tokens: 14, output_tokens: 6 } })
    expect(seen[1].body.messages[1].content).toEqual([thinking, glob])
    expect(messages.flatMap(({ event }) => event?.delta?.text ?? [])).toEqual(['done'])
  })

  test('on Chat Completions', async () => {
    const call = (id) => ({ id, function: { name: 'Glob', arguments: '{"pattern":"*.md"}' } })
    const replies = [
      { message: { content: null, tool_calls: [call('a'), call('b')] }, finish_reason: 'tool_calls' },
      { message: { content: 'done' }, finish_reason: 'stop' },
    ]
    const { result, seen } = await through('openai-compatible', (response, count) =>
      response.writeHead(200, JSON_TYPE).end(JSON.stringify({ choices: [replies[count - 1]] })),
    )
    expect(result.result).toBe('done')
    expect(seen[1].body.messages.flatMap(({ tool_call_id }) => tool_call_id ?? [])).toEqual(['a', 'b'])
  })

  describe.each(['anthropic', 'openai-compatible'])('on %s, is no success', (name) => {
    test.each([
      ['{"status":"healthy"}', /not a model's reply.*healthy.*base URL/],
      ['{"error":{"message":"No deployments left"}}', /No deployments left/],
      ['{"content":[{"type":"text","text":"hal', /malformed/],
      ['{"content":[],"choices":[{"message":{"content":"half"}}]}', /ended before its reply/],
    ])('%s', async (body, words) => {
      const { result } = await through(name, sending(body, JSON_TYPE))
      expect(result).toMatchObject({ is_error: true, result: expect.stringMatching(words) })
    })
  })

  test('a stream that is called JSON is still a stream', async () => {
    expect((await through('anthropic', sending(sse(events), JSON_TYPE))).result.result).toBe('héllo 🙂')
  })
})

describe('a compressed response', () => {
  const encoded = (encoding) => ({ ...SSE, 'content-encoding': encoding })

  test.each([
    ['gzip', gzipSync],
    ['deflate', deflateSync],
    ['br', brotliCompressSync],
    ['identity', String],
  ])('in %s is read', async (encoding, compress) => {
    const { result } = await through('anthropic', sending(compress(sse(events)), encoded(encoding)))
    expect(result.result).toBe('héllo 🙂')
  })

  test('is read as it comes', async () => {
    const { result } = await through('anthropic', (response) => {
      const gzip = createGzip()
      gzip.pipe(response.writeHead(200, encoded('gzip')))
      gzip.write(sse([start, { type: 'error', error: { message: 'Seen before the end' } }]))
      gzip.flush()
    })
    expect(result.result).toMatch(/Seen before the end/)
  })

  test("keeps an error's words", async () => {
    const { result } = await through('openai-compatible', (response) =>
      response.writeHead(400, encoded('gzip')).end(gzipSync('{"error":{"message":"Bad tool"}}')),
    )
    expect(result.result).toMatch(/HTTP 400: Bad tool/)
  })

  test.each([
    ['is cut', sending(gzipSync(sse(events.slice(0, -1))).subarray(0, -8), encoded('gzip'))],
    ['is not what it says', sending(sse(events), encoded('gzip'))],
    ['is broken off', (response) => response.writeHead(200, encoded('gzip')).write('\x1f', () => response.destroy())],
  ])('that %s is no success', async (_, respond) => {
    expect((await through('anthropic', respond)).result).toMatchObject({
      is_error: true,
      result: expect.stringMatching(/broke off/),
    })
  })
})

describe('a stream with no message_stop', () => {
  const atLimit = { ...stopReason, delta: { stop_reason: 'max_tokens' } }

  test.each([
    ['after its stop reason', sse([start, open, text, close, stopReason])],
    ['with [DONE]', sse([start, open, text, close, stopReason, '[DONE]'])],
    ['without a last blank line', sse([start, open, text, close, stopReason]).trimEnd()],
  ])('is whole if it ends %s', async (_, body) => {
    const { result } = await through('anthropic', sending(body))
    expect(result).toMatchObject({ is_error: false, result: 'héllo 🙂', stop_reason: 'end_turn' })
  })

  test("is whole in Bedrock's frames too", async () => {
    const { result } = await through('bedrock', sending(Buffer.concat(events.slice(0, -1).map(awsFrame))))
    expect(result.result).toBe('héllo 🙂')
  })

  test('is continued if it ends at the output limit', async () => {
    const { result, seen } = await through('anthropic', (response, count) =>
      sending(sse(count === 1 ? [start, open, text, atLimit] : events))(response),
    )
    expect([result.is_error, seen.length]).toEqual([false, 2])
  })

  test.each([
    ['before its stop reason', [start, open, text, close]],
    ['with [DONE] and no stop reason', [start, open, text, close, '[DONE]']],
    ['with a stop reason of null', [start, open, text, close, { ...stopReason, delta: { stop_reason: null } }]],
    ['inside a block', [start, open, text, stopReason]],
    ['after more content', [start, stopReason, open, text, close]],
  ])('is cut if it ends %s', async (_, sent) => {
    const { result } = await through('anthropic', sending(sse(sent)))
    expect(result).toMatchObject({ is_error: true, result: expect.stringMatching(/ended before its reply/) })
  })

  test.each([
    ['anthropic', events.slice(0, -1)],
    ['openai-compatible', [chunk({ content: 'a' }, 'stop')]],
  ])('on %s is cut if its connection breaks', async (name, sent) => {
    const { result } = await through(name, (response) =>
      response.writeHead(200, SSE).write(sse(sent), () => response.destroy()),
    )
    expect(result).toMatchObject({ is_error: true, result: expect.stringMatching(/broke off/) })
  })
})
