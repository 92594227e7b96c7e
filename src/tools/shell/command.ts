import type { HostProcess } from '../../api/host.js'
import { onAbort } from '../../util/abort.js'
import type { LiveOutput } from './live-output.js'
import { MAX_OUTPUT_BYTES, type OutputCollector } from './output.js'
import { ended } from './program.js'

/** How long to wait for the last output of a shell that has ended, if a child of it still holds the pipe. */
const LAST_OUTPUT_MS = 100
const MAX_REPORT_CHARS = 16_384

export interface ShellEnd {
  /** Why it was ended, if it did not end by itself. */
  stopped?: 'timeout' | 'flood' | 'abort'
  code: number | null
  signal: string | null
  /** The directory that it was last in. */
  cwd?: string
  /** Something that it started is still running. */
  leftChildren: boolean
}

/** Feeds `output` until the shell ends. What its children print after that is thrown away. */
export async function watchShell(
  shell: HostProcess,
  output: OutputCollector,
  timeoutMs: number | undefined,
  signal: AbortSignal,
  live?: LiveOutput,
): Promise<ShellEnd> {
  let stopped: ShellEnd['stopped']
  const stop = (why: ShellEnd['stopped']): void => {
    stopped ??= why
    live?.stop()
    shell.kill()
  }
  const timer = timeoutMs === undefined ? undefined : setTimeout(stop, timeoutMs, 'timeout')
  const stopListening = onAbort(signal, () => stop('abort'))
  let isRunning = true
  let report = ''
  const onReport = (text: string): void => {
    if (report.length < MAX_REPORT_CHARS) report += text
  }
  const onOutput = (chunk: Buffer): void => {
    const written = output.add(chunk)
    if (isRunning && !stopped) live?.add(chunk)
    if (output.isOverLimit) stop('flood')
    if (!written || !isRunning) return
    shell.stdout.pause()
    written.then(() => shell.stdout.resume())
  }
  shell.stdout.on('data', onOutput)
  shell.stderr.setEncoding('utf8').on('data', onReport)
  const drained = Promise.all([ended(shell.stdout), ended(shell.stderr)])

  const exit = await shell.exited
  clearTimeout(timer)
  stopListening()
  isRunning = false
  live?.stop()
  shell.stdout.resume()
  const leftChildren = !(await isSoon(drained))
  if (leftChildren) discardRest(shell)
  shell.stdout.off('data', onOutput)
  shell.stderr.off('data', onReport)

  // What comes before the directory is from bash as it started, or from the sandbox or the host.
  const [complaints = '', cwd] = report.split('\0')
  if (complaints) output.add(Buffer.from(complaints))
  return { stopped, leftChildren, cwd: cwd?.endsWith('\n') ? cwd.slice(0, -1) : undefined, ...exit }
}

function isSoon(work: Promise<unknown>): Promise<boolean> {
  return new Promise((resolve) => {
    // After a stall, timers run before pipes are read, so the pipes get one more turn.
    const timer = setTimeout(() => setImmediate(resolve, false), LAST_OUTPUT_MS)
    work.then(() => {
      clearTimeout(timer)
      resolve(true)
    })
  })
}

/** Closing the pipes at once would kill a server that was left running, at its next line of logging. */
function discardRest({ stdout, stderr }: HostProcess): void {
  for (const stream of [stdout, stderr]) {
    let discarded = 0
    stream.on('data', (chunk: Buffer | string) => {
      discarded += chunk.length
      if (discarded > MAX_OUTPUT_BYTES) stream.destroy()
    })
  }
}
