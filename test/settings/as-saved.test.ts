import { calls } from 'agent-kernel/testing'
import { expect, test } from 'vitest'
import { providerFromEnv } from '../../src/providers/from-env.js'
import { configured, markdown } from '../support/project-files.js'

const SKILL = markdown({ description: 'MARK_described' }, 'Body.')

test.for([
  ['CR line ends', SKILL.replaceAll('\n', '\r')],
  ['colour codes', SKILL.replace(/^.+$/gm, '\x1b[1;32m$&\x1b[0m')],
])('a skill with %s keeps its description', async ([, text]) => {
  const { request } = await configured({ '.claude/skills/a/SKILL.md': text }).start()
  expect(request.text).toContain('- a: MARK_described\n')
})

test.for([
  ['CLAUDE.md', 'caf\xe9'],
  ['.claude/commands/a.md', 'caf\xe9'],
  ['.claude/settings.json', '{"language":"fran\xe7ais"}'],
])('%s in an older encoding is reported', async ([name, text]) => {
  const p = configured({ [name]: Buffer.from(text, 'latin1') })
  await p.start()
  expect(p.warnings()).toContain(`${name} is not valid UTF-8`)
})

test.for([
  [' '.repeat(5 * 2 ** 20), 'larger than 4 MiB'],
  [{ permissions: { deny: Array(20_001).fill('Bash') } }, 'more than 20000 values'],
  [{ deniedMcpServers: [{ serverName: 'a'.repeat(40_000) }] }, 'longer than 32768'],
])('no query starts with a settings file over a limit (%#)', async ([data, cause]) => {
  await expect(configured({ '.claude/settings.json': data }).start()).rejects.toThrow(cause)
})

test.for([
  [{ tools: 'codebase, search' }, /has no tools, since none is named codebase or search/],
  [{ disallowedTools: 'bash' }, /names bash, which has no effect. Write Bash/],
  [{ tools: 'Read, NotebookRead' }, /^$/],
])("an agent's %j is reported if it is a slip", async ([fields, warning]) => {
  const p = configured({ '.claude/agents/a.md': markdown({ name: 'a', description: 'A', ...fields }, 'Work.') })
  await p.start()
  expect(p.warnings()).toMatch(warning)
})

test("spaces around an alias do not make it a gateway's own model", () => {
  const provider = providerFromEnv({ ANTHROPIC_API_KEY: 'dummy', ANTHROPIC_BASE_URL: 'http://127.0.0.1:1' }, ' haiku ')
  expect(provider.model(' haiku ').id).toMatch(/^claude-haiku/)
})

test('a file with CR line ends is read by lines, and an edit keeps its ends', async () => {
  const p = configured({ mac: 'one\rtwo\rthree\r' })
  const edit = calls('Edit', { file_path: 'mac', old_string: 'two\nthree', new_string: '2\n2.5\n3' })
  const { model } = await p.play([calls('Read', { file_path: 'mac' }), edit], { permissionMode: 'acceptEdits' })
  expect(model.requests[1].text).toContain('1\tone\n2\ttwo\n3\tthree')
  expect(p.read('mac')).toBe('one\r2\r2.5\r3\r')
})
