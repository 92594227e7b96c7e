import { createServer } from 'node:http'
import { json } from 'node:stream/consumers'
import { query } from 'agent-kernel'
import { calls, says } from 'agent-kernel/testing'
import { expect, onTestFinished, test } from 'vitest'
import { drain, project } from '../support/index.js'

/** Runs a query against a loopback server that refuses it, and returns what was sent. */
async function send(env, options = {}, p = project()) {
  const [requests, warnings] = [[], []]
  const server = createServer(async (request, response) => {
    requests.push({ url: request.url, headers: request.headers, body: await json(request) })
    response.writeHead(400, { connection: 'close' }).end('{}')
  })
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve))
  onTestFinished(() => void server.close())
  const url = `http://127.0.0.1:${server.address().port}`
  const all = { ...p.env, ANTHROPIC_BASE_URL: url, ANTHROPIC_BEDROCK_BASE_URL: url, ANTHROPIC_API_KEY: 'dummy', ...env }
  const stderr = (text) => warnings.push(text)
  const ran = await drain(query({ prompt: 'go', options: { ...p.options, stderr, ...options, env: all } }))
  return { ...ran, ...requests[0], requests, warnings }
}

const NO_KEY = { ANTHROPIC_API_KEY: undefined }

test.for([
  [{ CLAUDE_CODE_EFFORT_LEVEL: ' High\n' }, { effort: 'low' }, 'high'],
  [{ CLAUDE_CODE_EFFORT_LEVEL: 'max' }, { settings: { maxEffortLevel: 'medium' } }, 'medium'],
  [{}, { effort: 'low', settings: { maxEffortLevel: 'high' } }, 'low'],
  [{}, { model: 'claude-opus-4-7', settings: { maxEffortLevel: 'high' } }, 'high'],
])('with %j and %j the effort is %s', async ([env, options, effort]) => {
  expect((await send(env, options)).body.output_config.effort).toBe(effort)
})

test('MAX_THINKING_TOKENS and ANTHROPIC_BETAS reach the request', async () => {
  const env = { MAX_THINKING_TOKENS: '2000', ANTHROPIC_BETAS: 'one, two' }
  const { body, headers } = await send(env, { model: 'claude-sonnet-4-5', maxThinkingTokens: 3000, betas: ['own'] })
  expect(body.thinking.budget_tokens).toBe(2000)
  expect(headers['anthropic-beta']).toContain('own,one,two')
})

test('modelOverrides changes the id that is sent, and no other', async () => {
  const settings = { modelOverrides: { 'claude-sonnet-4-6': 'my-profile' } }
  const direct = await send({}, { settings })
  expect([direct.body.model, direct.init.model]).toEqual(['my-profile', 'claude-sonnet-4-6'])
  const bedrock = await send({ CLAUDE_CODE_USE_BEDROCK: '1', AWS_BEARER_TOKEN_BEDROCK: 'dummy' }, { settings })
  expect(bedrock.url).toContain('/model/my-profile/')
})

test("the user's apiKeyHelper gives the key, and runs in the home folder", async () => {
  const p = project({ '~/.claude/settings.json': { apiKeyHelper: 'cat key' }, '~/key': 'dummy-home\r\n', key: 'no' })
  const { headers, init } = await send(NO_KEY, { settingSources: ['user'] }, p)
  expect(headers).toMatchObject({ 'x-api-key': 'dummy-home', authorization: 'Bearer dummy-home' })
  expect(init.apiKeySource).toBe('apiKeyHelper')
})

test.for(['settings.json', 'settings.local.json'])("an apiKeyHelper in a project's %s never runs", async (name) => {
  const p = project({ [`.claude/${name}`]: { apiKeyHelper: 'touch ~/ran; echo dummy-project' } })
  const { requests, warnings } = await send(NO_KEY, { settingSources: ['project', 'local'], trustProject: true }, p)
  expect([requests, p.exists('~/ran')]).toEqual([[], false])
  expect(warnings.join()).toContain('ignored apiKeyHelper')
})

