// Each server here refuses what its real counterpart is reported to refuse, in its words.
import { openaiCompatible } from 'agent-kernel/providers'
import { says } from 'agent-kernel/testing'
import { describe, expect, test } from 'vitest'
import { project } from '../support/index.js'
import { assistant, attempt, failureOf, runOn, user } from './run.js'
import { chunk, gateway, PROTOCOLS, SSE, server, sse } from './servers.js'

const CALL = { index: 0, id: 'call_1', function: { name: 'Glob', arguments: '{"pattern":"*"}' } }
const DONE = [chunk({ content: 'done' }, 'stop')]
const refusal = (message, status = 400) => ({ status, body: { error: { message } } })

/** `answer` gives events, or a status and a body. */
async function serve(answer) {
  const { url, seen } = await server((request, response) => {
    const reply = answer(request, seen.length - 1)
    if (Array.isArray(reply)) response.writeHead(200, SSE).end(sse(reply))
    else response.writeHead(reply.status, { 'content-type': 'application/json' }).end(JSON.stringify(reply.body))
  })
  return { url, seen, env: PROTOCOLS['openai-compatible'].env(url) }
}

describe('Chat Completions gets back, after a resume too,', () => {
  const extra_content = { google: { thought_signature: 'c2ln' } }
  const encrypted = { type: 'reasoning.encrypted', data: 'c2ln', id: 'call_1', index: 0 }
  const piece = (fields) => ({ type: 'reasoning.text', index: 0, ...fields })
  const part = { type: 'thinking', thinking: [{ type: 'text', text: 'hm' }] }
  const calling = { tool_calls: [CALL] }
  const sent = { id: 'call_1', type: 'function', function: CALL.function }

  test.each([
    [
      "Gemini's signature",
      [{ tool_calls: [{ ...CALL, extra_content }] }],
      { tool_calls: [{ ...sent, extra_content }] },
    ],
    ["DeepSeek's empty reasoning", [{ reasoning_content: '' }, calling], { reasoning_content: '' }],
    ["Groq's reasoning", [{ reasoning: 'h' }, { reasoning: 'm' }, calling], { reasoning: 'hm' }],
    ["Mistral's part", [{ content: [part] }, calling], { content: [part] }],
    ["OpenRouter's late details", [calling, { reasoning_details: [encrypted] }], { reasoning_details: [encrypted] }],
    [
      "OpenRouter's details, with their pieces joined",
      [
        ...['h', 'm'].map((text) => ({ reasoning: text, reasoning_details: [piece({ text })] })),
        { reasoning_details: [piece({ signature: 's' })] },
        calling,
      ],
      { reasoning: 'hm', reasoning_details: [piece({ text: 'hm', signature: 's' })] },
    ],
    ['nothing that it did not send', [{ reasoning_content: null, reasoning_details: [] }, calling], {}],
  ])('%s', async (_, deltas, fields) => {
    const place = project()
    const first = [...deltas.map((delta) => chunk(delta)), chunk({}, 'tool_calls')]
    const { env, seen } = await serve((_, index) => (index === 0 ? first : DONE))
    const { init } = await runOn(place, env)
    await runOn(place, env, { resume: init.session_id })
    const expected = { role: 'assistant', content: '', tool_calls: [sent], ...fields }
    const turns = seen.slice(1).map(({ body }) => body.messages.find(({ role }) => role === 'assistant'))
    expect(turns).toEqual([expected, expected])
  })

  test.each(['anthropic', 'anthropic-compatible'])(
    'but %s never sees it, even under the same model name',
    async (name) => {
      const place = project()
      const first = [chunk({ reasoning: 'hm' }), chunk({ tool_calls: [{ ...CALL, extra_content }] }, 'tool_calls')]
      const { env } = await serve((_, index) => (index === 0 ? first : DONE))
      const model = 'claude-sonnet-4-6'
      const { init } = await runOn(place, env, { model })
      const other = await gateway(name, [says('fine')])
      await runOn(place, other.env, { model, resume: init.session_id })
      expect(other.seen[0].raw).toContain('call_1')
      expect(other.seen[0].raw).not.toContain('agent-kernel:')
    },
  )
})

