import type { ChildProcess, spawn } from 'node:child_process'
import type { Writable } from 'node:stream'
import { END_TREES } from './end-trees.js'

const IDLE_MS = 5000
/** A `forget` command waits this long to be sent along with another, because each write wakes the shell. */
const FORGET_MS = 100

const SCRIPT = `${END_TREES}
watched=' '
while read -r order trees; do
  case $order in
    watch) watched="$watched$trees " ;;
    forget) case $watched in *" $trees "*) watched="\${watched%% $trees *} \${watched#* $trees }" ;; esac ;;
    end) end_trees $trees ;;
  esac
done
[ "$watched" = ' ' ] || end_trees $watched`

/**
 * A shell that outlives this process for a moment, to end its children. It learns of our death, by SIGKILL too, from
 * the end of its input. It never keeps the event loop alive, and leaves when there has been nothing to watch for a while.
 */
export class Watchdog {
  readonly #spawn: typeof spawn
  /** The mark of each child's tree, by its process id. */
  readonly #watched = new Map<number, string>()
  readonly #idle = setTimeout(() => this.#dismiss(), IDLE_MS).unref()
  readonly #later = setTimeout(() => this.#send(''), FORGET_MS).unref()
  #orders: Writable | undefined
  #unsent = ''
  #pendingKills: number[] = []

  constructor(spawnChild: typeof spawn) {
    this.#spawn = spawnChild
  }

  /** To be called before a child is started, so that it is never unwatched for long. */
  wake(): void {
    this.#idle.refresh()
    if (this.#orders) return
    const shell = this.#spawn('/bin/sh', ['-c', SCRIPT, 'agent-kernel-watchdog'], {
      cwd: '/',
      env: { PATH: '/usr/bin:/bin:/run/current-system/sw/bin' },
      detached: true,
      stdio: ['pipe', 'ignore', 'ignore'],
    })
    const orders = shell.stdin ?? undefined
    const lost = (): void => {
      if (this.#orders === orders) this.#orders = undefined
    }
    shell.on('error', lost).on('exit', lost).unref()
    this.#orders = orders?.on('error', lost)
    setKeepAlive(orders, false)
    for (const pid of this.#watched.keys()) this.#send(this.#order('watch', [pid]))
  }

  watch(pid: number, mark: string): void {
    this.#watched.set(pid, mark)
    this.#send(this.#order('watch', [pid]))
  }

  forget(pid: number): void {
    if (!this.#watched.has(pid)) return
    this.#unsent += this.#order('forget', [pid])
    this.#later.refresh()
    this.#watched.delete(pid)
    this.#idle.refresh()
  }

  /** Ends a child's whole tree. The group is only frozen here: once dead, it would not show who its descendants are. */
  end(pid: number): void {
    if (!this.#watched.has(pid)) return
    signal(-pid, 'SIGSTOP')
    this.#pendingKills.push(pid)
    if (this.#pendingKills.length === 1) setImmediate(() => this.#killPending())
  }

  /** One look at the process table serves all the children that were ended at once. */
  #killPending(): void {
    const pids = this.#pendingKills
    this.#pendingKills = []
    this.wake()
    this.#send(this.#order('end', pids))
    for (const pid of pids) {
      if (!this.#orders) signal(-pid, 'SIGKILL')
      this.forget(pid)
    }
  }

  #order(verb: 'watch' | 'forget' | 'end', pids: number[]): string {
    return `${verb} ${pids.map((pid) => `${pid} ${this.#watched.get(pid) ?? ''}`).join(' ')}\n`
  }

  #send(order: string): void {
    if (this.#unsent || order) this.#orders?.write(this.#unsent + order)
    this.#unsent = ''
  }

  #dismiss(): void {
    if (this.#watched.size > 0) return
    this.#orders?.end()
    this.#orders = undefined
  }
}

/** False if there is no such process, or for a negative id no such group. */
export function signal(pid: number, name: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(pid, name)
  } catch {
    return false
  }
}

/** Whether a child or a pipe keeps the event loop alive. Under Bun a child's stdin is a plain stream, which never does. */
export function setKeepAlive(handle: object | null | undefined, keep: boolean): void {
  const counted = handle as Partial<Pick<ChildProcess, 'ref' | 'unref'>> | null | undefined
  if (keep) counted?.ref?.()
  else counted?.unref?.()
}
