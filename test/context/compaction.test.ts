import { says, thinks } from 'agent-kernel/testing'
import { describe, expect, test } from 'vitest'
import {
  act,
  answers,
  costing,
  hooksOf,
  kindsOf,
  lastWords,
  listening,
  probes,
  read,
  stuck,
  summary,
  TOO_LONG,
} from '../loop/support.js'
import { project, systemMessages } from '../support/index.js'

const isCompacted = ({ messages }) => systemMessages(messages, 'compact_boundary').length > 0
const count = (text, part) => text.split(part).length - 1

describe('automatic compaction', () => {
  test('replaces all but the latest round with a summary, in mid-turn, and a resume agrees', async () => {
    const p = project({ old: 'OLD RESULT', new: 'NEW RESULT', 'CLAUDE.md': 'KEEP THE NAMES' })
    const replies = [read('old'), costing([thinks('hm'), read('new')], 170_000), costing(summary('THE GIST'), 1000)]
    const options = { settingSources: ['project'] }
    const { model, messages, result } = await p.play(replies, options)
    const [, before, asked, after] = model.requests

    expect([asked.body.system, asked.body.tools]).toEqual([before.body.system, before.body.tools])
    expect(asked.text.startsWith(before.text)).toBe(true)
    expect(after.text).toMatch(/THE GIST.*NEW RESULT/s)
    expect(after.text).not.toMatch(/OLD RESULT|<summary>/)
    expect(count(after.text, 'KEEP THE NAMES')).toBe(1)
    expect(messages.slice(-6, -2)).toMatchObject([
      { subtype: 'status', status: 'compacting' },
      { subtype: 'status', status: null, compact_result: 'success' },
      { subtype: 'compact_boundary', compact_metadata: { trigger: 'auto', pre_tokens: expect.closeTo(170_000, -3) } },
      { type: 'user', isSynthetic: true, message: { content: expect.stringContaining('THE GIST') } },
    ])
    expect(result.modelUsage['claude-sonnet-4-6'].inputTokens - result.usage.input_tokens).toBe(1000)

    const resumed = await p.play([], { ...options, resume: result.session_id })
    expect(resumed.model.requests[0].text).toBe(`${after.text}\ndone\ngo`)
  })

  test.for([
    [166_000, {}, {}, false],
    [167_000, {}, {}, true],
    [170_000, {}, { model: 'claude-sonnet-4-6[1m]' }, false],
    [100_000, { CLAUDE_AUTOCOMPACT_PCT_OVERRIDE: '50' }, {}, true],
    [76_000, { CLAUDE_CODE_AUTO_COMPACT_WINDOW: '100000' }, {}, true],
    [76_000, {}, { settings: { autoCompactWindow: 100_000 } }, true],
    [190_000, { DISABLE_AUTO_COMPACT: '1' }, {}, false],
    [190_000, {}, { settings: { autoCompactEnabled: false } }, false],
  ])('at %i tokens with %j %j happens: %s', async ([tokens, env, options, expected]) => {
    const p = project()
    const ran = await p.run([costing(read('a'), tokens), says('one'), says('two')], {
      ...options,
      env: { ...p.env, ...env },
    })
    expect(isCompacted(ran)).toBe(expected)
  })

  test('counts what was added since the last reply, and drops a round that is too large to keep', async () => {
    const work = () => 'HUGE '.repeat(12_000)
    const { model } = await project().play([costing([act('a'), act('b')], 150_000), summary('short')], probes(work))
    expect(model.requests[2].text).not.toContain('HUGE')
  })

  test('keeps the prompt that is about to be answered', async () => {
    const chat = project().chat([costing(says('one'), 170_000), summary('short'), says('two')])
    await chat.turn('first')
    await chat.turn(`SECOND ${'word '.repeat(30_000)}`)
    expect(chat.model.requests[2].text).toContain('SECOND')
  })

  test('reads CLAUDE.md again', async () => {
    const p = project({ 'CLAUDE.md': 'OLD RULE' })
    const options = { ...probes(() => void p.write('CLAUDE.md', 'NEW RULE')), settingSources: ['project'] }
    const { model } = await p.play([costing(act('a'), 170_000), summary('short')], options)
    expect(model.requests[2].text.match(/\w+ RULE/g)).toEqual(['NEW RULE'])
  })

  test('is given up for the turn after three failures, with the history as it was', async () => {
    const round = [costing(read('a'), 170_000), { status: 400 }]
    const { messages, model } = await project().play([...round, ...round, ...round, round[0]])
    expect(messages.filter(({ compact_result }) => compact_result === 'failed')).toHaveLength(3)
    expect(model.requests.at(-1).toolResults).toHaveLength(4)
  })

  test('asks again, with no tools, a model that makes a call in place of the summary', async () => {
    const ran = await project().play([costing(read('a'), 170_000), read('b'), says('a summary without tags')])
    expect(ran.model.requests[2].toolNames).toEqual([])
    expect(ran.model.requests[3].text).toContain('a summary without tags')
  })

  test('can be interrupted, which loses nothing', async () => {
    const wait = stuck()
    const chat = project().chat([costing(read('a'), 170_000), wait, summary('short'), says('done')])
    chat.send('MY TASK')
    await wait.reached
    await chat.query.interrupt()
    expect(isCompacted(await chat.read())).toBe(false)
    expect(isCompacted(await chat.turn('go on'))).toBe(true)
    expect(chat.model.requests[2].text).toContain('MY TASK')
  })
})

