import { cpSync } from 'node:fs'
import { calls, says, scriptedModel } from 'agent-kernel/testing'
import { expect, onTestFinished, test, vi } from 'vitest'
import { review } from '../../examples/review-agent.js'
import { delegation } from '../../examples/review-with-subagents.js'
import { until } from '../support/index.js'
import { checkout, finding, judges, read, reports } from './support.js'

function sample() {
  const p = checkout({})
  cpSync('examples/sample-project', p.cwd, { recursive: true })
  const log = vi.spyOn(console, 'log').mockImplementation(() => {})
  onTestFinished(() => log.mockRestore())
  const reviewWith = (model, more = {}) => review(p.cwd, p.path('../audit'), { ...model.options, env: p.env, ...more })
  return { ...p, reviewWith, printed: () => log.mock.calls.join('\n') }
}

const findJoinedSql = calls('Grep', { pattern: 'SELECT.*" \\+', output_mode: 'content' })
const reportFirstMatch = ({ toolResults }) => says(`1. [HIGH] ${/^\S+?:\d+/.exec(toolResults[0].text)} SQL injection`)

test('the review agent reports the joined SQL, and its refused Edit is in the audit log', async () => {
  const p = sample()
  const before = p.read('src/users.js')
  const edit = calls('Edit', { file_path: 'src/users.js', old_string: 'md5', new_string: 'sha256' })
  const model = scriptedModel([findJoinedSql, read('src/users.js'), edit, reportFirstMatch])
  await p.reviewWith(model)

  expect(p.printed()).toMatch(
    /^> Grep .*\n> Read .*\n> Edit .*\n1\. \[HIGH\] src\/users\.js:4 .*\nCost: \$0\.\d+\. Turns: 4\.$/,
  )
  expect(model.requests[0].text).toContain('Prices are whole cents')
  expect(p.read('src/users.js')).toBe(before)
  const log = p.linesOf('../audit').map(({ event, tool }) => `${event} ${tool}`)
  expect(log).toEqual(['PostToolUse Grep', 'PostToolUse Read', 'PermissionDenied Edit'])
})

test('the review agent stops at its budget, and says so', async () => {
  const model = scriptedModel([{ content: findJoinedSql, usage: { output_tokens: 200_000 } }])
  await expect(sample().reviewWith(model)).rejects.toThrow('maximum budget ($2)')
})

test('the auditor and the checker run at once, and only their reports reach the reviewer', async () => {
  const p = sample()
  const jobs = Object.keys(delegation.agents).map((name) =>
    calls('Agent', { subagent_type: name, description: name, prompt: 'Review src.' }),
  )
  const model = scriptedModel([
    jobs,
    ({ toolResults }) =>
      says(
        toolResults
          .map(({ text }) => text)
          .sort()
          .join('\n'),
      ),
  ])
  const onceBothRun = (call) => () => until(() => auditor.length > 0 && checker.length > 0).then(() => call)
  const auditor = model.script([onceBothRun(findJoinedSql), reportFirstMatch], ({ text }) =>
    text.startsWith('Look for injection'),
  )
  const checker = model.script([onceBothRun(read('src/orders.js')), says('2. [LOW] src/orders.js:2 var')], ({ text }) =>
    text.startsWith('Look for wrong'),
  )
  await p.reviewWith(model, delegation)

  model.expectScriptUsedUp()
  expect(p.printed()).toContain('1. [HIGH] src/users.js:4 SQL injection\n2. [LOW] src/orders.js:2')
  expect(model.requests.at(-1).text).not.toContain('totalOf')
  expect(
    p
      .linesOf('../audit')
      .map(({ tool }) => tool)
      .sort(),
  ).toEqual(['Agent', 'Agent', 'Grep', 'Read'])
})

const npmStart = (p, args, env = {}) => p.program(args, { INIT_CWD: p.cwd, ...env }, 'scripts/start.mjs')

test('npm start without a model says so first, and finds the joined SQL in the sample', async () => {
  const { stdout, stderr, code } = await npmStart(checkout(), [])
  expect([code, stderr]).toEqual([0, expect.stringContaining('4 of 4 files')])
  expect(stdout).toMatch(/^No real model is in use.*ANTHROPIC_API_KEY/)
  expect(stdout).toMatch(/HIGH src\/users\.js:4 SQL .*Cost: .*Turns: 3/s)
})

test.each([0, 40])('npm start -- DIR reports from that folder, with %i other files in it', async (count) => {
  const p = checkout({ 'app/db.py': '\n\ncursor.execute(f"SELECT a FROM b WHERE c = {c}")\n' })
  for (let index = 0; index < count; index++) p.write(`app/${index}.go`, 'package app\n')
  const { stdout, stderr, code } = await npmStart(p, ['app', '--fail-on', 'high'])
  expect([code, stderr.includes('group 2')]).toEqual([1, count > 0])
  expect(stdout).toMatch(/1\. HIGH db\.py:3 SQL .*1 finding:/s)
})

test('npm start with a key asks that model', async () => {
  const p = checkout()
  const { env } = await p.serve([read(), reports(finding()), judges('confirmed')])
  expect((await npmStart(p, ['.'], env)).stdout).toMatch(/^1\. HIGH src\/a\.js:2 A fault/)
})
