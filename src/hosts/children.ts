import { type ChildProcess, spawn } from 'node:child_process'
import { once } from 'node:events'
import type { Readable } from 'node:stream'
import type { HostCommand, HostProcess } from '../api/host.js'
import { onAbort } from '../util/abort.js'
import { withDeadline } from '../util/deadline.js'
import { Semaphore } from '../util/semaphore.js'
import { type Slot, SlotPool } from '../util/slot-pool.js'
import { newTreeMark, TREE_VARIABLE } from './end-trees.js'
import { systemError } from './errors.js'
import { ProcessTree } from './process-tree.js'
import { setKeepAlive, Watchdog } from './watchdog.js'

const ADVICE = 'Stop one, or raise the limit on open files (ulimit -n).'

export interface LocalProcess extends HostProcess {
  treeMark: string
  /** Set it idle while the process has no work, so that it can be ended when another needs the room. */
  slot: Slot
  /** Whether the process and its pipes keep the event loop alive, as they do at first. */
  keepAlive(keep: boolean): void
  /** Watches a process group that it has forked, as if that were a child of ours. */
  trackGroup(pid: number): ProcessTree
}

export interface LocalCommand extends HostCommand {
  /** How long a lasting program may wait for a slot. By default it is refused at once. */
  waitMs?: number
  /** The signal ends only the wait for a slot, and not the program. */
  outlivesSignal?: boolean
}

/** All the children of this process. Each holds two or three descriptors, so their number follows `ulimit -n`. */
export class ChildProcesses {
  readonly #watchdog = new Watchdog(spawn)
  /** A fork blocks for milliseconds, so only one is made in each turn of the event loop. */
  readonly #forks = new Semaphore(1)
  readonly #short: SlotPool
  readonly #lasting: SlotPool

  constructor(descriptorLimit: number) {
    this.#short = new SlotPool(Math.min(Math.ceil(descriptorLimit / 16), 1024))
    this.#lasting = new SlotPool(Math.min(Math.ceil(descriptorLimit / 8), 8192))
  }

  async start(command: LocalCommand, abort?: AbortSignal): Promise<LocalProcess> {
    const slot = await this.#takeSlot(command, abort)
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
      child.once('exit', slot.release)
      return adopt(
        child,
        new ProcessTree(child.pid, mark, this.#watchdog),
        slot,
        command.outlivesSignal ? undefined : abort,
      )
    } catch (error) {
      slot.release()
      throw error
    }
  }

  async #takeSlot({ lasting, owner, waitMs }: LocalCommand, abort?: AbortSignal): Promise<Slot> {
    if (!lasting) return this.#short.take(owner, abort)
    // Waiting for one of these to end could take for ever.
    const message = `Too many long-running programs are running already. ${ADVICE}`
    if (waitMs)
      return withDeadline({ ms: waitMs, message, signals: [abort] }, (limit) => this.#lasting.take(owner, limit))
    const slot = this.#lasting.tryTake(owner)
    if (!slot) throw systemError('EMFILE', message)
    return slot
  }
}

function adopt(child: ChildProcess, tree: ProcessTree, slot: Slot, abort?: AbortSignal): LocalProcess {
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
    slot,
    trackGroup: (pid) => tree.branch(pid),
    keepAlive(keep) {
      for (const handle of [child, stdin, stdout, stderr]) setKeepAlive(handle, keep)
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
