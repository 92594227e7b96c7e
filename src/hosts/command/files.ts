import { dirname } from 'node:path/posix'
import type { FileKind, Host, WriteOptions } from '../../api/host.js'
import { Semaphore } from '../../util/semaphore.js'
import { quoteForShell } from '../../util/shell-words.js'
import { systemError } from '../errors.js'
import { resolveWriteTarget, type SymlinkReader } from '../real-path.js'
import type { ConnectionPool } from './pool.js'
import { printCommand } from './remote-shell.js'

const MAX_AT_ONCE = 4
const MAX_ANSWER_BYTES = 16 * 2 ** 20
/** Each piece of a write is answered, which shows that a slow link is still alive. */
const WRITE_PIECE_BYTES = 240_000

const CODES: [RegExp, string][] = [
  [/No such file|nonexistent/i, 'ENOENT'],
  [/Permission denied/i, 'EACCES'],
  [/Is a directory/i, 'EISDIR'],
  [/Not a directory|File exists/i, 'ENOTDIR'],
  [/Not a regular file/i, 'EINVAL'],
  [/Read-only file system/i, 'EROFS'],
  [/No space left/i, 'ENOSPC'],
]

/** Arguments as words for the far shell. */
export function words(...args: readonly (string | number)[]): string {
  if (args.some((arg) => String(arg).includes('\0'))) throw systemError('EINVAL', 'An argument holds a NUL character.')
  return args.map((arg) => quoteForShell(String(arg))).join(' ')
}

export type RunScript = (script: string, subject: string, maxBytes?: number) => Promise<Buffer>

export function createScriptRunner(pool: ConnectionPool): RunScript {
  const slots = new Semaphore(MAX_AT_ONCE)
  return (script, subject, maxBytes = MAX_ANSWER_BYTES) =>
    slots.run(async () => {
      const connection = await pool.take()
      const { output, status, stderr } = await connection.ask(script, maxBytes)
      pool.give(connection)
      if (status === 0) return output
      const [, code = 'EIO'] = CODES.find(([pattern]) => pattern.test(stderr)) ?? []
      throw systemError(code, `${subject}: ${stderr || 'The operation failed.'}`)
    })
}

export function remoteFiles(ask: RunScript): Omit<Host, 'describe' | 'spawn'> {
  const lineFrom = async (operation: string, path: string): Promise<string | undefined> =>
    String(await ask(`${operation} ${words(path)}`, path)).replace(/\n$/, '') || undefined
  const links: SymlinkReader = {
    resolve: (path) => lineFrom('op_resolve', path),
    read: (path) => lineFrom('op_link', path),
  }

  return {
    realPath: (path) => resolveWriteTarget(path, links),

    async stat(path) {
      const [kind, size, seconds] = (await lineFrom('op_stat', path))?.split(' ') ?? []
      return kind ? { kind: kind as FileKind, size: Number(size), modifiedMs: Number(seconds) * 1000 } : undefined
    },

    async readFile(path, { offset = 0, length }) {
      return ask(`op_read ${words(path, offset + 1, Math.min(length, 2 ** 31 - 1))}`, path, length)
    },

    async writeFile(path, bytes, options = {}) {
      await write(ask, await resolveWriteTarget(path, links), bytes, options)
    },

    async remove(path) {
      await ask(`rm -rf -- ${words(path)}`, path)
    },

    async list(folder) {
      const entries = String(await ask(`op_list ${words(folder)}`, folder)).split('\0')
      return entries.slice(0, -1).map((entry) => {
        const space = entry.indexOf(' ')
        return { name: entry.slice(space + 1), kind: entry.slice(0, space) as FileKind }
      })
    },
  }
}

async function write(ask: RunScript, path: string, bytes: Uint8Array, options: WriteOptions): Promise<void> {
  const draft = options.append ? undefined : `${dirname(path)}/.agent-kernel-${crypto.randomUUID()}.tmp`
  try {
    for (let start = 0; start === 0 || start < bytes.length; start += WRITE_PIECE_BYTES) {
      const end = start + WRITE_PIECE_BYTES
      const steps = [
        options.private && 'umask 077',
        start === 0 && `op_begin ${words(path, dirname(path))}`,
        start === 0 && draft && `op_draft ${words(path, draft)}`,
        `${printCommand(bytes.subarray(start, end))} >>${words(draft ?? path)}`,
        end >= bytes.length && draft && `op_commit ${words(path, draft)}`,
      ]
      await ask(steps.filter(Boolean).join(' && '), path)
    }
  } catch (error) {
    if (draft) await ask(`rm -f ${words(draft)}`, draft).catch(() => {})
    throw error
  }
}
