// A run is cut after each entry that it wrote, and resumed from there. Every one must come to the same end.
import { randomUUID } from 'node:crypto'
import {
  createSdkMcpServer,
  getSessionMessages,
  getSubagentMessages,
  InMemorySessionStore,
  query,
  tool,
} from 'agent-kernel'
import { calls, says, scriptedModel, thinks } from 'agent-kernel/testing'
import { expect, test } from 'vitest'
import { z } from 'zod'
import { drain, project } from '../support/index.js'

const FEATURES = ['stopHook', 'compaction', 'subagent', 'background', 'structured']
const NO_REPLIES = []

/** Each feature alone, and then mixes that are drawn from a seed. */
function listPlans() {
  let seed = 15
  function draw(below) {
    seed = (seed * 48271) % 2147483647
    return seed % below
  }
  const mixes = Array.from({ length: 3 }, () => FEATURES.filter(() => draw(3) > 0))
  return [[], ...FEATURES.map((feature) => [feature]), FEATURES, ...mixes].map((features) => ({
    features,
    payments: 1 + draw(2),
  }))
}

/** A model with no memory of its own: it does the next thing that its request does not show as done. */
function decide({ features, payments }, { text, body }) {
  const has = (feature) => features.includes(feature)
  if (text.includes('<<task>>'))
    return [says('<<preamble>>'), says(text.includes('<<slow>>') ? '<<audited>>' : '<<counted>>')]
  const facts = text + JSON.stringify(body.messages)
  if (JSON.stringify(body.messages.at(-1)).includes('<<summarise>>')) {
    return says(
      `<summary><<compacted>> ${[...new Set(facts.match(/<<(paid-\d|counted|audited|failing)>>/g))]}</summary>`,
    )
  }
  const step = (call, more) => ({ content: [thinks('Next.'), says('<<preamble>>'), call], ...more })
  const agent = (prompt, run_in_background) => calls('Agent', { description: 'Help', prompt, run_in_background })

  for (let id = 0; id < payments; id++) {
    if (facts.includes(`<<paid-${id}>>`)) continue
    const isFull = has('compaction') && !text.includes('<<compacted>>')
    return step(calls('mcp__bank__pay', { id, memo: `<<paid-${id}>>` }), isFull && { usage: { input_tokens: 990_000 } })
  }
  if (has('subagent') && !text.includes('<<counted>>')) return step(agent('<<task>>', false))
  if (has('background') && !text.includes('<<audited>>')) {
    const starts = facts.split('<<slow>>').length - 1
    const failures = text.split(/was lost when|may or may not/).length - 1
    if (starts <= failures) return step(agent('<<task>> <<slow>>', true))
    return has('structured') ? calls('StructuredOutput', { answer: 'waiting' }) : says('waiting')
  }
  const answer = has('stopHook') && !text.includes('<<failing>>') ? 'untested' : 'finished'
  return has('structured') ? step(calls('StructuredOutput', { answer })) : [says('All '), says(answer)]
}

async function run(t, plan, { uuid, paid = [], canAnswer = true, ...more }) {
  const model = scriptedModel(canAnswer ? Array(30).fill((request) => decide(plan, request)) : NO_REPLIES)
  const pay = tool('pay', 'Pays.', { id: z.number(), memo: z.string() }, async ({ id }) => {
    paid.push(id)
    return { content: [{ type: 'text', text: 'Paid.' }] }
  })
  const stops = []
  async function onStop(input) {
    stops.push(input)
    return input.last_assistant_message.includes('untested') ? { decision: 'block', reason: '<<failing>>' } : {}
  }
  const onCompact = async () => ({
    hookSpecificOutput: { hookEventName: 'PreCompact', additionalContext: '<<summarise>>' },
  })
  const options = {
    ...t.options,
    ...model.options,
    projectKey: 'cuts',
    persistSession: false,
    tools: ['Agent'],
    allowedTools: ['Agent', 'mcp__bank'],
    mcpServers: { bank: createSdkMcpServer({ name: 'bank', tools: [pay] }) },
    hooks: { Stop: [{ hooks: [onStop] }], PreCompact: [{ hooks: [onCompact] }] },
    ...(plan.features.includes('structured') && { outputFormat: { type: 'json_schema', schema: { type: 'object' } } }),
    ...more,
  }
  async function* prompt() {
    yield { type: 'user', uuid, message: { role: 'user', content: 'Settle up.' }, parent_tool_use_id: null }
  }
  return { ...(await drain(query({ prompt: prompt(), options }))), model, stops }
}

class RecordingStore extends InMemorySessionStore {
  writes = []
  async append(key, entries) {
    for (const entry of entries) this.writes.push({ key, entry })
    await super.append(key, entries)
  }
}

async function replay(writes) {
  const store = new InMemorySessionStore()
  for (const { key, entry } of writes) await store.append(key, [entry])
  return store
}

function expectEnd({ error, result }, { features }, where) {
  expect(error, where).toBeUndefined()
  const answer = features.includes('structured')
    ? { structured_output: { answer: 'finished' } }
    : { result: 'All finished' }
  expect(result, where).toMatchObject({ subtype: 'success', is_error: false, ...answer })
}

/** A preamble is never the last block of a whole reply. */
function expectWholeReplies(messages, where) {
  for (const [index, { message }] of messages.entries()) {
    const [block] = message.content
    const goesOn = block.type === 'thinking' || block.text === '<<preamble>>' || block.text === 'All '
    if (goesOn) expect(messages[index + 1]?.message.id, where).toBe(message.id)
  }
}

test.each(listPlans())('a run with $features ends the same wherever it is cut', { timeout: 60_000 }, async (plan) => {
  const t = project()
  const [sessionId, uuid] = [randomUUID(), randomUUID()]
  const whole = new RecordingStore()
  const first = await run(t, plan, { uuid, sessionId, sessionStore: whole })
  expectEnd(first, plan)
  const { writes } = whole
  expect(writes.some(({ entry }) => entry.isCompactSummary)).toBe(plan.features.includes('compaction'))

  for (let cut = writes.findIndex(({ entry }) => entry.uuid === uuid) + 1; cut <= writes.length; cut++) {
    const kept = writes.slice(0, cut)
    const where = `after write ${cut}: ${JSON.stringify(kept.at(-1).entry).slice(0, 300)}`
    const place = { sessionStore: await replay(kept), projectKey: 'cuts' }
    const paid = []
    const again = await run(t, plan, { ...place, uuid, paid, resume: sessionId, forkSession: cut % 3 === 0 })
    expectEnd(again, plan, where)

    // A payment of a whole reply may have started, and is not made again. Every other one is made now.
    const begun = kept.flatMap(({ entry }) => entry.message?.content[0].input?.id ?? [])
    expect([...begun, ...paid], where).toEqual([...Array(plan.payments).keys()])
    const isOver = cut === writes.length
    expect(again.stops.length > 0, where).toBe(!isOver)
    if (again.stops.at(-1) && plan.features.join() === 'stopHook')
      expect(again.stops.at(-1).stop_hook_active).toBe(true)

    const resume = again.result.session_id
    expectWholeReplies(await getSessionMessages(resume, place), where)
    for (const { entry } of kept.filter(({ entry }) => entry.isSidechain).slice(-1)) {
      expectWholeReplies(await getSubagentMessages(resume, entry.agentId, place), where)
    }
    const repeated = await run(t, plan, { ...place, uuid, resume, canAnswer: false })
    expectEnd(repeated, plan, where)
    expect(repeated.stops, where).toEqual([])
  }
})
