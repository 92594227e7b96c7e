import { type ChildProcess, spawn } from 'node:child_process'
import { once } from 'node:events'
import type { Readable } from 'node:stream'
import type { HostCommand, HostProcess } from '../api/host.js'
import { onAbort } from '../util/abort.js'
import { Semaphore } from '../util/semaphore.js'
import { newTreeMark, TREE_VARIABLE } from './end-trees.js'
import { systemError } from './errors.js'
import { ProcessTree } from './process-tree.js'
import { Watchdog } from './watchdog.js'

export interface LocalProcess extends HostProcess {
  treeMark: string
  /** Whether the process and its pipes keep the event loop alive, as they do at first. */
  keepAlive(keep: boolean): void
}

/** All the children of this process. Each holds two or three descriptors, so their number follows `ulimit -n`. */
export class ChildProcesses {
  readonly #watchdog = new Watchdog(spawn)
  /** A fork blocks for milliseconds, so only one is made in each turn of the event loop. */
  readonly #forks = new Semaphore(1)
  readonly #slots: Semaphore
  readonly #maxLasting: number
  #lasting = 0

  constructor(descriptorLimit: number) {
    this.#slots = new Semaphore(Math.min(Math.ceil(descriptorLimit / 16), 1024))
    this.#maxLasting = Math.min(Math.ceil(descriptorLimit / 8), 8192)
  }

  async start(command: HostCommand, abort?: AbortSignal): Promise<LocalProcess> {
    const release = await this.#takeSlot(command, abort)
    try {
      await this.#forks.acquire(abort)
      setImmediate(() => this.#forks.release())
      this.#watchdog.wake()
      const mark = newTreeMark()
      const child = launch(command, mark)
      if (child.pid === undefined) {
        const [error] = await once(child, 'error')
        throw error
      }
      child.once('exit', release)
      return adopt(child, new ProcessTree(child.pid, mark, this.#watchdog), abort)
    } catch (error) {
      release()
      throw error
    }
  }

  async #takeSlot(command: HostCommand, abort?: AbortSignal): Promise<() => void> {
    if (!command.lasting) {
      await this.#slots.acquire(abort)
      return () => this.#slots.release()
    }
    // Waiting for one of these to end could take for ever.
    if (this.#lasting >= this.#maxLasting) {
      const advice = 'Stop one, or raise the limit on open files (ulimit -n).'
      throw systemError('EMFILE', `${this.#lasting} long-running programs are running already. ${advice}`)
    }
    this.#lasting++
    return () => this.#lasting--
  }
}

function adopt(child: ChildProcess, tree: ProcessTree, abort?: AbortSignal): LocalProcess {
  const kill = tree.kill.bind(tree)
  const stopListening = abort && onAbort(abort, kill)
  const exited: HostProcess['exited'] = new Promise((resolve) => {
    child.once('exit', (code, signal) => {
      stopListening?.()
      tree.leaderEnded()
      resolve({ code, signal })
    })
  })
  child.once('close', () => tree.pipesClosed())
  const { stdin, stdout, stderr } = child
  // A program is free to exit without reading its input.
  stdin?.on('error', () => {})
  return {
    stdin: stdin ?? undefined,
    stdout: stdout as Readable,
    stderr: stderr as Readable,
    exited,
    gone: tree.gone,
    kill,
    treeMark: tree.mark,
    keepAlive(keep) {
      const handles = [child, stdin, stdout, stderr] as (Pick<ChildProcess, 'ref' | 'unref'> | null)[]
      for (const handle of handles) {
        if (keep) handle?.ref()
        else handle?.unref()
      }
    },
  }
}

function launch({ argv, cwd, env, inherited, stdin }: HostCommand, mark: string): ChildProcess {
  const [program = '', ...args] = argv
  return spawn(program, args, {
    cwd,
    env: { ...inherited, [TREE_VARIABLE]: mark, ...env },
    detached: true,
    stdio: [stdin ? 'pipe' : 'ignore', 'pipe', 'pipe'],
  })
}
