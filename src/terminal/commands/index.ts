import type { SlashCommand } from '../../index.js'
import { head } from '../../util/text.js'
import { copyText } from '../input/clipboard.js'
import type { Session } from '../session.js'
import type { Command, CommandContext } from './command.js'
import { changeModel, manageServers, manageTasks, renderTable, showPermissions, showStatus } from './controls.js'
import { showDiff } from './git-diff.js'
import { resume, rewind } from './sessions.js'

const INIT_PROMPT =
  'Look through this project and write a CLAUDE.md at its root, or improve the one that is there. It is for a coding ' +
  'agent that starts with no knowledge of the project. Give the commands that build it, lint it, and run all tests and ' +
  'one test; the layout; and the conventions that reading one file would not show. Keep it short, and write only what ' +
  'you have checked.'

const KEYS: [string, string][] = [
  ['Enter', 'Send. During a turn, the prompt joins it at the next step'],
  ['Ctrl-J', 'A new line; also Shift-Enter and Alt-Enter'],
  ['Esc', 'Stop. Twice, go back to an earlier prompt'],
  ['Ctrl-C, Ctrl-D', 'Stop, clear or leave; leave'],
  ['Up, Ctrl-R', 'Earlier prompts, or take back one that waits; search them'],
  ['@ ! Tab', 'Attach a file; run a shell line; complete'],
  ['Shift-Tab', 'The next permission mode'],
  ['Ctrl-O', 'Open a folded paste, or the last output that was cut short'],
  ['Ctrl-G, Ctrl-V', 'Edit in $EDITOR; attach the image in the clipboard'],
  ['Ctrl-Z', 'Suspend'],
]

const COMMANDS: Command[] = [
  { name: 'help', description: 'List the commands and keys', run: showHelp },
  { name: 'model', description: 'Choose the model', run: changeModel },
  { name: 'permissions', description: 'See the rules, and choose the mode', run: showPermissions },
  { name: 'resume', description: 'Go on with another session', run: resume },
  {
    name: 'undo',
    description: 'Take back the last prompt and its edits',
    run: (each) => rewind(each, { picks: false }),
  },
  { name: 'diff', description: 'Show what is not committed', run: showDiff },
  { name: 'status', description: 'Show the session, its cost and its context', run: showStatus },
  { name: 'copy', description: 'Copy the last answer', run: copyAnswer },
  { name: 'mcp', description: 'See and reconnect MCP servers', run: manageServers },
  { name: 'tasks', description: 'Stop a background command or subagent', run: manageTasks },
  {
    name: 'init',
    description: 'Write a CLAUDE.md for this project',
    isPrompt: true,
    run: ({ conversation }) => conversation.submit({ text: '/init', content: INIT_PROMPT }),
  },
  {
    name: 'new',
    description: 'The same as /clear',
    isPrompt: true,
    run: ({ conversation }) => conversation.submit({ text: '/clear' }),
  },
  { name: 'exit', alias: 'quit', description: 'Leave', run: ({ exit }) => exit() },
]

/** `undefined` for any other text, such as a path. */
export function parseCommand(text: string): { name: string; argument: string } | undefined {
  const [, name, argument = ''] = /^\/([^\s/]+)(?:\s(.*))?$/s.exec(text) ?? []
  return name === undefined ? undefined : { name, argument: argument.trim() }
}

/** The user's own command of the same name comes first, but for the ways to leave and to get help. */
export function findCommand(name: string, session: Session | undefined): Command | undefined {
  const command = COMMANDS.find((each) => each.name === name || each.alias === name)
  const isReplaced = session?.commands.some((each) => each.name === name)
  return isReplaced && command?.name !== 'exit' && command?.name !== 'help' ? undefined : command
}

export function listCommands(session: Session | undefined): SlashCommand[] {
  const own = COMMANDS.filter(({ name }) => findCommand(name, session))
  const others = (session?.commands ?? []).filter(({ name }) => !findCommand(name, session))
  return [...own.map(({ name, description }) => ({ name, description, argumentHint: '' })), ...others]
}

async function showHelp({ scrollback, conversation }: CommandContext): Promise<void> {
  const commands = listCommands(await conversation.ready())
  scrollback.print(renderTable(commands.map(({ name, description }) => [`/${name}`, head(description, 100)])))
  scrollback.print(renderTable(KEYS))
}

async function copyAnswer({ scrollback, transcript: { lastAnswer } }: CommandContext): Promise<void> {
  if (!lastAnswer) throw new Error('There is no answer to copy yet.')
  const isCopied = await copyText(lastAnswer)
  scrollback.note(isCopied ? 'Copied.' : 'Sent to the terminal, which copies it if it allows that.')
}
