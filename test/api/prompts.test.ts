// What a prompt can hold besides words: a command, and the paths of files.
import { getSessionInfo, InMemorySessionStore } from 'agent-kernel'
import { calls, says } from 'agent-kernel/testing'
import { expect, test } from 'vitest'
import { project } from '../support/index.js'
import { marksIn } from '../support/project-files.js'

const PNG = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=='
const texts = (...all) => all.map((text) => ({ type: 'text', text }))

test('a command in the last text block keeps the blocks before it, and names its session', async () => {
  const { chat, cwd } = project({ '.claude/commands/check.md': '---\ndescription: Checks\n---\nMARK_BODY_$ARGUMENTS' })
  const sessionStore = new InMemorySessionStore()
  const { turn, model } = chat([says('ok')], { settingSources: ['project'], sessionStore })
  const { result } = await turn(texts('MARK_CONTEXT', '/check 12'))
  expect(marksIn(model.requests[0])).toEqual(['CONTEXT', 'BODY_12'])
  expect((await getSessionInfo(result.session_id, { dir: cwd, sessionStore })).summary).toBe('/check 12')
})

test('/context and /cost report without a request, and stay out of the history', async () => {
  const { turn, model } = project().chat([says('one'), says('two')])
  const { result } = await turn('go')
  const [cost, context] = [await turn('/cost'), await turn('/context')]
  expect(cost.result.result).toContain(`Total cost: $${result.total_cost_usd.toFixed(4)}`)
  const { context_usage, message } = context.messages.at(-2)
  expect(context_usage.total_tokens).toBeGreaterThan(0)
  expect(context.result).toMatchObject({ num_turns: 0, result: message.content[0].text })
  await turn('again')
  expect(model.requests[1].text).not.toMatch(/Total cost|Free space|\/cost/)
})

test("a user's own /context is the one that runs", async () => {
  const { run } = project({ '.claude/commands/context.md': '---\ndescription: Mine\n---\nMARK_MINE' })
  const { model, init } = await run([says('ok')], { settingSources: ['project'] }, '/context')
  expect(marksIn(model.requests[0])).toEqual(['MINE'])
  expect(init.slash_commands.filter((name) => name === 'context')).toHaveLength(1)
})

test('@path attaches files, lines, folders and images, and a file so read can be edited', async () => {
  const { run, read } = project({
    'a.txt': 'MARK_A',
    'two words.txt': 'MARK_B',
    'lines.txt': 'MARK_1\nMARK_2\nMARK_3\n',
    'src/MARK_LISTED.txt': 'MARK_UNREAD',
    'dot.png': Buffer.from(PNG, 'base64'),
  })
  const edit = calls('Edit', { file_path: 'a.txt', old_string: 'A', new_string: 'Z', replace_all: true })
  const prompt = 'See @a.txt, @./a.txt, @"two words.txt" @lines.txt#L2 @src and @dot.png. Tell me@lines.txt or @nobody'
  const { model } = await run([edit, says('ok')], { permissionMode: 'acceptEdits' }, prompt)
  expect(marksIn(model.requests[0])).toEqual(['A', 'B', '2', 'LISTED'])
  expect(JSON.stringify(model.requests[0].body.messages)).toContain(PNG)
  expect(read('a.txt')).toBe('MZRK_Z')
})

test('@path reads nothing that the model could not, and asks only about what exists', async () => {
  const { run } = project({ '.env': 'MARK_DENIED', '~/out.txt': 'MARK_OUTSIDE', 'hooked.txt': 'MARK_HOOKED' })
  const guard = async ({ tool_input }) => (tool_input.file_path.endsWith('hooked.txt') ? { decision: 'block' } : {})
  const options = { disallowedTools: ['Read(./.env)'], hooks: { PreToolUse: [{ hooks: [guard] }] } }
  const { model, result } = await run([says('ok')], options, '@.env @~/out.txt @hooked.txt @~/missing.txt')
  expect([marksIn(model.requests[0]), result.permission_denials.length]).toEqual([[], 3])
})

test.for([
  ['verbatimPrompts', { verbatimPrompts: true }, '@a.txt', {}],
  ['client_composed', {}, '@a.txt', { client_composed: true }],
  ['no Read tool', { tools: [] }, '@a.txt', {}],
  ['an earlier block', {}, texts('@a.txt', 'go'), {}],
])('@path is plain text with %s', async ([, options, content, fields]) => {
  const { turn, model } = project({ 'a.txt': 'MARK_A' }).chat([says('ok')], options)
  await turn(content, fields)
  expect(marksIn(model.requests[0])).toEqual([])
})

test('many big files do not fill the context', async () => {
  const names = Array.from({ length: 30 }, (_, index) => `${index}.txt`)
  const { run } = project(Object.fromEntries(names.map((name) => [name, `${'word '.repeat(20)}\n`.repeat(400)])))
  const { model } = await run([says('ok')], {}, names.map((name) => `@${name}`).join(' '))
  expect(model.requests[0].text.length).toBeGreaterThan(40_000)
  expect(model.requests[0].text.length).toBeLessThan(250_000)
})
