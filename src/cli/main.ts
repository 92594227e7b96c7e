#!/usr/bin/env node
// The program. Signals and exit codes are dealt with here and nowhere else.
import { constants } from 'node:os'
import { errorCode, errorMessage } from '../util/text.js'
import { warn } from './output.js'

interface Subcommand {
  /** Resolves to the exit code. `signal` aborts when the program is told to stop, or its output has no reader. */
  run(args: string[], signal: AbortSignal): Promise<number>
}

const COMMANDS = new Map<string | undefined, () => Promise<Subcommand>>([
  ['review', () => import('./commands/review.js')],
  ['sessions', () => import('./commands/sessions.js')],
  ['doctor', () => import('./commands/doctor.js')],
  ['auth', () => import('./commands/auth.js')],
  ['mcp', () => import('./commands/mcp.js')],
  ['serve', () => import('./commands/serve.js')],
  ['worker', () => import('./commands/worker.js')],
])

const stopping = new AbortController()
let stoppedBy: NodeJS.Signals | undefined

function stop(signal: NodeJS.Signals): void {
  stoppedBy ??= signal
  stopping.abort()
}

function fail(error: unknown): number {
  // A command that was cut short ends as if the signal had killed it, now that it has cleaned up.
  if (stoppedBy) return 128 + constants.signals[stoppedBy]
  warn(errorMessage(error))
  const { exitCode } = Object(error) as { exitCode?: unknown }
  return typeof exitCode === 'number' ? exitCode : 1
}

async function main(args: string[]): Promise<number> {
  const load = COMMANDS.get(args[0])
  if (load) return (await load()).run(args.slice(1), stopping.signal)
  return (await import('./prompt.js')).run(args, stopping.signal)
}

// Once only, so that a second signal ends the program without waiting.
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) process.once(signal, stop)
process.stderr.on('error', () => {})
process.stdout.on('error', (error) => {
  const exitCode = errorCode(error) === 'EPIPE' ? 128 + constants.signals.SIGPIPE : 1
  const reason = exitCode === 1 ? error.message : 'its reader has closed the pipe.'
  process.exitCode ||= fail(Object.assign(new Error(`The output cannot be written: ${reason}`), { exitCode }))
  stopping.abort()
})

const code = await main(process.argv.slice(2)).catch((error: unknown) => process.exitCode || fail(error))
process.exitCode ||= code
