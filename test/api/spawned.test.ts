// Queries with spawnClaudeCodeProcess, which run in the built program.
import { spawn } from 'node:child_process'
import { createSdkMcpServer, InMemorySessionStore, query, tool } from 'agent-kernel'
import { calls, says, scriptedModel } from 'agent-kernel/testing'
import { expect, onTestFinished, test } from 'vitest'
import { z } from 'zod'
import { drain, isRunning, project, until } from '../support/index.js'
import { bash } from '../support/project-files.js'

async function spawned(replies = []) {
  const place = project()
  const model = scriptedModel(replies)
  const server = await model.listen()
  onTestFinished(server.close)
  const children = []
  function spawnClaudeCodeProcess({ command, args, cwd, env, signal }) {
    children.push(spawn(command, args, { cwd, env: { ...env, ADDED: 'by the caller' }, signal }))
    return children.at(-1)
  }
  const options = { ...place.options, env: { ...place.env, ...server.env }, spawnClaudeCodeProcess }
  return {
    ...place,
    model,
    children,
    start: (more, prompt = 'go') => query({ prompt, options: { ...options, ...more } }),
  }
}

const WAIT = bash('echo $$ > pid; exec sleep 60')

test("tools run in the caller's process of choice, and callbacks, servers and the store in its own", async () => {
  const replies = [
    bash('echo $ADDED > out'),
    calls('mcp__own__double', { n: 2 }),
    bash('rm out'),
    says('done'),
    says('more'),
  ]
  const { start, model, read, children } = await spawned(replies)
  const double = tool('double', 'Doubles', { n: z.number() }, async ({ n }) => ({
    content: [{ type: 'text', text: `${2 * n}` }],
  }))
  const [asked, events, warned] = [[], [], []]
  const note = [{ hooks: [async ({ hook_event_name }) => void events.push(hook_event_name)] }]
  const stored = { sessionStore: new InMemorySessionStore(), persistSession: false }
  const { result, error } = await drain(
    start({
      ...stored,
      mcpServers: { own: createSdkMcpServer({ name: 'own', tools: [double] }) },
      disallowedTools: ['Bash(rm *)', 'Bassh'],
      hooks: { Stop: note, SessionEnd: note },
      stderr: (text) => warned.push(text),
      async canUseTool(name, _, { toolUseID }) {
        asked.push([name, typeof toolUseID])
        return { behavior: 'allow' }
      },
    }),
  )
  expect([error, result.result, read('out'), children[0].exitCode]).toEqual([undefined, 'done', 'by the caller\n', 0])
  expect(model.requests[3].toolResults).toMatchObject([{ isError: false }, { text: '4' }, { isError: true }])
  expect(asked).toEqual([
    ['Bash', 'string'],
    ['mcp__own__double', 'string'],
  ])
  expect([events, warned]).toEqual([['Stop', 'SessionEnd'], [expect.stringContaining('Bassh')]])

  await drain(start({ ...stored, resume: result.session_id }))
  expect(model.requests[4].toolResults).toHaveLength(3)
})

test('an abort ends the command and the process, and the last hook still runs', async () => {
  const { start, exists, read, children } = await spawned([WAIT])
  const abortController = new AbortController()
  let hasEnded = false
  const hooks = {
    SessionEnd: [
      {
        hooks: [
          async () => {
            hasEnded = true
          },
        ],
      },
    ],
  }
  const running = start({ abortController, hooks, allowedTools: ['Bash'] })
  await until(() => exists('pid') && read('pid'))
  expect(await running.setPermissionMode('plan')).toEqual({ mode: 'plan' })
  abortController.abort()
  expect((await drain(running)).error.name).toBe('AbortError')
  expect([hasEnded, children[0].exitCode, isRunning(Number(read('pid')))]).toEqual([true, 0, false])
})

test('a process that is killed fails the query, and leaves no command behind', async () => {
  const { start, exists, read, children } = await spawned([WAIT])
  const ended = drain(start({ allowedTools: ['Bash'] }))
  await until(() => exists('pid') && read('pid'))
  children[0].kill('SIGKILL')
  expect((await ended).error).toMatchObject({ code: 'process_failed', message: expect.stringContaining('SIGKILL') })
  await until(() => !isRunning(Number(read('pid'))))
})

const ANOTHER_PROGRAM = `process.stdin.once('data', (line) => {
  const response = { subtype: 'success', request_id: JSON.parse(line).request_id, response: {} }
  console.log(JSON.stringify({ type: 'control_response', response }))
  process.stdin.once('data', () => process.exit())
})`
const starting = (...argv) => ({ spawnClaudeCodeProcess: () => spawn(...argv) })

test.for([
  ['a missing runtime', starting('/no/such/node'), 'process_failed', /ENOENT/],
  ['an exit with 0', starting('sh', ['-c', 'echo why >&2; sleep 0.1']), 'process_failed', /code 0.*why/],
  ['another program', starting(process.execPath, ['-e', ANOTHER_PROGRAM]), 'invalid_option', /must start/],
  ['a provider', { provider: { model() {}, stream() {} } }, 'invalid_option', /provider cannot be sent/],
  ['an unknown session', { resume: crypto.randomUUID() }, 'session_not_found', /^No conversation found/],
])('%s is an error that says so', async ([, options, code, message]) => {
  const { start, model } = await spawned()
  expect((await drain(start(options))).error).toMatchObject({ code, message: expect.stringMatching(message) })
  expect(model.requests).toEqual([])
})
