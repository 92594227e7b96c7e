import { calls, says } from 'agent-kernel/testing'
import { expect, test } from 'vitest'
import { costing, read, summary } from '../loop/support.js'
import { project, systemMessages } from '../support/index.js'
import { configured, markdown, marksIn } from '../support/project-files.js'

const full = () => costing(read('absent'), 170_000)
const skill = (body) => markdown({ description: 'Helps' }, body)

test('the prompt, tasks, running work and skills outlive two compactions and a resume, each once', async () => {
  const p = configured({ '.claude/skills/ship/SKILL.md': skill('MARK_skill') })
  const start = [
    calls('Skill', { skill: 'ship' }),
    calls('TaskCreate', { subject: 'MARK_task', description: 'x' }),
    calls('Bash', { command: 'sleep 60', description: 'MARK_running', run_in_background: true }),
  ]
  const replies = [start, full(), summary('one'), full(), summary('two'), says('done')]
  const { model, messages, result } = await p.run(replies, { allowedTools: ['Bash'] }, 'MARK_prompt')
  for (const request of [model.requests[3], model.requests[5]]) {
    expect(marksIn(request)).toEqual(['skill', 'task', 'running', 'prompt'])
    expect(request.text).toContain(systemMessages(messages, 'task_started')[0].task_id)
  }

  const resumed = await p.run([full(), summary('three'), says('done')], { resume: result.session_id }, 'MARK_next')
  expect(marksIn(resumed.model.requests[2])).toEqual(['skill', 'task', 'next'])
})

test('a /command is kept once, a long prompt by its ends, and a long skill by its name', async () => {
  const p = configured({
    '.claude/skills/ship/SKILL.md': skill('MARK_ship'),
    '.claude/skills/long/SKILL.md': skill(`MARK_long ${'word '.repeat(15_000)}`),
  })
  const replies = [calls('Skill', { skill: 'long' }), full(), summary('one'), says('done')]
  const after = (await p.run(replies, {}, '/ship')).model.requests[3]
  expect(marksIn(after)).toEqual(['ship'])
  expect(after.text).toContain('if you need them: long')

  const padding = 'word '.repeat(20_000)
  const { model } = await p.run(replies.slice(1), {}, `MARK_start ${padding} MARK_middle ${padding} MARK_end`)
  expect(marksIn(model.requests[2])).toEqual(['start', 'end'])
})

test('a subagent keeps its own task, and hears nothing of its parent', async () => {
  const start = calls('Bash', { command: 'sleep 60', description: 'MARK_parent', run_in_background: true })
  const job = calls('Agent', { description: 'job', prompt: 'MARK_job' })
  const { model } = await project().play([start, job, full(), summary('one'), says('report')], {
    allowedTools: ['Bash', 'Agent'],
  })
  expect(marksIn(model.requests[4])).toEqual(['job'])
})

const OVERLOADED = { status: 529, headers: { 'retry-after-ms': '0' } }
const WITHHELD = { content: says('<summary>half'), stop_reason: 'refusal' }

test.for([
  ['unknown', [{ status: 404 }]],
  ['overloaded', [OVERLOADED, OVERLOADED, OVERLOADED]],
  ['declines', [WITHHELD, WITHHELD]],
])('fallbackModel writes the summary if the model is %s', async ([, failures]) => {
  const { model } = await project().play([full(), ...failures, summary('THE GIST')], {
    fallbackModel: 'claude-haiku-4-5',
  })
  expect(model.requests.at(-2).body.model).toMatch(/haiku/)
  expect(model.requests.at(-1).text).toContain('THE GIST')
})