test.for([
  ['echo hunter2; exit 3', 'exit code 3'],
  ['true', 'printed nothing'],
  ['echo Signed in; echo hunter2', 'printed more than a key'],
])('the helper `%s` fails the query, and is not quoted', async ([apiKeyHelper, problem]) => {
  const { requests, error } = await send(NO_KEY, { settings: { apiKeyHelper } })
  expect(requests).toEqual([])
  expect(error.message).toContain(problem)
  expect(error.message).not.toContain('hunter2')
})

test('language and attribution reach the model', async () => {
  const { body } = await send({}, { settings: { language: 'Welsh', attribution: { commit: 'Via: bot', pr: '' } } })
  expect(JSON.stringify(body.messages)).toMatch(/language: Welsh.*Via: bot.*no attribution/)
})

test('what is not supported, or has a bad value, gives one warning by name', async () => {
  const settings = { fastMode: true, enabledPlugins: {}, theme: 'dark' }
  const { warnings } = await send({ MAX_MCP_OUTPUT_TOKENS: '9', BASH_MAX_TIMEOUT_MS: '5m' }, { settings })
  expect(warnings).toEqual([
    expect.stringContaining('fastMode is not supported'),
    expect.stringContaining('BASH_MAX_TIMEOUT_MS must be a number'),
    expect.stringContaining('MAX_MCP_OUTPUT_TOKENS is not supported'),
  ])
})

test.for([
  [{ BASH_DEFAULT_TIMEOUT_MS: '50' }, {}],
  [{ BASH_MAX_TIMEOUT_MS: '50' }, { timeout: 60_000 }],
])('%j ends a command', async ([env, input]) => {
  const p = project()
  const options = { env: { ...p.env, ...env }, allowedTools: ['Bash'] }
  expect((await p.play([calls('Bash', { command: 'sleep 10', ...input })], options)).failed).toEqual([true])
})

test('CLAUDE_CODE_SUBAGENT_MODEL is the model of a subagent that names none', async () => {
  const p = project()
  const agents = { named: { description: 'd', prompt: 'p', model: 'claude-opus-4-5' } }
  const spawn = (subagent_type) => [calls('Agent', { description: 'd', prompt: 'p', subagent_type }), says('ok')]
  const env = { ...p.env, CLAUDE_CODE_SUBAGENT_MODEL: 'claude-haiku-4-5' }
  const { result } = await p.play([...spawn('general-purpose'), ...spawn('named')], { env, agents })
  expect(Object.keys(result.modelUsage).sort()).toEqual(['claude-haiku-4-5', 'claude-opus-4-5', 'claude-sonnet-4-6'])
})

test('blockReadsExemptPaths lifts the block there, and approves nothing', async () => {
  const p = project({ '~/open/a': 'a', '~/opener/b': 'b' })
  const settings = { permissions: { blockReadsOutsideWorkingDirectories: true, blockReadsExemptPaths: ['~/open'] } }
  const reads = ['~/open/a', '~/opener/b'].map((name) => calls('Read', { file_path: p.path(name) }))
  expect((await p.play(reads, { settings, allowedTools: ['Read'] })).failed).toEqual([false, true])
  expect((await p.play(reads.slice(0, 1), { settings })).failed).toEqual([true])
})

test("auto mode's judge is given the user's rules, and with classifyAllShell sees a command that only reads", async () => {
  const autoMode = { hard_deny: ['$defaults', 'HARD_RULE'], soft_deny: ['SOFT_RULE'], classifyAllShell: true }
  const replies = [calls('Bash', { command: 'ls' }), says('{"reason": "ruled out", "verdict": "deny"}')]
  const { model, failed } = await project().play(replies, { permissionMode: 'auto', settings: { autoMode } })
  expect(failed).toEqual([true])
  expect(JSON.stringify(model.requests[1].body.system)).toMatch(
    /Also refuse.*SOFT_RULE.*Always refuse these.*HARD_RULE/,
  )
})
