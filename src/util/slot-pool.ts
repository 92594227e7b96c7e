import { onAbort } from './abort.js'

/** The part of a pool that is kept for owners who hold little. */
const RESERVE = 1 / 4

/** Frees what an idle holder has. The one who needs the room waits for the promise, so it must not take long. */
export type Reclaim = () => unknown

export interface Slot {
  /** Harmless if the slot has been released or reclaimed already. */
  release(): void
  /** Keeps the slot only until somebody needs the room. Then `reclaim` is called, and the slot is gone. */
  setIdle(reclaim: Reclaim): void
  /** Takes an idle slot back into use. Returns false if it is gone. */
  setBusy(owner?: unknown): boolean
}

/**
 * Shares a resource of the process between owners, such as queries or origins. A busy slot is never taken away, so
 * the last quarter goes only to owners who hold little, and a slot that comes free goes to the owner who holds least.
 * Callers that name no owner are served in order of arrival. A holder must not wait for a second slot of the same pool.
 */
export class SlotPool {
  #size: number
  readonly #busy = new Map<Slot, unknown>()
  /** The longest idle first. */
  readonly #idle = new Map<Slot, Reclaim>()
  readonly #held = new Map<unknown, number>()
  readonly #waiting = new Map<unknown, Set<() => void>>()

  constructor(size: number) {
    this.#size = size
  }

  get isContended(): boolean {
    return this.#waiting.size > 0
  }

  get isFull(): boolean {
    return this.#busy.size + this.#idle.size >= this.#size
  }

  get isUnused(): boolean {
    return this.#busy.size + this.#idle.size === 0
  }

  async take(owner?: unknown, signal?: AbortSignal): Promise<Slot> {
    signal?.throwIfAborted()
    return this.tryTake(owner) ?? this.#wait(owner, signal)
  }

  /** Like `take`, but gives nothing where that would wait for a busy slot. */
  tryTake(owner?: unknown): Promise<Slot> | undefined {
    return this.#mayTake(owner) ? this.#grant(owner) : undefined
  }

  async run<Value>(work: () => Promise<Value>, owner?: unknown, signal?: AbortSignal): Promise<Value> {
    const slot = await this.take(owner, signal)
    try {
      return await work()
    } finally {
      slot.release()
    }
  }

  /** Counts something that is left over from a slot's work, such as a kept-alive socket. */
  addIdle(reclaim: Reclaim): Slot {
    const slot = this.#createSlot()
    void this.#makeRoom()
    this.#idle.set(slot, reclaim)
    return slot
  }

  resize(size: number): void {
    this.#size = size
    this.#admitWaiting()
  }

  #countHeld(owner: unknown): number {
    return this.#held.get(owner) ?? 0
  }

  #mayTake(owner: unknown): boolean {
    const free = this.#size - this.#busy.size
    return free > this.#size * RESERVE || this.#countHeld(owner) < free * RESERVE
  }

  #wait(owner: unknown, signal?: AbortSignal): Promise<Slot> {
    const queue = this.#waiting.get(owner) ?? new Set()
    this.#waiting.set(owner, queue)
    return new Promise((resolve, reject) => {
      const leave = (): void => {
        stopListening?.()
        queue.delete(admit)
        if (queue.size === 0) this.#waiting.delete(owner)
      }
      const admit = (): void => {
        leave()
        // Owners who hold equally much take turns.
        if (this.#waiting.delete(owner)) this.#waiting.set(owner, queue)
        resolve(this.#grant(owner))
      }
      const stopListening =
        signal &&
        onAbort(signal, () => {
          leave()
          reject(signal.reason)
        })
      queue.add(admit)
    })
  }

  #admitWaiting(): void {
    while (this.isContended) {
      const owner = this.#findLightestWaiting()
      const [admit] = this.#waiting.get(owner) ?? []
      if (!admit || !this.#mayTake(owner)) return
      admit()
    }
  }

  #findLightestWaiting(): unknown {
    let [lightest] = this.#waiting.keys()
    for (const owner of this.#waiting.keys()) {
      if (this.#countHeld(owner) === 0) return owner
      if (this.#countHeld(owner) < this.#countHeld(lightest)) lightest = owner
    }
    return lightest
  }

  async #grant(owner: unknown): Promise<Slot> {
    const slot = this.#createSlot()
    const room = this.#makeRoom()
    this.#occupy(slot, owner)
    await room
    return slot
  }

  /** Reclaims the slot that has been idle longest, if there is no room for one more. */
  #makeRoom(): Promise<unknown> | undefined {
    if (!this.isFull) return undefined
    const [oldest] = this.#idle
    if (!oldest) return undefined
    const [slot, reclaim] = oldest
    this.#idle.delete(slot)
    // A holder's failure to close is no reason to fail its neighbour.
    return new Promise((resolve) => resolve(reclaim())).catch(() => {})
  }

  #createSlot(): Slot {
    const slot: Slot = {
      release: () => {
        this.#vacate(slot)
        this.#admitWaiting()
      },
      setIdle: (reclaim) => {
        if (this.#vacate(slot)) this.#idle.set(slot, reclaim)
        this.#admitWaiting()
      },
      setBusy: (owner) => {
        if (this.#idle.delete(slot)) this.#occupy(slot, owner)
        return this.#busy.has(slot)
      },
    }
    return slot
  }

  #occupy(slot: Slot, owner: unknown): void {
    this.#busy.set(slot, owner)
    if (owner !== undefined) this.#held.set(owner, this.#countHeld(owner) + 1)
  }

  /** Returns whether the pool had the slot. */
  #vacate(slot: Slot): boolean {
    const owner = this.#busy.get(slot)
    const left = this.#countHeld(owner) - 1
    if (left > 0) this.#held.set(owner, left)
    else this.#held.delete(owner)
    return this.#busy.delete(slot) || this.#idle.delete(slot)
  }
}
