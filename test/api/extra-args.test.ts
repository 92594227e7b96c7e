import { calls, says } from 'agent-kernel/testing'
import { expect, test } from 'vitest'
import { withExtraArgs } from '../../src/config/flags/extra-args.js'
import { mcpToolsOf, stdio } from '../mcp/support.js'
import { project } from '../support/index.js'

test('servers, a mode and a schema can come as flags alone', async () => {
  const { run, exists } = project()
  const extraArgs = {
    'mcp-config': JSON.stringify({ mcpServers: { flagged: stdio() } }),
    'permission-mode': 'acceptEdits',
    'json-schema': '{"type": "object"}',
    chrome: null,
    verbose: '',
  }
  const replies = [calls('Write', { file_path: 'a', content: '' }), calls('StructuredOutput', { n: 1 })]
  const { model, result } = await run(replies, { extraArgs, mcpServers: { given: stdio() } })
  expect(mcpToolsOf(model.requests[0]).sort()).toEqual(['mcp__flagged__echo', 'mcp__given__echo'])
  expect([exists('a'), result.structured_output]).toEqual([true, { n: 1 }])
})

test('a flag cannot drop what the options refuse', async () => {
  const { play, write } = project({ secret: 'x' })
  const extraArgs = { settings: write('~/more.json', { permissions: { allow: ['Bash'] } }), 'disallowed-tools': 'Grep' }
  const given = { settings: { permissions: { deny: ['Read(secret)'] } }, disallowedTools: ['Glob'] }
  const replies = [calls('Read', { file_path: 'secret' }), calls('Bash', { command: 'touch a' })]
  const { failed, init } = await play(replies, { ...given, extraArgs })
  expect(failed).toEqual([true, false])
  expect(init.tools.filter((name) => name === 'Grep' || name === 'Glob')).toEqual([])
})

test.for([
  [{ 'max-turn': '3' }, /no flag --max-turn\. Did you mean --max-turns\?/],
  [{ 'max-turns': 'many' }, /--max-turns: .*whole number/],
  [{ model: null }, /--model needs a value/],
  [{ 'dangerously-skip-permissions': 'false' }, /takes no value/],
  [{ 'mcp-config': 'missing.json' }, /no file at .*project\/missing\.json/],
  [{ 'mcp-config': '{"s": {}}' }, /named mcpServers/],
])('%j is refused before any request', async ([extraArgs, reason]) => {
  const { error, model } = await project().run([says('never')], { extraArgs })
  expect(error).toMatchObject({ code: 'invalid_option', message: expect.stringMatching(reason) })
  expect(model.requests).toEqual([])
})

test.for([
  [{ 'model=haiku': null }, { model: 'haiku' }],
  [{ tools: '' }, { tools: [] }],
  [{ tools: 'default' }, { tools: { type: 'preset' } }],
  [{ 'setting-sources': 'user, local' }, { settingSources: ['user', 'local'] }],
  [{ 'add-dir': 'a, b' }, { additionalDirectories: ['a, b'] }],
  [{ 'append-system-prompt': 'B', 'system-prompt': 'A' }, { systemPrompt: ['A', 'B'] }],
  [{ 'thinking-display': 'omitted' }, { thinking: { type: 'adaptive', display: 'omitted' } }],
  [
    { 'thinking-display': 'summarized', 'max-thinking-tokens': '2000' },
    { thinking: { type: 'enabled', budgetTokens: 2000, display: 'summarized' } },
  ],
  [
    { 'no-session-persistence': '', 'no-trust-project': null },
    { persistSession: false, trustProject: false },
  ],
])('%j means %j', async ([extraArgs, options]) => {
  expect(await withExtraArgs({ extraArgs })).toMatchObject(options)
})

test('debug-file takes effect', async () => {
  const { run, read } = project()
  await run([says('done')], { extraArgs: { 'debug-file': 'debug.log' } })
  expect(read('debug.log')).toMatch(/result\/success/)
})