describe('a refusal is met once, and then avoided:', () => {
  const history = () => [
    user('go'),
    assistant(
      { type: 'thinking', thinking: 'hm', signature: '' },
      { type: 'tool_use', id: 'toolu_01', name: 'T', input: {} },
    ),
    user({ type: 'tool_result', tool_use_id: 'toolu_01', content: 'ok' }, 'A note'),
    assistant('Done.'),
    user('more'),
  ]
  const hasUserAfterTool = ({ messages }) => /tool,user/.test(messages.map(({ role }) => role))
  const hasLongId = ({ messages: [, { tool_calls }, result] }) =>
    !/^[a-z\d]{9}$/i.test(result.tool_call_id) || tool_calls[0].id !== result.tool_call_id

  test.each([
    ["Unexpected role 'user' after role 'tool'", hasUserAfterTool],
    ['Tool call id was toolu_01 but must be a-z, A-Z, 0-9, with a length of 9.', hasLongId],
    [
      'Function call is missing a thought_signature in functionCall parts.',
      ({ messages }) => !messages[1].tool_calls[0].extra_content,
    ],
    [
      'The `reasoning_content` in the thinking mode must be passed back to the API.',
      ({ messages }) => messages.some((each) => each.role === 'assistant' && !('reasoning_content' in each)),
    ],
    ["'messages.1' : property 'reasoning_content' is unsupported", ({ messages }) => messages[1].reasoning_content],
    [{ detail: [{ type: 'extra_forbidden', loc: ['body', 'stream_options'] }] }, (body) => body.stream_options],
    ["'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.", (body) => body.max_tokens],
    ['Unrecognized request argument supplied: reasoning_effort', (body) => body.reasoning_effort],
  ])('%j', async (words, isRefused) => {
    const { url, seen } = await serve(({ body }) => (isRefused(body) ? refusal(words) : DONE))
    const provider = openaiCompatible({ baseURL: url, model: 'm' })
    const messages = history()
    await attempt(provider, { messages, effort: 'low' })
    await attempt(provider, { messages, effort: 'low' })
    expect(seen.map(({ body }) => Boolean(isRefused(body)))).toEqual([true, false, false])
  })

  test("not even once, for Mistral's models", async () => {
    const { url, seen } = await serve(() => DONE)
    await attempt(openaiCompatible({ baseURL: url, model: 'devstral-2512' }), { messages: history() })
    expect([hasUserAfterTool(seen[0].body), hasLongId(seen[0].body)]).toEqual([false, false])
    expect(seen[0].body.messages[4]).toEqual({ role: 'user', content: 'A note' })
  })

  test('or reported, if that does not help', async () => {
    const { url, seen } = await serve(() => refusal('Bad stream_options'))
    const error = await failureOf(attempt(openaiCompatible({ baseURL: url, model: 'm' })))
    expect([seen.length, error.message]).toEqual([2, expect.stringContaining('Bad stream_options')])
  })
})

