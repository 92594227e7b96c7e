import type { Readable, Writable } from 'node:stream'

/** What `spawnClaudeCodeProcess` is to start. `signal` aborts if the process does not end when asked. */
export interface SpawnOptions {
  command: string
  args: string[]
  cwd?: string
  env: Record<string, string | undefined>
  signal: AbortSignal
}

type ProcessListening = {
  (event: 'exit', listener: (code: number | null, signal: NodeJS.Signals | null) => void): void
  (event: 'error', listener: (error: Error) => void): void
}

/** What `spawnClaudeCodeProcess` returns. A `ChildProcess` fits. */
export interface SpawnedProcess {
  stdin: Writable
  stdout: Readable
  readonly killed: boolean
  readonly exitCode: number | null
  readonly signalCode?: NodeJS.Signals | null
  kill(signal: NodeJS.Signals): boolean
  on: ProcessListening
  once: ProcessListening
  off: ProcessListening
}
