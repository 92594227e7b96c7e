// Runs PyPI's claude-agent-sdk, unchanged, on the built program and a scripted model. Usage: npm run test:python
import assert from 'node:assert/strict'
import { execFile } from 'node:child_process'
import { cpSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, symlinkSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { delimiter, join } from 'node:path'
import { test } from 'node:test'
import { promisify } from 'node:util'
import { calls, says, scriptedModel } from 'agent-kernel/testing'
import { inRepository, preparePython } from './venv.mjs'

const python = preparePython('examples/python/requirements.txt')

/** Runs a script in a copy of the sample project. */
async function run(t, model, script, ...args) {
  const scratch = realpathSync(mkdtempSync(join(tmpdir(), 'agent-kernel-')))
  t.after(() => rmSync(scratch, { recursive: true, force: true }))
  const [cwd, bin] = [join(scratch, 'project'), join(scratch, 'bin')]
  cpSync(inRepository('examples/sample-project'), cwd, { recursive: true })
  mkdirSync(bin)
  symlinkSync(inRepository('dist/cli.js'), join(bin, 'agent-kernel'))

  const server = await model.listen()
  t.after(server.close)
  const env = { ...server.env, HOME: scratch, PATH: bin + delimiter + process.env.PATH }
  const ended = await promisify(execFile)(python, [inRepository(script), ...args], { cwd, env, timeout: 120_000 })

  assert.equal(ended.stderr, '')
  model.expectScriptUsedUp()
  // The package brings a program of its own, which must not be the one that ran.
  for (const { headers } of model.requests) assert.match(headers['user-agent'], /^agent-kernel\//)
  return { lines: ended.stdout.trim().split('\n'), read: (name) => readFileSync(join(cwd, name), 'utf8') }
}

test('minimal.py prints the answer', async (t) => {
  const model = scriptedModel([calls('Glob', { pattern: '**/*.js' }), says('It sells books.')])
  const { lines } = await run(t, model, 'examples/python/minimal.py')
  assert.deepEqual(lines, ['It sells books.'])
  assert.match(model.lastToolResults()[0].text, /users\.js/)
})

test('resume.py goes on in the same session, and then in a fork', async (t) => {
  const model = scriptedModel([says('FIRST'), says('SECOND'), says('THIRD')])
  const { lines } = await run(t, model, 'examples/python/resume.py')
  const [first, second, third] = lines.map((line) => line.split(':')[0])
  assert.equal(second, first)
  assert.notEqual(third, first)
  assert.match(model.requests[2].text, /FIRST.*SECOND/s)
})

test('mcp_tools.py serves a tool and decides calls', async (t) => {
  const replies = [calls('Bash', { command: 'touch x' }), calls('mcp__shop__stock', { title: 'Dune' }), says('Yes.')]
  const model = scriptedModel(replies)
  const { lines } = await run(t, model, 'examples/python/mcp_tools.py')
  assert.deepEqual([lines[0], lines.at(-1)], ['shop: connected', 'Yes.'])
  const results = model.requests[2].toolResults.map(({ text }) => text)
  assert.deepEqual(results, ['Use only the tools of the MCP servers.', '3 in stock'])
})

test('review.py reports a finding, and logs the refused edit', async (t) => {
  const finding = '1. [HIGH] src/users.js:4 SQL is built by joining strings.'
  const edit = { file_path: 'src/users.js', old_string: 'SELECT', new_string: 'select' }
  const model = scriptedModel([calls('Read', { file_path: 'src/users.js' }), calls('Edit', edit), says(finding)])
  const { lines, read } = await run(t, model, 'examples/python/review.py')

  assert.equal(lines.at(-2), finding)
  assert.match(lines.at(-1), /^Cost: \$0\.\d+\. Turns: 3\.$/)
  assert.match(model.requests[0].text, /^You review code.*Bookshop/s)
  const logged = read('review-audit.log').trim().split('\n').map(JSON.parse)
  const events = logged.map(({ event, tool }) => `${event} ${tool}`)
  assert.deepEqual(events, ['PostToolUse Read', 'PermissionDenied Edit'])
  assert.match(read('src/users.js'), /SELECT/)
})

const write = (file_path) => calls('Write', { file_path, content: 'text' })

/** The model's part in each function of client.py, which holds the assertions. */
const SCRIPTS = {
  structured_output: [calls('StructuredOutput', { count: 3 })],
  session_store: [says('FIRST'), ({ text }) => says(text.includes('FIRST') ? 'remembered' : 'forgotten')],
  controls: [calls('Bash', { command: 'sleep 600' }), write('new.txt'), ({ body }) => says(body.model)],
  verbatim_prompt: [({ text }) => says(text.includes('/clear') ? 'as written' : 'lost')],
  guard_that_fails: [write('new.txt'), says('done')],
  error_result: [calls('Glob', { pattern: '*' })],
  no_prompt: [],
}

for (const [name, replies] of Object.entries(SCRIPTS)) {
  test(`the client: ${name}`, (t) => run(t, scriptedModel(replies), 'test/python/client.py', name))
}

test('the client: background_agent', async (t) => {
  const job = { description: 'job', prompt: 'THE-JOB', subagent_type: 'general-purpose', run_in_background: true }
  let release
  const answered = new Promise((resolve) => {
    release = resolve
  })
  const started = () => {
    setTimeout(release, 300)
    return says('started')
  }
  const model = scriptedModel([calls('Agent', job), started, write('late.txt'), says('done')])
  model.script([() => answered.then(() => says('report'))], ({ text }) => !text.includes('MAIN-PROMPT'))
  await run(t, model, 'test/python/client.py', 'background_agent')
})
