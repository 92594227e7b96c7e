// The job queue of a database that only one process can open. It is in memory: the first sweep finds what a crash left.
import type { Consumer, ConsumerOptions, JobQueue } from '../database.js'
import type { WakeJob } from '../formats.js'

const RETRY_MS = 1000

interface LocalWorker {
  processor(job: WakeJob): Promise<void>
  room: number
}

export class LocalJobs implements JobQueue {
  readonly #waiting = new Set<string>()
  /** The sessions whose job runs, and whether another is to follow it. */
  readonly #active = new Map<string, boolean>()
  readonly #workers = new Set<LocalWorker>()

  async wake(sessionIds: string[]): Promise<void> {
    for (const sessionId of sessionIds) {
      if (this.#active.has(sessionId)) this.#active.set(sessionId, true)
      else this.#waiting.add(sessionId)
    }
    this.#dispatch()
  }

  async consume(processor: LocalWorker['processor'], { concurrency, lockMs }: ConsumerOptions): Promise<Consumer> {
    const worker = { processor, room: concurrency }
    // The processor reports its own errors.
    const sweep = (): Promise<void> => processor({}).catch(() => {})
    const timer = setInterval(sweep, 2 * lockMs)
    const stop = async (): Promise<void> => {
      clearInterval(timer)
      this.#workers.delete(worker)
    }
    this.#workers.add(worker)
    await sweep()
    return { pause: stop, close: stop }
  }

  #dispatch(): void {
    for (const sessionId of this.#waiting) {
      const worker = [...this.#workers].find(({ room }) => room > 0)
      if (!worker) return
      this.#waiting.delete(sessionId)
      void this.#run(worker, sessionId)
    }
  }

  async #run(worker: LocalWorker, sessionId: string): Promise<void> {
    worker.room--
    this.#active.set(sessionId, false)
    await worker.processor({ sessionId }).catch(() => setTimeout(() => this.wake([sessionId]), RETRY_MS).unref())
    worker.room++
    if (this.#active.get(sessionId)) this.#waiting.add(sessionId)
    this.#active.delete(sessionId)
    this.#dispatch()
  }
}
