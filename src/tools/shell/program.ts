import type { Readable } from 'node:stream'
import type { Workspace } from '../../ports/tool.js'

export const PROGRAM_TIMEOUT_MS = 60_000
const MAX_ERROR_CHARS = 2000

export type ProgramEnd =
  { kind: 'exit'; code: number | null; errors: string } | { kind: 'enough' } | { kind: 'timeout' }

/** Runs a program that a tool relies on. `take` gets its output piece by piece, and returns whether it wants more. */
export async function runProgram(
  argv: string[],
  cwd: string,
  { workspace, signal }: { workspace: Pick<Workspace, 'host' | 'environment'>; signal: AbortSignal },
  take: (text: string) => boolean | Promise<boolean>,
): Promise<ProgramEnd> {
  const child = await workspace.host.spawn({ argv, cwd, ...workspace.environment }, signal)
  let early: ProgramEnd | undefined
  const stop = (kind: 'enough' | 'timeout'): void => {
    early ??= { kind }
    child.kill()
  }
  const timer = setTimeout(stop, PROGRAM_TIMEOUT_MS, 'timeout')
  let errors = ''
  child.stderr.setEncoding('utf8').on('data', (text: string) => {
    if (errors.length < MAX_ERROR_CHARS) errors += text.slice(0, MAX_ERROR_CHARS)
  })
  let failure: { error: unknown } | undefined
  let taken = Promise.resolve()
  child.stdout.setEncoding('utf8').on('data', (text: string) => {
    child.stdout.pause()
    taken = taken
      .then(async () => {
        if (!early && !signal.aborted && !(await take(text))) stop('enough')
      })
      .catch((error) => {
        failure = { error }
        stop('enough')
      })
      .then(() => void child.stdout.resume())
  })
  const [{ code }] = await Promise.all([child.exited, ended(child.stdout), ended(child.stderr)])
  await taken
  clearTimeout(timer)
  signal.throwIfAborted()
  if (failure) throw failure.error
  return early ?? { kind: 'exit', code, errors: errors.trim() }
}

/** Resolves when a stream has no more to give, for whatever reason. */
export function ended(stream: Readable): Promise<void> {
  return new Promise((resolve) => {
    if (!stream.readable) resolve()
    for (const event of ['end', 'close', 'error']) stream.on(event, () => resolve())
  })
}
