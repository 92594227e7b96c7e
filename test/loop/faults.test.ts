import { query } from 'agent-kernel'
import { says, scriptedModel, thinks } from 'agent-kernel/testing'
import { describe, expect, onTestFinished, test } from 'vitest'
import { drain, project, systemMessages } from '../support/index.js'
import { act, costing, probes, read } from './support.js'

const retrying = (times) => {
  const p = project()
  p.env.CLAUDE_CODE_MAX_RETRIES = String(times)
  return p
}
const modelsAsked = (model) => model.requests.map(({ body }) => body.model.replace('claude-', ''))

describe('retries', () => {
  test.for([
    [429, 'rate_limit'],
    [529, 'overloaded'],
    [500, 'server_error'],
    [408, 'server_error'],
  ])('a %i is announced as %s and tried again, as often as allowed', async ([status, error]) => {
    const { messages, result, model } = await retrying(1).run([{ status }, { status }])
    model.expectScriptUsedUp()
    expect(systemMessages(messages, 'api_retry')).toMatchObject([
      { attempt: 1, max_retries: 1, error_status: status, error },
    ])
    expect(messages.at(-2)).toMatchObject({ error, message: { model: '<synthetic>' } })
    expect(result).toMatchObject({
      subtype: 'success',
      is_error: true,
      terminal_reason: 'api_error',
      api_error_status: status,
    })
  })

  test.for([
    [{ status: 400 }, 'unknown'],
    [{ status: 401 }, 'authentication_failed'],
    [{ status: 403 }, 'authentication_failed'],
    [{ status: 404 }, 'model_not_found'],
    [{ status: 429, headers: { 'retry-after': '3600' } }, 'rate_limit'],
  ])('%j fails at once as %s', async ([failure, error]) => {
    const { messages, model, error: thrown } = await project().run([{ ...failure, message: 'the cause' }])
    expect(model.requests).toHaveLength(1)
    expect(messages.at(-2).error).toBe(error)
    expect(thrown).toMatchObject({ code: 'run_failed', message: expect.stringContaining('the cause') })
  })

  test('the wait doubles, is at least retry-after, and ends at an interrupt', async () => {
    const chat = project().chat([{ status: 500 }, { status: 500 }, { status: 429, headers: { 'retry-after': '200' } }])
    chat.send('go')
    const waits = []
    while (waits.length < 3) waits.push(...[(await chat.query.next()).value.retry_delay_ms ?? []].flat())
    await chat.query.interrupt()

    expect(waits[0]).toSatisfy((ms) => ms >= 500 && ms <= 625)
    expect(waits[1]).toSatisfy((ms) => ms >= 1000 && ms <= 1250)
    expect(waits[2]).toSatisfy((ms) => ms >= 200_000 && ms <= 250_000)
    expect((await chat.read()).result.terminal_reason).toBe('aborted_streaming')
  })

  test('the model is never sent the report of a failure', async () => {
    const chat = project().chat([{ status: 400, message: 'the cause' }, says('ok')])
    await chat.turn('one')
    await chat.turn('two')
    expect(chat.model.requests[1].text).not.toContain('the cause')
  })

  test('an image that the API cannot read is left out from then on', async () => {
    const image = { type: 'image', source: { type: 'base64', media_type: 'image/png', data: 'AAAA' } }
    const chat = project().chat([{ status: 400, message: 'Could not process image' }, says('no image'), says('ok')])
    expect((await chat.turn([image])).result.result).toBe('no image')
    await chat.turn('next')
    expect(JSON.stringify(chat.model.requests[2].body)).not.toContain('AAAA')
  })

  test('thinking that the API no longer accepts is dropped', async () => {
    const stale = { status: 400, message: 'messages.1.content.0: Invalid `signature` in `thinking` block' }
    const { model } = await project().play([[thinks('hm'), read('a')], stale])
    expect(model.requests[2].body.messages[1].content).toMatchObject([{ type: 'tool_use' }])
  })
})

