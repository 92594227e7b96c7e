// The process of a spawned query: how the caller is asked to start it, and how it is made to end.
import { createRequire } from 'node:module'
import { basename } from 'node:path'
import type { Readable } from 'node:stream'
import { AgentKernelError } from '../../api/errors.js'
import type { SpawnedProcess } from '../../api/index.js'
import { unlessAborted } from '../../util/abort.js'
import { withDeadline } from '../../util/deadline.js'
import { errorMessage, tail } from '../../util/text.js'
import type { BuildOptions } from '../build.js'

const PROTOCOL_FLAGS = ['--output-format', 'stream-json', '--verbose', '--input-format', 'stream-json']
/** How long the program gets to end by itself, and then again after SIGTERM. */
const GRACE_MS = 5000
const KEPT_STDERR_CHARS = 2000

export class ProgramProcess {
  readonly stdout: Readable
  /** Resolves to how it ended, as the end of a sentence. */
  readonly exited: Promise<string>
  readonly #child: SpawnedProcess
  readonly #stopping = new AbortController()
  #stderr = ''

  constructor({ options, env, cwd }: BuildOptions) {
    const args = [...(options.executableArgs ?? []), findProgram(), ...PROTOCOL_FLAGS]
    const command = options.executable ?? findRuntime()
    const child = options.spawnClaudeCodeProcess?.({
      command,
      args,
      cwd,
      env: { ...env },
      signal: this.#stopping.signal,
    })
    if (!child?.stdin || !child.stdout) {
      child?.kill?.('SIGKILL')
      throw new AgentKernelError(
        'invalid_option',
        'spawnClaudeCodeProcess must return a process with stdin and stdout.',
      )
    }
    this.#child = child
    this.stdout = child.stdout
    this.exited = new Promise((resolve) => {
      child.on('exit', (code, signal) => resolve(signal ? `was ended by ${signal}` : `exited with code ${code}`))
      child.on('error', (error) => {
        // Node reports the abort of `signal` as an error, while the process is still there.
        if (this.#stopping.signal.aborted) return
        resolve(`failed (${errorMessage(error)})`)
        child.stdout.destroy()
      })
    })
    // If the caller started a wrapper and that has gone, the end of its input is what ends the program.
    void this.exited.then(() => child.stdin.end())
    // A write fails only if the process has gone, which is reported as such.
    child.stdin.on('error', () => {})
    const { stderr } = child as { stderr?: Readable | null }
    stderr?.on('data', (chunk) => {
      this.#stderr = tail(this.#stderr + String(chunk), KEPT_STDERR_CHARS)
    })
  }

  /** The last of what it wrote to stderr, if the caller has made that a pipe. */
  get stderr(): string {
    return this.#stderr.trim()
  }

  send(frame: object): void {
    const line = `${JSON.stringify(frame)}\n`
    if (!this.#child.stdin.writableEnded) this.#child.stdin.write(line)
  }

  /** Waits for its exit, and forces one if that takes too long. Resolves as `exited` does. */
  async end(): Promise<string> {
    let how = await this.#waitForExit()
    if (!how) {
      this.#stopping.abort()
      if (!this.#child.killed) this.#child.kill('SIGTERM')
      how = await this.#waitForExit()
    }
    if (!how) this.#child.kill('SIGKILL')
    return how ?? 'had to be killed'
  }

  #waitForExit(): Promise<string | undefined> {
    const limit = { ms: GRACE_MS, signals: [] }
    return withDeadline(limit, (signal) => unlessAborted(this.exited, signal)).catch(() => undefined)
  }
}

function findProgram(): string {
  try {
    return createRequire(import.meta.url).resolve('#cli')
  } catch (cause) {
    const message =
      "spawnClaudeCodeProcess needs this package's program, which a bundle lacks. Keep the package external."
    throw new AgentKernelError('unsupported', message, { cause })
  }
}

/** Under Electron, or in a compiled program, `execPath` is the application itself. */
function findRuntime(): string {
  return /^(node|bun)/.test(basename(process.execPath)) ? process.execPath : 'node'
}
