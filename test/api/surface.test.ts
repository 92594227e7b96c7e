// The names that programs written for the reference use. One that goes missing breaks them at import.
import { spawnSync } from 'node:child_process'
import { readFileSync } from 'node:fs'
import * as kernel from 'agent-kernel'
import { says } from 'agent-kernel/testing'
import { expect, test } from 'vitest'
import { project } from '../support/index.js'

const words = (text) => text.trim().split(/\s+/)

test('the main entry exports exactly these values', () => {
  const expected = words(`
    query startup tool createSdkMcpServer resolveConfig resolveSettings filterEscalatingDefaultMode matchDeniedModels
    listSessions getSessionInfo getSessionMessages getSubagentMessages listSubagents forkSession deleteSession
    renameSession tagSession archiveSession unarchiveSession importSessionToStore foldSessionSummary
    copyTranscriptForFork copySubagentsForFork InMemorySessionStore AbortError AgentKernelError
    HOOK_EVENTS EXIT_REASONS SYSTEM_PROMPT_DYNAMIC_BOUNDARY BUILTIN_TOOL_NAMES LEGACY_TOOL_NAME_ALIASES
    USAGE_LIMIT_ERROR_PREFIXES ORG_POLICY_LIMIT_PREFIXES USAGE_TRANSITION_PREFIXES USAGE_WARNING_PREFIXES
    getProjectTrust setProjectTrust prewarm loadRemoteControlHost readUsageStats`)
  expect(Object.keys(kernel).sort()).toEqual(expected.sort())
})

test("the reference's subpaths are there, but for those of its own products", () => {
  const subpaths = Object.keys(JSON.parse(readFileSync('package.json', 'utf8')).exports)
  expect(subpaths).toEqual(expect.arrayContaining(['./core', './sdk-tools', './sdk-tools.js', './testing']))
  expect(subpaths.filter((path) => /bridge|browser|extract/.test(path))).toEqual([])
})

test('a query has the public methods, and no stand-in for the others', () => {
  const expected = words(`
    constructor next return throw close interrupt streamInput initializationResult reinitialize
    setPermissionMode setModel setMaxThinkingTokens applyFlagSettings updateSettings
    supportedCommands supportedAgents supportedModels accountInfo getContextUsage
    mcpServerStatus reconnectMcpServer toggleMcpServer setMcpServers setMcpPermissionModeOverride readMcpResource
    readFile seedReadState rewindFiles stopTask backgroundTasks reloadSkills reloadPlugins reloadOutputStyles
    cancelQueuedMessages runShellCommand usage_EXPERIMENTAL_MAY_CHANGE_DO_NOT_RELY_ON_THIS_API_YET`)
  const { query } = project().chat([])
  const own = Object.getPrototypeOf(query)
  const found = new Set([own, Object.getPrototypeOf(own)].flatMap(Object.getOwnPropertyNames))
  expect([...found].sort()).toEqual(expected.sort())
})

test('what belongs to a subprocess or to claude.ai is refused by name', async () => {
  const { prewarm, loadRemoteControlHost, readUsageStats } = kernel
  for (const [name, call] of Object.entries({ prewarm, loadRemoteControlHost, readUsageStats })) {
    await expect(call()).rejects.toMatchObject({ code: 'unsupported', message: expect.stringContaining(name) })
  }
  const { chat } = project()
  const usage = chat([]).query.usage_EXPERIMENTAL_MAY_CHANGE_DO_NOT_RELY_ON_THIS_API_YET()
  await expect(usage).rejects.toMatchObject({ code: 'unsupported' })
})

test('the options that mean nothing here, and a hook for any event, are taken without a word', async () => {
  const warnings = []
  const { result } = await project().run([says('done')], {
    stderr: (line) => warnings.push(line),
    ...{ pathToClaudeCodeExecutable: '/no/such/file', executable: 'bun', executableArgs: ['--smol'] },
    ...{ promptSuggestions: true, agentProgressSummaries: true, perTaskStopAffordance: true },
    ...{ onUserDialog() {}, supportedDialogKinds: ['any'], resume: undefined, unheardOf: undefined },
    ...{ pluginDelivery: 'argv', mcpServersDelivery: 'argv', settingsDelivery: 'initialize' },
    hooks: Object.fromEntries(kernel.HOOK_EVENTS.map((event) => [event, [{ hooks: [async () => ({})] }]])),
  })
  expect([result.result, warnings]).toEqual(['done', []])
})

test('a program that is typed for the reference compiles', { timeout: 300_000 }, () => {
  const { stdout, status } = spawnSync('node_modules/.bin/tsc', ['-p', 'test/api/typed'], { encoding: 'utf8' })
  expect({ stdout, status }).toEqual({ stdout: '', status: 0 })
})