describe('the Responses API', () => {
  const NO_TOOLS = refusal(
    "Function tools with reasoning_effort are not supported for m in /v1/chat/completions. To use function tools, use /v1/responses or set reasoning_effort to 'none'.",
  )
  const summary = [{ type: 'summary_text', text: 'hm' }]
  const reasoning = { type: 'reasoning', id: 'rs_1', summary, encrypted_content: 'c2ln' }
  const message = (text, phase) => ({ type: 'message', id: 'msg_1', phase, content: [{ type: 'output_text', text }] })
  const call = { type: 'function_call', id: 'fc_1', call_id: 'call_1', ...CALL.function }
  const streamed = (...output) => [
    ...output.flatMap((item, output_index) =>
      ['added', 'done'].map((stage) => ({ type: `response.output_item.${stage}`, output_index, item })),
    ),
    { type: 'response.completed', response: { status: 'completed', output } },
  ]
  const whole = (...output) => ({ status: 200, body: { status: 'completed', error: null, output } })
  const RESPONSES = { AGENT_KERNEL_OPENAI_API: 'responses' }

  test.each([
    ['a stream', streamed],
    ['one JSON body', whole],
  ])('takes over when a model asks for it, and gets the reasoning of %s back, after a resume too', async (_, form) => {
    const place = project()
    const { env, seen } = await serve(({ body }) => {
      if (body.messages) return NO_TOOLS
      return body.input.length === 1 ? form(reasoning, message('Looking.', 'commentary'), call) : form(message('done'))
    })
    const { init, result, messages } = await runOn(place, env)
    await runOn(place, env, { resume: init.session_id })

    expect(result.result).toBe('done')
    expect(messages.find(({ type }) => type === 'assistant').message.content).toMatchObject([{ thinking: 'hm' }])
    expect(seen.slice(0, 3).map(({ path }) => path)).toEqual(['/v1/chat/completions', '/v1/responses', '/v1/responses'])
    expect(seen[1].body).toMatchObject({ store: false, include: ['reasoning.encrypted_content'] })
    expect(seen[1].body.tools[0]).toMatchObject({ type: 'function', strict: false })
    for (const { body } of [seen[2], seen.at(-1)]) {
      expect(body.input.slice(1, 5)).toEqual([
        { ...reasoning, id: undefined },
        { type: 'message', role: 'assistant', content: 'Looking.', phase: 'commentary' },
        { ...call, id: undefined },
        { type: 'function_call_output', call_id: 'call_1', output: expect.any(String) },
      ])
    }
  })

  test.each([
    ['https://api.openai.com/v1', undefined, '/responses'],
    ['https://api.openai.com/v1', 'chat', '/chat/completions'],
    ['https://demo.openai.azure.com/openai/v1', undefined, '/responses'],
    ['https://demo.openai.azure.com/openai/deployments/m', undefined, '/chat/completions'],
    ['https://notopenai.com/v1', undefined, '/chat/completions'],
  ])('at %s with api %s, the path is %s', async (baseURL, api, path) => {
    const asked = []
    const fetch = async (url) => asked.push(url) && new Response('', { headers: SSE })
    await attempt(openaiCompatible({ baseURL, model: 'm', api, fetch }))
    expect(asked).toEqual([baseURL + path])
  })

  test('behind a gateway that lacks it, tools work without reasoning, and the user is told', async () => {
    const { env } = await serve(({ body }) => {
      if (body.input) return refusal('Not found', 404)
      return body.reasoning_effort === 'none' ? DONE : NO_TOOLS
    })
    const warnings = []
    const { result } = await runOn(project(), env, { effort: 'high', stderr: (text) => warnings.push(text) })
    expect([result.result, warnings]).toEqual(['done', [expect.stringContaining('without reasoning')]])
  })

  test('is asked for the nearest effort that the model takes, and for no summary where that is refused', async () => {
    const { env, seen } = await serve(({ body: { reasoning } }) => {
      if (reasoning.summary) return refusal('Your organization must be verified to generate reasoning summaries.')
      if (reasoning.effort === 'max') return refusal("Unsupported value: 'max' is not supported with the 'm' model.")
      return streamed(message('done'))
    })
    const warnings = []
    await runOn(project(), { ...env, ...RESPONSES }, { effort: 'max', stderr: (text) => warnings.push(text) })
    expect(seen.at(-1).body.reasoning).toEqual({ effort: 'high' })
    expect(warnings).toEqual([expect.stringMatching(/"max".*"high"/)])
  })

  test("a session goes on without reasoning that another account's key encrypted", async () => {
    const { env } = await serve(({ raw }, index) => {
      if (raw.includes('c2ln')) return refusal('The encrypted content c2ln could not be verified.')
      return index === 0 ? streamed(reasoning, call) : streamed(message('done'))
    })
    expect((await runOn(project(), { ...env, ...RESPONSES })).result.result).toBe('done')
  })

  test.each([
    ['max_output_tokens', 'max_tokens'],
    ['content_filter', 'refusal'],
  ])('a response that %s left incomplete stops with %s', async (reason, stop_reason) => {
    const end = { type: 'response.incomplete', response: { incomplete_details: { reason } } }
    const { url } = await serve(() => [...streamed(message('a')).slice(0, -1), end])
    const events = await attempt(openaiCompatible({ baseURL: url, model: 'm', api: 'responses' }))
    expect(events.at(-2).delta).toMatchObject({ stop_reason })
  })
})
