import { resolve } from 'node:path'
import type { Block } from '../../api/wire.js'
import {
  getSessionInfo,
  getSessionMessages,
  listSessions,
  type SDKSessionInfo,
  type SessionMessage,
} from '../../index.js'
import { plainLine, plainText, toSafeJson } from '../../presentation/plain.js'
import { Screen } from '../../presentation/screen.js'
import { toBlocks } from '../../transcript/entries.js'
import { head, plural } from '../../util/text.js'
import { createCommand, parse, wholeNumber } from './parsing.js'

const DEFAULT_LIMIT = 20
const SHORT_ID = 8
const MAX_CALL_CHARS = 200

interface ListFlags {
  cwd: string
  all?: boolean
  limit: number
  json?: boolean
}

interface ShowFlags {
  full?: boolean
  json?: boolean
}

export async function run(args: string[]): Promise<number> {
  const screen = new Screen(process.stdout)
  let action: (() => Promise<string>) | undefined
  const command = createCommand('sessions').description('Reads the sessions that are saved on this machine.')
  command
    .command('list', { isDefault: true })
    .description("list a project's sessions, newest first")
    .option('-C, --cwd <folder>', "the project's folder", '.')
    .option('--all', 'those of every project')
    .option('--limit <count>', 'the most to list', wholeNumber, DEFAULT_LIMIT)
    .option('--json', 'print JSON')
    .allowExcessArguments()
    .action((flags: ListFlags, { args: [stray] }) => {
      if (stray) throw new Error(`sessions has no command "${stray}". Use "sessions list" or "sessions show ID".`)
      action = () => list(flags, screen)
    })
  command
    .command('show')
    .description("print a session's conversation")
    .argument('<id>', "the session's id, or its start")
    .option('--full', 'print tool calls and results whole')
    .option('--json', 'print JSON')
    .action((id: string, flags: ShowFlags) => {
      action = () => show(id, flags, screen)
    })
  if (parse(command, args) && action) screen.write(await action())
  return 0
}

async function list({ cwd, all, limit, json }: ListFlags, screen: Screen): Promise<string> {
  const found = await listSessions({ dir: all ? undefined : resolve(cwd), limit: limit + 1 })
  const sessions = found.slice(0, limit)
  if (found.length > limit) process.stderr.write(`These are the newest ${limit}. Raise --limit for more.\n`)
  if (json) return `${toSafeJson(sessions, 2)}\n`
  if (sessions.length === 0)
    process.stderr.write(
      all ? 'There are no sessions.\n' : 'This project has no sessions. --all lists every project.\n',
    )

  const rows = sessions.map(({ sessionId, lastModified, summary, cwd: folder }) => {
    const start = `${screen.columns < 100 ? sessionId.slice(0, SHORT_ID) : sessionId}  ${formatTime(lastModified)}  `
    const about = plainLine(all && folder ? `${summary} (${folder})` : summary)
    return `${screen.paint('dim', start)}${screen.fit(about, start.length)}\n`
  })
  return rows.join('')
}

async function show(id: string, { full, json }: ShowFlags, screen: Screen): Promise<string> {
  const session = await find(id.trim().toLowerCase())
  const { sessionId, summary, cwd, lastModified } = session
  const messages = await getSessionMessages(sessionId)
  if (json) return `${toSafeJson({ session, messages }, 2)}\n`

  const heading = plainLine(`${sessionId}, ${formatTime(lastModified)}${cwd ? `, in ${cwd}` : ''}`)
  const entries = messages.flatMap((message) => toRows(message, full ? Infinity : MAX_CALL_CHARS))
  const lines = entries.map(
    ([label, text]) =>
      `${screen.paint('cyan', label.padEnd(9))} ${plainText(text).trim().replaceAll('\n', '\n        | ')}`,
  )
  return `${[screen.paint('bold', plainLine(summary)), heading, '', ...lines].join('\n')}\n`
}

async function find(id: string): Promise<SDKSessionInfo> {
  const exact = await getSessionInfo(id)
  if (exact) return exact
  const [match, ...others] = (await listSessions()).filter(({ sessionId }) => id && sessionId.startsWith(id))
  if (!match) throw new Error(`There is no session ${id}. "agent-kernel sessions list --all" shows those that exist.`)
  if (others.length > 0)
    throw new Error(`${plural(others.length + 1, 'session')} start with ${id}. Give more of the id.`)
  return match
}

function toRows({ type, message }: SessionMessage, room: number): [label: string, text: string][] {
  const cut = (text: string): string => (text.length > room ? `${head(plainLine(text), room)}…` : text)
  const content = (message as { content?: string | Block[] } | undefined)?.content
  return toBlocks(content ?? []).flatMap((block) => {
    if (block.type === 'thinking' || block.type === 'redacted_thinking') return []
    if (block.type === 'tool_use') return [['call', cut(`${block.name} ${JSON.stringify(block.input)}`)]]
    if (block.type !== 'tool_result') return [[type, describeBlock(block)]]
    const parts = toBlocks((block.content ?? []) as string | Block[])
    return [[block.is_error ? 'error' : 'result', cut(parts.map(describeBlock).join('\n'))]]
  })
}

function describeBlock(block: Block): string {
  return block.type === 'text' ? block.text : `[${block.type}]`
}

/** Local time, to the minute. */
function formatTime(ms: number): string {
  const local = new Date(ms - new Date(ms).getTimezoneOffset() * 60_000)
  return local.toISOString().slice(0, 16).replace('T', ' ')
}
