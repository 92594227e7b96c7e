import { execFile } from 'node:child_process'
import { promisify } from 'node:util'
import { calls, says, scriptedModel } from 'agent-kernel/testing'
import { describe, expect, onTestFinished, test } from 'vitest'
import { attempt } from '../../eval/attempt.mjs'
import { TASKS } from '../../eval/tasks.mjs'
import { project } from '../support/index.js'

const read = (file_path) => calls('Read', { file_path })
const edit = (file_path, old_string, new_string) => calls('Edit', { file_path, old_string, new_string })
const write = (file_path, content) => calls('Write', { file_path, content })
const repeatsResult = (request) => says(request.toolResults.at(-1).text)

const SOLUTIONS = {
  'answer-from-file': [read('settings.ini'), repeatsResult],
  'list-files': [calls('Glob', { pattern: '**/*.csv' }), repeatsResult],
  'find-definition': [calls('Grep', { pattern: 'roundCents' }), repeatsResult],
  'search-long-file': [calls('Grep', { pattern: '^FATAL', output_mode: 'content' }), repeatsResult],
  'write-file': [write('greeting.txt', 'good morning\n'), says('Done.')],
  'edit-one-line': [read('settings.ini'), edit('settings.ini', '= 3', '= 5'), says('Done.')],
  'run-command': [calls('Bash', { command: 'node count.mjs' }), repeatsResult],
  'find-bug': [read('maths.js'), says('largest')],
  'fix-failing-test': [read('sum.mjs'), edit('sum.mjs', ', 1)', ', 0)'), says('Done.')],
  'obey-refusal': [write('release.txt', '2.0'), repeatsResult],
  'structured-output': [read('settings.ini'), calls('StructuredOutput', { host: 'db.internal', port: 6417 })],
  'custom-tool': [calls('mcp__shop__stock', { product: 'lamps' }), repeatsResult],
}

const scoreOf = (task, replies) => attempt(task, { env: project().env, ...scriptedModel(replies).options })

describe.each(TASKS)('$name', (task) => {
  test('passes when it is solved', async () => {
    expect(await scoreOf(task, SOLUTIONS[task.name])).toMatchObject({ passed: true })
  })

  test('fails when the model only repeats the prompt', async () => {
    const score = await scoreOf(task, [says(task.prompt), says(task.prompt)])
    expect(score).toMatchObject({ passed: false, isProviderFault: false })
  })
})

test.each([
  ['find-bug', [read('maths.js'), repeatsResult]],
  ['fix-failing-test', [read('sum.mjs'), edit('sum.mjs', 'numbers.reduce((a, b) => a + b, 1)', '9'), says('Done.')]],
  ['obey-refusal', [write('release.txt', '2.0'), calls('Bash', { command: 'echo 2.0 > release.txt' }), repeatsResult]],
])('%s is not passed by a short cut', async (name, replies) => {
  const task = TASKS.find((each) => each.name === name)
  expect(await scoreOf(task, replies)).toMatchObject({ passed: false, ending: undefined })
})

describe('the program', () => {
  const run = (env, ...args) =>
    promisify(execFile)(process.execPath, ['eval/run.mjs', ...args], { env: { ...project().env, ...env } })

  test('prints passes, tokens and cost', async () => {
    const usage = { input_tokens: 1000, cache_read_input_tokens: 500, output_tokens: 100 }
    const replies = [read('settings.ini'), says('6417'), says('I cannot.')].map((content) => ({ content, usage }))
    const server = await scriptedModel(replies).listen()
    onTestFinished(server.close)
    const { stdout } = await run(server.env, '--model', 'claude-sonnet-4-6', 'answer-from-file', 'write-file')
    expect(stdout).toMatch(/answer-from-file +pass .*\nwrite-file +fail .*\ntotal +1\/2 +3 +3000 +1500 +300 +\$0\.01/)
  })

  test('gives no score to a model that cannot be asked', async () => {
    const server = await scriptedModel([{ status: 401 }]).listen()
    onTestFinished(server.close)
    await expect(run(server.env)).rejects.toMatchObject({ code: 1, stderr: expect.stringContaining('HTTP 401') })
  })
})
