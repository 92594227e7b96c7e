import { newTreeMark } from './end-trees.js'
import { signal, type Watchdog } from './watchdog.js'

const LINGER_CHECK_MS = 1000
const WATCHDOG_TIMEOUT_MS = 5000

/** A child process and its descendants. It is tracked until all have exited, after which its id may be reused. */
export class ProcessTree {
  readonly mark: string
  readonly gone: Promise<void>
  #resolveGone: (() => void) | undefined
  readonly #pid: number
  readonly #watchdog: Watchdog
  #stage: 'running' | 'exited' | 'closed' | 'gone' = 'running'
  #timer: NodeJS.Timeout | undefined

  constructor(pid: number, mark: string, watchdog: Watchdog) {
    this.mark = mark
    this.gone = new Promise((resolve) => {
      this.#resolveGone = resolve
    })
    this.#pid = pid
    this.#watchdog = watchdog
    watchdog.watch(pid, mark)
  }

  /** A tree for one of its descendants, which can be killed alone and may outlive this one. */
  branch(pid: number): ProcessTree {
    return new ProcessTree(pid, newTreeMark(), this.#watchdog)
  }

  leaderEnded(): void {
    clearTimeout(this.#timer)
    if (this.#stage === 'gone') return
    this.#stage = 'exited'
    this.#timer = setInterval(() => this.#check(), LINGER_CHECK_MS).unref()
  }

  pipesClosed(): void {
    if (this.#stage === 'gone') return
    this.#stage = 'closed'
    // This check is not urgent, so it runs after the command's result has been handled.
    setImmediate(() => this.#check())
  }

  kill(): void {
    this.#check()
    if (this.#stage === 'gone') return
    const wasRunning = this.#stage === 'running'
    this.#letGo()
    this.#watchdog.end(this.#pid)
    // The watchdog has to fork, which it cannot do once a command has used up the system's processes.
    if (wasRunning) this.#timer = setTimeout(() => signal(-this.#pid, 'SIGKILL'), WATCHDOG_TIMEOUT_MS).unref()
  }

  #check(): void {
    if (this.#stage === 'running' || this.#stage === 'gone') return
    const isEmpty = this.#stage === 'closed' && !signal(-this.#pid, 0)
    const isOurs = !isEmpty && !signal(this.#pid, 0)
    if (isOurs) return
    this.#letGo()
    this.#watchdog.forget(this.#pid)
  }

  #letGo(): void {
    this.#stage = 'gone'
    this.#resolveGone?.()
    clearTimeout(this.#timer)
  }
}
