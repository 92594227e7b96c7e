// What programs written for the reference pass, and what they expect back.
import { createSdkMcpServer, foldSessionSummary } from 'agent-kernel'
import { calls, says } from 'agent-kernel/testing'
import { expect, test } from 'vitest'
import { z } from 'zod'
import { program } from '../cli/program.js'
import { project, systemMessages } from '../support/index.js'

const allow = async () => ({ behavior: 'allow' })
const models = (model) => model.requests.map(({ body }) => body.model)

test.for([
  { maxTurns: 0 },
  { extraArgs: { 'max-turns': '0' } },
  { effort: '', model: '', agent: '', permissionMode: '', sessionId: '', permissionPromptToolName: '' },
  { extraArgs: { 'enable-auto-mode': null, debug: 'api,hooks', ide: '', 'prompt-suggestions': 'true' } },
])('%j limits nothing', async (options) => {
  const { result } = await project().play([calls('Glob', { pattern: '*' })], { ...options, stderr() {} })
  expect(result).toMatchObject({ is_error: false, num_turns: 2 })
})

test('bare leaves out what files add, and keeps what they forbid', async () => {
  const hooks = { SessionStart: [{ hooks: [{ type: 'command', command: 'touch hooked' }] }] }
  const { play, exists } = project({
    'CLAUDE.md': 'OF THE PROJECT',
    '~/.claude/CLAUDE.md': 'OF THE USER',
    '.claude/settings.json': { hooks, permissions: { deny: ['Bash(ls *)'] } },
    '.mcp.json': { mcpServers: { idle: { command: 'true' } } },
  })
  const options = { settingSources: ['user', 'project'], extraArgs: { bare: null } }
  const { init, model, failed } = await play([calls('Bash', { command: 'ls .' })], options)
  expect([init.tools.sort(), init.mcp_servers]).toEqual([['Bash', 'Edit', 'Read'], []])
  expect([failed, exists('hooked')]).toEqual([[true], false])
  expect(model.requests[0].text).not.toMatch(/OF THE/)
})

test('only asking for a tool that we lack, or misspelling one, is warned of', async () => {
  const warned = []
  await project().play([], {
    disallowedTools: ['CronCreate', 'MultiEdit', 'Bassh'],
    allowedTools: ['Monitor'],
    agents: { aide: { description: 'Helps', prompt: 'Help', disallowedTools: ['SendMessage'] } },
    stderr: (text) => warned.push(/named (\w+)/.exec(text)[1]),
  })
  expect(warned.sort()).toEqual(['Bassh', 'Monitor'])
})

test('the model enters plan mode, changes nothing there, and returns to the mode that it left', async () => {
  const write = calls('Write', { file_path: 'a', content: '' })
  const replies = [calls('EnterPlanMode', {}), write, calls('ExitPlanMode', { plan: 'Write a' }), write]
  const options = { model: 'opusplan', permissionMode: 'acceptEdits', canUseTool: allow }
  const { failed, messages, model } = await project().play(replies, options)
  expect(failed).toEqual([false, true, false, false])
  expect(systemMessages(messages, 'status').map((each) => each.permissionMode)).toEqual(['plan', 'acceptEdits'])
  expect(models(model).map((id) => id.split('-')[1])).toEqual(['sonnet', 'opus', 'opus', 'sonnet', 'sonnet'])
})

test.for([
  {},
  { canUseTool: allow, disallowedTools: ['ExitPlanMode'] },
  { canUseTool: allow, tools: ['EnterPlanMode'] },
])('plan mode is not offered without a way out: %j', async (options) => {
  expect((await project().play([], options)).init.tools).not.toContain('EnterPlanMode')
})

test('a plan that was parked and then refused is not carried out', async () => {
  const { run, exists } = project()
  const replies = [calls('EnterPlanMode', {}), calls('ExitPlanMode', { plan: 'Write a' })]
  const parking = { permissionMode: 'acceptEdits', canUseTool: async () => ({ behavior: 'defer' }) }
  const { init } = await run(replies, parking)
  const refusing = {
    ...parking,
    resume: init.session_id,
    canUseTool: async () => ({ behavior: 'deny', message: 'NO' }),
  }
  const { model } = await run([calls('Write', { file_path: 'a', content: '' }), says('done')], refusing, '')
  expect([model.requests[0].toolResults.at(-1).text, exists('a')]).toEqual([expect.stringContaining('NO'), false])
})

test('best is opus, and setModel takes opusplan and drops it', async () => {
  const { turn, query, model } = project().chat([says('1'), says('2'), says('3')], {
    model: 'Best',
    permissionMode: 'plan',
  })
  for (const next of ['opusplan', 'sonnet', undefined]) {
    await turn('go')
    await query.setModel(next)
  }
  expect(models(model).map((id) => id.split('-')[1])).toEqual(['opus', 'opus', 'sonnet'])
})

