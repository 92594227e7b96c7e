// What editor adapters, providers and bots rely on, beyond the types.
import { query, startup } from 'agent-kernel'
import { calls, says, scriptedModel } from 'agent-kernel/testing'
import { expect, test } from 'vitest'
import { drain, project, systemMessages } from '../support/index.js'

test('with replay-user-messages, a prompt comes back with its uuid ahead of its answer', async () => {
  const uuid = crypto.randomUUID()
  const { turn } = project().chat([says('answer')], { extraArgs: { 'replay-user-messages': '' } })
  const { messages } = await turn('hello', { uuid })
  const said = messages.filter(({ type }) => type === 'user' || type === 'assistant')
  expect(said).toMatchObject([{ type: 'user', uuid, isReplay: true }, { type: 'assistant' }])
})

test('the methods answer before any input, while nobody iterates', async () => {
  const { query } = project().chat([])
  const { models, commands, agents, account, resumes_deferred_tool } = await query.initializationResult()
  expect([models, commands, agents].map((list) => list.length > 0)).toEqual([true, true, true])
  expect([typeof account, resumes_deferred_tool]).toEqual(['object', undefined])
  expect(await query.reinitialize()).toEqual(await query.initializationResult())
  expect((await query.reloadOutputStyles()).available_output_styles).toContain('default')
})

test('a lost session can be told from a crash by its words', async () => {
  const { query } = project().chat([], { resume: crypto.randomUUID() })
  await expect(query.initializationResult()).rejects.toThrow('No conversation found with session ID')
  expect((await drain(query)).error.message).toContain('No conversation found with session ID')
})

test('a suggestion that is returned spares the next question, and an edit can be drawn as a diff', async () => {
  const [asked, responses] = [[], []]
  async function canUseTool(_name, _input, { toolUseID, suggestions }) {
    asked.push(toolUseID)
    return { behavior: 'allow', updatedPermissions: suggestions }
  }
  async function record({ tool_response }) {
    responses.push(tool_response)
    return {}
  }
  const { play, path } = project()
  const edit = calls('Edit', { file_path: 'a', old_string: 'old', new_string: 'new' })
  const { results, outputs } = await play([calls('Write', { file_path: 'a', content: 'old\n' }), edit], {
    canUseTool,
    hooks: { PostToolUse: [{ hooks: [record] }] },
  })
  expect(asked).toEqual([results[0].id])
  expect(responses).toEqual(outputs)
  expect(responses[1]).toMatchObject({ filePath: path('a'), structuredPatch: [{ lines: ['-old', '+new'] }] })
})

test('a variable turns on the state events', async () => {
  const { run, env } = project()
  const { messages } = await run([says('done')], { env: { ...env, CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS: '1' } })
  expect(systemMessages(messages, 'session_state_changed').map(({ state }) => state)).toEqual(['running', 'idle'])
})

test('a refused key is marked on the assistant message', async () => {
  const { messages } = await project().run(Array(2).fill({ status: 401, type: 'authentication_error' }))
  expect(messages.find(({ type }) => type === 'assistant').error).toBe('authentication_failed')
})

test('a tool that we do not have may be named in any list', async () => {
  const lists = { tools: ['Read', 'LS'], allowedTools: ['LS'], disallowedTools: ['LS'], stderr() {} }
  const { init, result } = await project().run([says('done')], lists)
  expect([init.tools, result.is_error]).toEqual([['Read'], false])
})

test('an abort is named AbortError', async () => {
  const abortController = new AbortController()
  const options = { ...project().options, ...scriptedModel().options, abortController }
  const running = query({ prompt: 'go', options })
  abortController.abort()
  expect((await drain(running)).error.name).toBe('AbortError')
})

test('structured output ends with end_turn', async () => {
  const outputFormat = { type: 'json_schema', schema: { type: 'object' } }
  const { result } = await project().run([calls('StructuredOutput', { n: 1 })], { outputFormat })
  expect(result).toMatchObject({ stop_reason: 'end_turn', structured_output: { n: 1 } })
})

test('startup gives a query that waits for its prompt', async () => {
  const warm = await startup({ options: { ...project().options, ...scriptedModel([says('done')]).options } })
  expect((await drain(warm.query('go'))).result.result).toBe('done')
})
