import { calls, says } from 'agent-kernel/testing'
import { expect, test } from 'vitest'
import { bash, configured, markdown, marksIn } from '../support/project-files.js'
import { callIn, mounted, stdio } from './support.js'

const STAMP = markdown({ description: 'MARK_listed', 'allowed-tools': 'Bash(touch:*)' }, 'MARK_body $ARGUMENTS')

test("a skill's body is a synthetic message, and it and its listing outlast a compaction", async () => {
  const chat = configured({ '.claude/skills/stamp/SKILL.md': STAMP }).chat([], { skills: 'all' })
  chat.model.script([calls('Skill', { skill: 'stamp', args: 'twice' }), says('ok'), says('A summary.'), says('ok')])
  const { messages } = await chat.turn('go')
  expect(JSON.stringify(messages.find(({ isSynthetic }) => isSynthetic))).toContain('MARK_body twice')
  await chat.turn('/compact')
  await chat.turn('go on')
  expect(marksIn(chat.model.requests.at(-1))).toEqual(['body', 'listed'])
})

test('the rules of a command last for its turn', async () => {
  const p = configured({ '.claude/commands/stamp.md': STAMP })
  const chat = p.chat([bash('touch during'), says('ok')])
  await chat.turn('/stamp')
  await callIn(chat, bash('touch after'))
  expect(['during', 'after'].filter(p.exists)).toEqual(['during'])
})

test('the skills option hides the others from the model, and not from the user', async () => {
  const p = configured({ '.claude/skills/a/SKILL.md': 'MARK_a', '.claude/skills/b/SKILL.md': 'MARK_b' })
  const { model, failed } = await p.play([calls('Skill', { skill: 'b' })], { skills: ['a'] })
  expect([marksIn(model.requests[1]), failed]).toEqual([['a'], [true]])
  expect((await p.start({ skills: ['a'] }, '/b')).marks).toContain('b')
})

test('UserPromptExpansion hears of commands and MCP prompts, and can block them', async () => {
  const heard = []
  const hook = async ({ expansion_type, command_name, command_args }) => {
    heard.push([expansion_type, command_name, command_args])
    return command_args === 'no' ? { decision: 'block', reason: 'not today' } : {}
  }
  const chat = configured({ '.claude/commands/stamp.md': STAMP }).chat([says('ok')], {
    ...mounted({ s: stdio({ prompts: [{ name: 'greet' }] }) }),
    hooks: { UserPromptExpansion: [{ hooks: [hook] }] },
  })
  expect((await chat.turn('/stamp no')).result.result).toContain('not today')
  await chat.turn('/mcp__s__greet')
  expect(heard).toEqual([
    ['slash_command', 'stamp', 'no'],
    ['mcp_prompt', 'mcp__s__greet', ''],
  ])
  expect(marksIn(chat.model.requests[0])).not.toContain('body')
  const names = (await chat.query.supportedCommands()).map(({ name }) => name)
  expect(names).toEqual(expect.arrayContaining(['stamp', 'mcp__s__greet']))
})

test('a prompt that lacks an argument says which, and the session goes on', async () => {
  const prompts = [{ name: 'review', arguments: [{ name: 'file', required: true }] }]
  const chat = configured().chat([says('ok')], mounted({ s: stdio({ prompts }) }))
  expect(JSON.stringify((await chat.turn('/mcp__s__review')).result)).toContain('/mcp__s__review <file>')
  expect((await chat.turn('/mcp__s__review a.ts')).result.result).toBe('ok')
})

test('PreSkillShellCommand can refuse a command in a body', async () => {
  const p = configured({ '.claude/commands/a.md': '!`touch kept` !`touch refused`' })
  const hook = async ({ tool_input }) => (/refused/.test(tool_input.command) ? { decision: 'block', reason: 'no' } : {})
  await p.start({ allowedTools: ['Bash'], hooks: { PreSkillShellCommand: [{ hooks: [hook] }] } }, '/a')
  expect(['kept', 'refused'].filter(p.exists)).toEqual(['kept'])
})