describe('when the API says that the prompt is too long', () => {
  test('the history is compacted and sent again', async () => {
    expect(isCompacted(await project().play([read('a'), TOO_LONG, summary('short')]))).toBe(true)
  })

  test('and the summary request too, less and less is summarised', async () => {
    const work = () => 'word '.repeat(10_000)
    const { model } = await project().play(
      [Array(8).fill(act('a')), TOO_LONG, TOO_LONG, summary('short')],
      probes(work),
    )
    expect(model.requests[3].text.length).toBeLessThan(model.requests[2].text.length / 2)
  })

  test.for([
    ['there is nothing to summarise', [TOO_LONG]],
    ['no summary request fits', [read('a'), ...Array(5).fill(TOO_LONG)]],
    ['the summary did not help', [read('a'), TOO_LONG, summary('short'), TOO_LONG]],
  ])('and %s, the turn fails', async ([, replies]) => {
    const { model, result } = await project().run(replies)
    model.expectScriptUsedUp()
    expect(result).toMatchObject({ is_error: true, terminal_reason: 'prompt_too_long' })
  })

  test.for([[[]], [['hello']]])(
    'a prompt that can never fit, after %j, does not fail the later turns',
    async ([earlier]) => {
      const [p, huge] = [project(), 'x'.repeat(900_000)]
      const replies = Array(20).fill(({ text }) => (text.includes(huge) ? TOO_LONG : says('fine')))
      const chat = p.chat(replies)
      for (const prompt of earlier) await chat.turn(prompt)
      const { result } = await chat.turn(huge)
      expect(result.terminal_reason).toBe('prompt_too_long')
      expect((await chat.turn('never mind')).result.result).toBe('fine')
      expect((await p.run(replies, { resume: result.session_id })).result.result).toBe('fine')
    },
  )
})

