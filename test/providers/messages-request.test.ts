import { anthropic } from 'agent-kernel/providers'
import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { assistant, attempt, user } from './run.js'
import { answer, KEY, SSE, sse } from './servers.js'

/** A provider whose requests go no further than its `fetch`. */
function sender(options = {}) {
  let sent
  const fetch = async (url, { headers, body }) => {
    sent = { url, headers, raw: body, ...JSON.parse(body) }
    return new Response(sse(answer('ok')), { headers: SSE })
  }
  const provider = anthropic({ baseURL: 'http://127.0.0.1:1', apiKey: KEY, fetch, ...options })
  return (request) => attempt(provider, request).then(() => sent)
}

const tool = (name, more = {}) => ({ name, description: name, input_schema: { type: 'object' }, ...more })
const use = (id) => ({ type: 'tool_use', id, name: 'T', input: {} })
const result = (id, content = 'ok') => ({ type: 'tool_result', tool_use_id: id, content })
const marked = ({ messages }) => messages.flatMap(({ content }) => content).filter((block) => block.cache_control)

describe('thinking and effort', () => {
  const [off, adaptive] = [{ type: 'disabled' }, { type: 'adaptive' }]
  const updates = { ...adaptive, display: 'updates' }
  const budget = (budget_tokens) => ({ type: 'enabled', budget_tokens })
  test.each([
    ['claude-opus-5-6', {}, updates, 'medium'],
    ['claude-opus-5-6', { thinking: off }, undefined, 'low'],
    ['claude-opus-5-6', { thinking: { type: 'enabled', budgetTokens: 5000 }, effort: 'max' }, updates, 'max'],
    ['claude-sonnet-5-5', { thinking: off }, { type: 'between_tools' }, 'medium'],
    ['claude-haiku-5-5', { thinking: off }, off, 'medium'],
    ['claude-haiku-5-5', { thinking: off, effort: 'max' }, undefined, 'max'],
    ['claude-sonnet-4-6', { effort: 'xhigh' }, adaptive, 'high'],
    ['claude-haiku-4-5-20251001', { thinking: adaptive, effort: 'low' }, budget(31_999), undefined],
    ['claude-haiku-4-5', { thinking: { type: 'enabled', budgetTokens: 10 } }, budget(1024), undefined],
    [
      'claude-haiku-4-5',
      { thinking: { type: 'enabled', budgetTokens: 9000 }, maxTokens: 2000 },
      budget(1024),
      undefined,
    ],
    ['claude-haiku-4-5', { maxTokens: 1024 }, off, undefined],
    ['claude-opus-9', {}, updates, undefined],
    ['qwen3', { thinking: adaptive, effort: 'high' }, undefined, undefined],
  ])('%s with %j', async (model, request, thinking, effort) => {
    const sent = await sender()({ model, ...request })
    expect([sent.thinking, sent.output_config?.effort]).toEqual([thinking, effort])
  })
})

test("the user's betas are added to those that the request needs", async () => {
  const send = sender({ headers: { 'Anthropic-Beta': 'mine, other' } })
  const sent = await send({ model: 'claude-sonnet-4-6[1m]', taskBudget: 50_000 })
  expect(sent.headers['anthropic-beta']).toBe('mine,other,context-1m-2025-08-07,task-budgets-2026-03-13')
  expect([sent.model, sent.output_config.task_budget]).toEqual(['claude-sonnet-4-6', { type: 'tokens', total: 50_000 }])
})

describe('cache marks', () => {
  test('go on the system prompt and the last block, in place of any that were given', async () => {
    const given = { type: 'text', text: 'first', cache_control: { type: 'ephemeral', ttl: '1h' } }
    const sent = await sender()({ system: ['a', 'b', ' ', 'c'], messages: [user(given), assistant('x'), user('last')] })
    expect(sent.system.map((block) => Boolean(block.cache_control))).toEqual([true, false, true])
    expect(marked(sent)).toMatchObject([{ text: 'last' }])
  })

  test('also go where the last request ended, once that is out of sight', async () => {
    const round = (count) => {
      const ids = Array.from({ length: count }, (_, index) => `id${index}`)
      return [user('start'), assistant(...ids.map(use)), user(...ids.map((id) => result(id)))]
    }
    expect(marked(await sender()({ messages: round(9) }))).toMatchObject([{ tool_use_id: 'id8' }])
    expect(marked(await sender()({ messages: round(10) }))).toMatchObject([{ text: 'start' }, { tool_use_id: 'id9' }])
  })

  test('never go on thinking, nor into a request that will not come again', async () => {
    const messages = [user('start'), assistant({ type: 'thinking', thinking: '', signature: 's' })]
    expect(marked(await sender()({ messages }))).toMatchObject([{ text: 'start' }])
    expect((await sender()({ system: ['a'], cache: false })).raw).not.toContain('cache_control')
  })
})

