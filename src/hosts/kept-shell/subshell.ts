import { PassThrough } from 'node:stream'
import type { HostProcess } from '../../api/host.js'
import { onAbort } from '../../util/abort.js'
import type { ProcessTree } from '../process-tree.js'

type Exit = Awaited<HostProcess['exited']>

/** One call in a kept shell, which looks to its caller like a program of its own. */
export class Subshell implements HostProcess {
  readonly stdout = new PassThrough()
  readonly stderr = new PassThrough()
  readonly exited: Promise<Exit>
  readonly gone: Promise<void>
  hasExited = false
  readonly #tree: ProcessTree
  readonly #onKill: () => void
  readonly #stopListening: () => void
  #resolveExited!: (exit: Exit) => void

  /** `onKill` is called if it is killed while it runs. */
  constructor(tree: ProcessTree, signal: AbortSignal, onKill: () => void) {
    this.#tree = tree
    this.#onKill = onKill
    this.gone = tree.gone
    this.exited = new Promise((resolve) => {
      this.#resolveExited = resolve
    })
    this.#stopListening = onAbort(signal, () => this.kill())
  }

  get isFinished(): boolean {
    return this.hasExited && this.stdout.writableEnded
  }

  kill(): void {
    this.#tree.kill()
    if (!this.hasExited) this.#onKill()
  }

  recordExit(exit: Exit, report: string): void {
    if (this.hasExited) return
    this.hasExited = true
    this.#stopListening()
    this.#tree.leaderEnded()
    if (this.isFinished) this.#tree.pipesClosed()
    this.stderr.end(report)
    this.#resolveExited(exit)
  }

  endOutput(): void {
    if (this.stdout.writableEnded) return
    this.stdout.end()
    if (this.isFinished) this.#tree.pipesClosed()
  }
}
