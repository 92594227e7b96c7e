// On a virtual clock, so that minutes of traffic take no time.
import { anthropic } from 'agent-kernel/providers'
import { afterEach, beforeEach, expect, test, vi } from 'vitest'
import { parseQuota } from '../../src/providers/rate-headers.js'
import { attempt, failureOf } from './run.js'
import { answer, KEY, SSE, sse } from './servers.js'

beforeEach(() => void vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'performance'] }))
afterEach(() => void vi.useRealTimers())

const whole = sse(answer('ok'))
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms))

/** A server at an address of its own. `refuse` returns the headers of a 429, or nothing. */
function limited(refuse) {
  const baseURL = `http://127.0.0.1:1/${crypto.randomUUID()}`
  const count = { sent: 0, refused: 0 }
  async function fetch() {
    count.sent++
    const headers = refuse(performance.now())
    if (!headers) return new Response(whole, { headers: SSE })
    count.refused++
    return new Response('{}', { status: 429, headers })
  }
  return { count, connect: (apiKey = KEY) => anthropic({ baseURL, apiKey, fetch }) }
}

/** Runs the clock until the work is done, and returns the seconds that it took. */
async function measure(work) {
  const start = performance.now()
  let end: number | undefined
  const ended = work.finally(() => {
    end = performance.now()
  })
  while (end === undefined) await vi.advanceTimersByTimeAsync(100)
  await ended
  return (end - start) / 1000
}

async function runAgent(provider, index) {
  await sleep(index)
  for (;;) {
    const error = await attempt(provider).then(() => undefined, Object)
    if (!error) return
    if (error.status !== 429) throw error
    await sleep(error.retryAfterMs ?? 500)
  }
}

function bucket(rateAt, headers) {
  let [tokens, at] = [10, 0]
  return (now) => {
    tokens = Math.min(10, tokens + ((now - at) / 1000) * rateAt(now))
    at = now
    if (tokens < 1) return headers
    tokens--
  }
}

function fixedWindow(size, ms) {
  let [current, used] = [0, 0]
  return (now) => {
    if (Math.floor(now / ms) > current) [current, used] = [Math.floor(now / ms), 0]
    if (++used > size) return { 'retry-after': String(Math.ceil((ms - (now % ms)) / 1000)) }
  }
}

test.each([
  ['a token bucket', bucket(() => 10, { 'retry-after': '2' }), 30],
  ['no retry-after', bucket(() => 10, {}), 30],
  ['a fixed window', fixedWindow(50, 5000), 30],
  ['a limit that lifts', bucket((now) => (now < 25_000 ? 5 : 10_000), { 'retry-after': '1' }), 30],
])('300 agents under %s lose little time to few refusals', async (_, refuse, idealSeconds) => {
  const { connect, count } = limited(refuse)
  const seconds = await measure(Promise.all(Array.from({ length: 300 }, (_, i) => runAgent(connect(), i))))
  expect(seconds).toBeLessThan(idealSeconds * 1.25)
  expect(count.refused).toBeLessThan(100)
})

test('a 429 holds back its own key and model, and no other; an abort ends the wait', async () => {
  const refusals = [{ 'retry-after': '30' }]
  const { connect, count } = limited(() => refusals.pop())
  await failureOf(attempt(connect()))

  const controller = new AbortController()
  const held = failureOf(attempt(connect(), { signal: controller.signal }))
  await attempt(connect('the-key-of-another-tenant'))
  await attempt(connect(), { model: 'haiku' })
  controller.abort(new Error('enough'))
  expect([(await held).message, count.sent]).toEqual(['enough', 3])
  expect(await measure(attempt(connect()))).toBeCloseTo(30, 0)
})

test('a limit that has gone unused is forgotten', async () => {
  const refusals = [{}]
  const { connect, count } = limited(() => refusals.pop())
  await failureOf(attempt(connect()))
  await vi.advanceTimersByTimeAsync(61_000)
  await Promise.all(Array.from({ length: 20 }, () => attempt(connect())))
  expect(count.sent).toBe(21)
})

test('requests that wait for a key which is always refused fail in the end', async () => {
  const { connect, count } = limited(() => ({ 'retry-after': '60' }))
  await failureOf(attempt(connect()))
  const failures = Promise.all(Array.from({ length: 100 }, () => failureOf(attempt(connect()))))
  await vi.advanceTimersByTimeAsync(400_000)
  expect((await failures).at(-1)).toMatchObject({ retryable: false, message: expect.stringContaining('5 minutes') })
  expect(count.sent).toBeLessThan(15)
})

test.each([
  ['anthropic-ratelimit-input-tokens-FIELD', '100', '25', 'soon', { spare: 0.25 }],
  ['x-ratelimit-FIELD-tokens', '100', '0', '6m0.5s', { spare: 0, resetMs: 360_500 }],
  ['x-ratelimit-FIELD-requests', '10', '5', '20ms', { spare: 0.5, resetMs: 20 }],
  ['x-ratelimit-FIELD-tokens', '-1', '-1', '0', undefined],
])('the headers %s: %s, %s, %s', (name, limit, remaining, reset, expected) => {
  const headers = Object.entries({ limit, remaining, reset }).map(([field, text]) => [
    name.replace('FIELD', field),
    text,
  ])
  expect(parseQuota(Object.fromEntries(headers))).toEqual(expected)
})
