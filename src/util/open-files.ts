import { readFile } from 'node:fs/promises'
import { type Slot, SlotPool } from './slot-pool.js'

const USUAL_LIMIT = 1024
/** Assumed where /proc does not give the limit. It is what macOS allows. */
const UNKNOWN_LIMIT = 10_240
/** Past this the ports for connections run out first. */
const LARGEST_USEFUL_LIMIT = 65_536

let limit: Promise<number> | undefined

/** The process's `ulimit -n`. */
export function openFileLimit(): Promise<number> {
  limit ??= readFile('/proc/self/limits', 'utf8').then(
    (limits) => Number(/^Max open files +(\d+)/m.exec(limits)?.[1] ?? UNKNOWN_LIMIT),
    () => UNKNOWN_LIMIT,
  )
  return limit
}

/**
 * Limits its users to a fraction of the process's file descriptors. It assumes the usual limit at first, and reads the
 * real one only when that is not enough.
 */
export class DescriptorShare extends SlotPool {
  readonly #share: number
  #hasAsked = false

  constructor(share: number) {
    super(USUAL_LIMIT * share)
    this.#share = share
  }

  override take(owner?: unknown, signal?: AbortSignal): Promise<Slot> {
    const taken = super.take(owner, signal)
    if ((this.isContended || this.isFull) && !this.#hasAsked) void this.#grow()
    return taken
  }

  async #grow(): Promise<void> {
    this.#hasAsked = true
    const usable = Math.min(Math.max(await openFileLimit(), USUAL_LIMIT), LARGEST_USEFUL_LIMIT)
    this.resize(Math.floor(usable * this.#share))
  }
}