test.for([
  [401, 'invalid x-api-key', /^Invalid API key/],
  [400, 'Your credit balance is too low', /^Credit balance is too low/],
  [400, 'prompt is too long', /^Prompt is too long/],
  [529, 'Overloaded', /^API Error: 529/],
])('HTTP %i "%s" is reported in words that programs match', async ([status, message, phrase]) => {
  const { run, env } = project()
  const replies = Array(5).fill({ status, message })
  const { result, error, messages } = await run(replies, { env: { ...env, CLAUDE_CODE_MAX_RETRIES: '0' } })
  const reply = messages.findLast(({ type }) => type === 'assistant').message.content[0].text
  for (const text of [result.result, error.message, reply]) expect(text).toMatch(phrase)
})

test('a claude.ai login is refused by name, and auth status does not count it', async () => {
  const { run, model } = await program()
  const login = { ANTHROPIC_API_KEY: '', CLAUDE_CODE_OAUTH_TOKEN: 'dummy' }
  const asked = await run(['-p', 'go'], '', login)
  expect(asked.stdout).toMatch(/Not logged in\. CLAUDE_CODE_OAUTH_TOKEN is not supported/)
  const [without, withKey] = [await run(['auth', 'status', '--json'], '', login), await run(['auth', 'status'])]
  expect([without.code, JSON.parse(without.stdout).loggedIn]).toEqual([1, false])
  expect([withKey.code, JSON.parse(withKey.stdout)]).toEqual([
    0,
    { loggedIn: true, authMethod: 'api_key', apiProvider: 'firstParty', apiKeySource: 'ANTHROPIC_API_KEY' },
  ])
  expect(model.requests).toEqual([])
})

test('rate_limit_event tells when a limit has outlasted the retries, and when it is over', async () => {
  const { chat, env } = project()
  const limited = { status: 429, message: 'Slow down', headers: { 'retry-after': '0' } }
  const { turn } = chat([limited, says('1'), limited, limited, says('2'), says('3')], {
    env: { ...env, CLAUDE_CODE_MAX_RETRIES: '1' },
  })
  const events = []
  for (const _ of Array(4)) events.push((await turn('go')).messages.flatMap((each) => each.rate_limit_info ?? []))
  expect(events).toEqual([[], [{ status: 'rejected', resetsAt: expect.any(Number) }], [{ status: 'allowed' }], []])
})

test('instance.tool() takes the forms of version 1', async () => {
  const late = createSdkMcpServer({ name: 'late' })
  const reply = (text) => ({ content: [{ type: 'text', text: String(text) }] })
  late.instance.tool('full', 'Doubles', { n: z.number() }, { readOnlyHint: true }, ({ n }) => reply(2 * n))
  late.instance.tool('unnamed', { n: z.number() }, ({ n }) => reply(n))
  late.instance.tool('bare', 'Takes nothing', { readOnlyHint: true }, ({ signal }) => reply(signal.aborted))
  const replies = ['full', 'unnamed', 'bare'].map((name) => calls(`mcp__late__${name}`, { n: 2 }))
  const { results } = await project().play(replies, { mcpServers: { late }, allowedTools: ['mcp__late'] })
  expect(results.map(({ text }) => text)).toEqual(['4', '2', 'false'])
})

const said = (content) => ({ type: 'user', message: { role: 'user', content } })
const prompted = (firstPrompt) => ({ firstPrompt, firstPromptLocked: true })

// Each expected value is what the reference gave for the same entries.
test.for([
  [
    [{ type: 'x', cwd: '', customTitle: 'c', summary: 's', tag: 't', entrypoint: 'cli' }],
    { customTitle: 'c', summaryHint: 's' },
  ],
  [[{ type: 'tag', tag: 't' }, { type: 'tag' }], {}],
  [
    [
      { ...said('a'), cwd: '/a' },
      { type: 'relocated', relocatedCwd: '/r' },
    ],
    { cwd: '/r', ...prompted('a') },
  ],
  [[said('<command-name>/g</command-name>'), said('real')], { commandFallback: '/g', ...prompted('real') }],
  [[said('<bash-input>ls</bash-input>')], prompted('! ls')],
  [[said('<div>x</div>'), said('[Request interrupted by user]')], {}],
])('foldSessionSummary folds %j as the reference does', ([entries, data]) => {
  const key = { projectKey: 'p', sessionId: 's' }
  const folded = entries.reduce((previous, entry) => foldSessionSummary(previous, key, [entry]), undefined)
  expect(folded.data).toStrictEqual({ isSidechain: false, ...data })
})