describe('/compact', () => {
  async function compacted(prompt, options) {
    const chat = project().chat([says('one'), summary('THE GIST'), says('two')], options)
    await chat.turn('FIRST')
    return { chat, ...(await chat.turn(prompt)) }
  }

  test('passes its text on, and ends with an empty result', async () => {
    const { chat, messages, result } = await compacted('/compact keep\nthe SQL ')
    expect(kindsOf(messages)).toEqual(['init', 'status', 'status', 'compact_boundary', 'user', 'result'])
    expect(result).toMatchObject({ subtype: 'success', num_turns: 0, result: '' })
    expect(lastWords(chat.model.requests[1])).toContain('keep\nthe SQL')
    await chat.turn('next')
    expect(chat.model.requests[2].text).toMatch(/THE GIST.*FIRST.*next/s)
    expect(chat.model.requests[2].text).not.toContain('/compact')
  })

  test('says so if there is nothing to compact', async () => {
    const { result, messages } = await project().run([], {}, '/compact')
    expect(result.result).toMatch(/nothing to summarise/)
    expect(systemMessages(messages, 'local_command_output')).toMatchObject([{ content: result.result }])
  })

  test('fires PreCompact, PostCompact and SessionStart', async () => {
    const { heard, hooks } = listening('PreCompact', 'PostCompact', 'SessionStart')
    await compacted('/compact the SQL', { hooks })
    expect(heard.slice(1)).toMatchObject([
      { hook_event_name: 'PreCompact', trigger: 'manual', custom_instructions: 'the SQL' },
      { hook_event_name: 'PostCompact', trigger: 'manual', compact_summary: 'THE GIST' },
      { hook_event_name: 'SessionStart', source: 'compact' },
    ])
  })

  test('can be guided or refused by PreCompact', async () => {
    const guided = await compacted('/compact', {
      hooks: hooksOf({ PreCompact: answers({ additionalContext: 'a hint' }) }),
    })
    expect(lastWords(guided.chat.model.requests[1])).toContain('a hint')
    const refused = await compacted('/compact', {
      hooks: hooksOf({ PreCompact: () => ({ decision: 'block', reason: 'Not now.' }) }),
    })
    expect([refused.result.result, refused.chat.model.requests.length]).toEqual(['Not compacted: Not now.', 1])
  })
})

test('/clear starts a new session on the same model, and leaves the old one to be resumed', async () => {
  const [p, { heard, hooks }] = [project(), listening('SessionStart', 'SessionEnd')]
  const chat = p.chat([says('one'), says('two')], { hooks })
  const old = (await chat.turn('FIRST')).result.session_id
  await chat.query.setModel('haiku')
  const { messages, result } = await chat.turn('/clear')
  await chat.turn('second')

  expect(messages.at(-3)).toMatchObject({ type: 'conversation_reset', new_conversation_id: result.session_id })
  expect(result).toMatchObject({ result: '', total_cost_usd: 0, session_id: expect.not.stringContaining(old) })
  expect(heard.slice(1)).toMatchObject([
    { reason: 'clear', session_id: old },
    { source: 'clear', session_id: result.session_id },
  ])
  expect(chat.model.requests[1]).toMatchObject({
    text: expect.not.stringContaining('FIRST'),
    body: { model: 'claude-haiku-5-5' },
  })
  expect((await p.play([], { resume: old })).model.requests[0].text).toContain('FIRST')
})

test("getContextUsage estimates at first, and then gives the API's count", async () => {
  const p = project({ 'CLAUDE.md': 'word '.repeat(800) })
  const chat = p.chat([costing(says('ok'), 49_000, 1000)], { ...probes(), settingSources: ['project'] })
  expect((await chat.query.getContextUsage()).totalTokens).toBeGreaterThan(1000)
  await chat.turn('go')
  const usage = await chat.query.getContextUsage()

  expect(usage).toMatchObject({
    totalTokens: 50_000,
    maxTokens: 200_000,
    percentage: 25,
    autoCompactThreshold: 167_000,
    memoryFiles: [{ path: p.path('CLAUDE.md'), tokens: 1000 }],
    mcpTools: [{ name: 'mcp__probe__look' }, { name: 'mcp__probe__act' }],
  })
  expect(usage.categories.reduce((sum, { tokens }) => sum + tokens, 0)).toBe(200_000)
  expect(usage.gridRows.flat().filter(({ isFilled }) => isFilled)).toHaveLength(25)
})