describe('a broken stream', () => {
  const content = [says('lost words'), act('lost'), says('more')]

  test.for([
    ['cut before it starts', { cutAfter: 0 }],
    ['cut within a block', { cutAfter: 3 }],
    ['cut after a whole call', { cutAfter: 8 }],
    ['ended by an error event', { errorAfter: 8 }],
  ])('%s is dropped, and the same request is sent again', async ([, fault]) => {
    const ran = []
    const options = probes((id) => void ran.push(id))
    const p = project()
    const { model, result } = await p.play([{ content, ...fault }], options)
    expect(model.requests[1].body).toEqual(model.requests[0].body)

    const resumed = await p.play([], { ...options, resume: result.session_id })
    expect(resumed.model.requests[0].text).not.toContain('lost')
    expect(ran).toEqual([])
  })

  test('is paid for', async () => {
    const { result } = await retrying(0).run([{ ...costing(content, 1000), cutAfter: 3 }])
    expect(result).toMatchObject({ is_error: true, usage: { input_tokens: 1000 } })
    expect(result.total_cost_usd).toBeGreaterThan(0.003)
  })

  test('that stalls is given up and asked for again', async () => {
    const p = project()
    const server = await scriptedModel([{ content, stallAfter: 3 }, ...Array(10).fill(says('done'))]).listen()
    onTestFinished(() => server.close())
    const env = { ...p.env, ...server.env, CLAUDE_BYTE_STREAM_IDLE_TIMEOUT_MS: '300' }
    const { result, messages } = await drain(query({ prompt: 'go', options: { ...p.options, env } }))
    expect(systemMessages(messages, 'api_retry')[0]).toMatchObject({ error: 'unknown', error_status: null })
    expect(result.result).toBe('done')
  })

  test.for([
    [[{ type: 'content_block_delta', index: 0, delta: {} }], /malformed.*not open/],
    [[{ type: 'message_start' }], /malformed.*no message/],
    [[{ type: 'message_stop' }], /malformed.*before message_start/],
    [[{ type: 'message_start', message: {} }], /ended before its reply/],
  ])('of the events %j names the fault', async ([events, expected]) => {
    const stream = async (_request, onEvent) => events.forEach((event) => void onEvent(event))
    const { result } = await retrying(0).run([], { provider: { ...scriptedModel().options.provider, stream } })
    expect(result.result).toMatch(expected)
  })
})

describe('fallbackModel', () => {
  test.for([
    ['overloaded', Array(3).fill({ status: 529 })],
    ['model_not_found', [{ status: 404 }]],
    ['refusal', [{ content: [], stop_reason: 'refusal' }]],
  ])('takes over on %s, until the turn ends', async ([trigger, failures]) => {
    const chat = project().chat([...failures, read('a'), says('one'), says('two')], {
      fallbackModel: 'claude-haiku-4-5',
    })
    const { messages } = await chat.turn('first')
    await chat.turn('second')

    expect(modelsAsked(chat.model).slice(failures.length)).toEqual(['haiku-4-5', 'haiku-4-5', 'sonnet-4-6'])
    expect(systemMessages(messages, 'model_refusal_fallback')).toHaveLength(trigger === 'refusal' ? 1 : 0)
    expect(systemMessages(messages, 'model_fallback')).toMatchObject([
      { trigger, original_model: 'claude-sonnet-4-6', fallback_model: 'claude-haiku-4-5' },
    ])
  })

  test('may be a list, each of which is tried once', async () => {
    const fallbackModel = 'claude-sonnet-4-6, claude-opus-4-6,claude-haiku-4-5,'
    const { model, result } = await project().run(Array(3).fill({ status: 404 }), { fallbackModel })
    expect(modelsAsked(model)).toEqual(['sonnet-4-6', 'opus-4-6', 'haiku-4-5'])
    expect(result.api_error_status).toBe(404)
  })
})