describe('blocks that an endpoint cannot take', () => {
  const pdf = { type: 'document', source: { type: 'base64', media_type: 'application/pdf', data: 'JVBE' } }
  const history = () => [
    user('go'),
    assistant({ type: 'thinking', thinking: 'unsigned', signature: '' }, '\n', use('a')),
    user(result('a', [{ type: 'tool_reference', tool_name: 'T' }, pdf])),
    assistant(
      { type: 'server_tool_use', id: 's', name: 'web_search', input: {} },
      { type: 'redacted_thinking', data: 'x' },
    ),
    user('more'),
  ]

  test('Claude gets no unsigned thinking, no blank text, and no reference to a tool that has gone', async () => {
    const [send, messages] = [sender(), history()]
    const offered = await send({ messages, tools: [tool('U'), tool('T', { defer_loading: true })] })
    expect(offered.messages[1].content).toEqual([use('a')])
    expect(offered.messages[2].content[0].content).toEqual([{ type: 'tool_reference', tool_name: 'T' }, pdf])
    expect((await send({ messages, tools: [tool('U')] })).raw).not.toContain('tool_reference')
  })

  test('a plain server gets text in their place, and no message that is left empty', async () => {
    const tools = [tool('T', { defer_loading: true })]
    const sent = await sender()({ model: 'qwen3', system: ['s'], messages: history(), tools, betas: ['b'] })
    expect(sent.raw).not.toMatch(/tool_reference|"document"|server_tool_use|redacted|defer_loading|cache_control/)
    expect(sent.raw).toMatch(/Loaded the tool T.*PDF was left out/)
    expect(sent.messages.map(({ role }) => role)).toEqual(['user', 'assistant', 'user', 'user'])
    expect(sent.headers['anthropic-beta']).toBeUndefined()
  })

  test('a plain server gets each result as one text, and images and notes in a message after the results', async () => {
    const image = { type: 'image', source: { type: 'base64', media_type: 'image/png', data: 'AAAA' } }
    const texts = ['One.', 'Two.'].map((text) => ({ type: 'text', text }))
    const results = [user(result('a', [...texts, image])), user({ ...result('b', 'No file'), is_error: true }, 'Note')]
    const messages = [user('go'), assistant(use('a'), use('b')), ...results]
    const sent = await sender()({ model: 'qwen3', system: ['First.', 'Second.'], messages })
    expect(sent.system).toEqual([{ type: 'text', text: 'First.\n\nSecond.' }])
    expect(sent.messages.slice(2)).toMatchObject([
      { role: 'user', content: [{ content: 'One.\n\nTwo.' }, { content: 'Error: No file' }] },
      { role: 'user', content: [{ type: 'text' }, image, { text: 'Note' }] },
    ])
  })
})

test('a message is encoded once, however many requests carry it', async () => {
  let encodings = 0
  const messages = [
    user('go'),
    assistant({ ...use('a'), input: { toJSON: () => ({ count: ++encodings }) } }),
    user(result('a')),
  ]
  const send = sender()
  await send({ messages })
  messages.push(assistant('x'), user('y'))
  expect((await send({ messages })).messages).toHaveLength(5)
  expect(encodings).toBe(1)
})

test('a history that grew encodes as it does afresh, and loses only half characters', async () => {
  const piece = fc.constantFrom('a', '\\', '\\ud83d', '\ud83d', '\ude00', '"', '}', 'é', '\u2028', '\n')
  const text = fc.array(piece).map((pieces) => `x${pieces.join('')}`)
  const turn = fc.tuple(
    fc.constantFrom(user, assistant),
    fc.array(text, { maxLength: 12 }),
    fc.constantFrom('opus', 'qwen3'),
  )
  const grows = fc.asyncProperty(fc.array(turn, { maxLength: 8 }), async (turns) => {
    const [send, messages] = [sender({ model: 'claude-opus-5-6' }), []]
    for (const [from, texts, model] of turns) {
      messages.push(from(...texts))
      const sent = await send({ model, messages })
      expect(sent.raw).toBe((await send({ model, messages: [...messages] })).raw)
      const textsIn = (list) => list.flatMap(({ role, content }) => content.map((block) => role + block.text))
      expect(textsIn(sent.messages)).toEqual(textsIn(messages).map((each) => each.toWellFormed()))
    }
  })
  await fc.assert(grows, { seed: 1, numRuns: 60 })
})
