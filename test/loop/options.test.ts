import { AsyncLocalStorage } from 'node:async_hooks'
import { getEventListeners } from 'node:events'
import { AgentKernelError, query } from 'agent-kernel'
import { calls, says } from 'agent-kernel/testing'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { drain, project } from '../support/index.js'
import { act, allow, hooksOf, probes, write } from './support.js'

describe('bad options', () => {
  test.for([
    [{ maxTurns: -1 }, /maxTurns must be a whole number, 0 or more/],
    [{ maxTurns: '5' }, /maxTurns must be/],
    [{ maxBudgetUsd: Number.NaN }, /maxBudgetUsd must be a number above 0/],
    [{ allowedTools: 'Read' }, /allowedTools must be an array of strings/],
    [{ permissionMode: 'accept' }, /one of default, acceptEdits/],
    [{ hooks: { Stop: [() => {}] } }, /hooks must be of the form/],
    [{ agents: { helper: { prompt: 'Help.' } } }, /description and a prompt/],
    [{ agents: { helper: { description: 'Helps', prompt: 'Help.', tools: 'Read, Grep' } } }, /arrays for tools/],
    [{ outputFormat: { schema: {} } }, /json_schema/],
    [{ spawnClaudeCodeProcess: 'node' }, /spawnClaudeCodeProcess must be/],
    [{ maxturns: 5 }, /Did you mean maxTurns\?/],
    [{ hooks: { preToolUse: [] } }, /Did you mean PreToolUse\?/],
  ])('%j is thrown by query() itself', ([options, message]) => {
    const start = () => query({ prompt: 'go', options })
    expect(start).toThrow(message)
    expect(start).toThrow(expect.objectContaining({ code: 'invalid_option' }))
  })

  test.for([[undefined], [42], [['go']]])('so is the prompt %j', ([prompt]) => {
    expect(() => query({ prompt })).toThrow(/prompt must be a string/)
  })

  test.for([
    [{ cwd: '/no/such/folder' }, 'cwd_not_found', '/no/such/folder does not exist'],
    [{ cwd: process.execPath }, 'cwd_not_found', 'is not one'],
    [{ agent: 'nobody' }, 'invalid_option', 'no agent named nobody'],
    [{ canUseTool: allow, permissionPromptToolName: 'mcp__a__b' }, 'invalid_option', 'not both'],
  ])('%j is thrown by the iterator', async ([options, code, message]) => {
    const { error, messages } = await project().run([], options)
    expect(error).toBeInstanceOf(AgentKernelError)
    expect([error.code, error.message, messages]).toEqual([code, expect.stringContaining(message), []])
  })

  test('a missing key is a failed result that says what to set', async () => {
    const { result } = await drain(query({ prompt: 'go', options: project().options }))
    expect(result).toMatchObject({ is_error: true, result: expect.stringContaining('ANTHROPIC_API_KEY') })
  })
})

describe('warnings', () => {
  test.for([
    [{ maxTurn: 5 }, /no option named maxTurn\. Did you mean maxTurns\?/],
    [{ hooks: { PreToolUsage: [] } }, /no hook event named PreToolUsage/],
    [{ allowedTools: ['read'] }, /no tool named read.*Did you mean Read\?/],
    [{ disallowedTools: ['bash(rm *)'] }, /Did you mean Bash\?/],
    [{ tools: ['Grpe'] }, /Did you mean Grep\?/],
    [{ ...probes(), allowedTools: ['mcp__probe__lok'] }, /Did you mean mcp__probe__look\?/],
    [{ maxTurns: undefined, model: null, executable: 'node', allowedTools: ['Task', 'mcp__later__tool'] }, /^$/],
  ])('come for a name that is misspelled, and for no other (%#)', async ([options, expected]) => {
    const stderr = vi.fn()
    await project().play([], { ...options, stderr })
    expect(stderr.mock.calls.join('')).toMatch(expected)
  })

  test('go to process.emitWarning without stderr, and a broken stderr ends nothing', async () => {
    const emitWarning = vi.spyOn(process, 'emitWarning').mockImplementation(() => {})
    onTestFinished(() => emitWarning.mockRestore())
    await project().play([], { maxTurn: 5 })
    await project().play([], { maxTurn: 5, stderr: expect.unreachable })
    expect(emitWarning.mock.calls).toEqual([[expect.stringContaining('maxTurn'), 'AgentKernelWarning']])
  })

  test('debugFile lists the kinds of message, and none of their text', async () => {
    const p = project()
    await p.run([says('private words')], { debugFile: p.path('log') })
    expect(p.read('log').match(/\S+$/gm)).toEqual(['system/init', 'assistant', 'result/success'])
  })
})

describe("as a guest in the caller's process, a query", () => {
  const busy = [calls('Bash', { command: 'mkdir sub; cd sub; export LEAK=1' }), write('a'), act('a')]

  test('changes no variable, folder or listener', async () => {
    const abortController = new AbortController()
    const state = () => ({
      env: { ...process.env },
      cwd: process.cwd(),
      listeners: process.eventNames().map((name) => [name, process.listenerCount(name)]),
      onSignal: getEventListeners(abortController.signal, 'abort'),
    })
    const before = state()
    const { failed } = await project().play(busy, {
      ...probes(() => void expect(state()).toEqual(before)),
      permissionMode: 'bypassPermissions',
      settings: { env: { ADDED: '1' } },
      abortController,
    })
    expect([failed, state()]).toEqual([[false, false, false], before])
  })

  test('changes none of its options', async () => {
    const frozen = (value) => {
      if (typeof value === 'object') Object.values(Object.freeze(value)).forEach(frozen)
      return value
    }
    const options = frozen({
      allowedTools: ['Write', 'Bash'],
      settings: { permissions: { deny: ['WebFetch'] } },
      outputFormat: { type: 'json_schema', schema: { type: 'object', properties: { a: { type: 'string' } } } },
    })
    const { result } = await project().run([...busy.slice(0, 2), calls('StructuredOutput', { a: 'b' })], options)
    expect(result.structured_output).toEqual({ a: 'b' })
  })

  test("keeps its own folder, variables and async context beside its neighbours'", async () => {
    const tenant = new AsyncLocalStorage()
    async function serve(name) {
      const [p, seen] = [project(), []]
      const note = async () => void seen.push(tenant.getStore())
      const { results } = await p.play([calls('Bash', { command: 'echo $NAME $PWD' }), act('a')], {
        ...probes(note),
        env: { ...p.env, NAME: name },
        canUseTool: () => note().then(allow),
        hooks: hooksOf({ Stop: note }),
      })
      expect([results[0].text.trim(), seen]).toEqual([`${name} ${p.cwd}`, [name, name, name]])
    }
    await Promise.all(['a', 'b', 'c'].map((name) => tenant.run(name, serve, name)))
  })
})
