// Asks how far a session's history goes. The questions of many readers share one statement.
import { sleep } from '../util/abort.js'
import type { Database } from './database.js'

const GATHER_MS = 100
const MAX_BATCH = 1000

export class CursorPoll {
  readonly #database: Database
  #open: { sessionIds: string[]; cursors: Promise<(number | null)[]> } | undefined

  constructor(database: Database) {
    this.#database = database
  }

  /** `null` for a session that is not there. */
  async lastCursor(sessionId: string): Promise<number | null> {
    if (!this.#open || this.#open.sessionIds.length === MAX_BATCH) {
      const sessionIds: string[] = []
      this.#open = { sessionIds, cursors: this.#readSoon(sessionIds) }
    }
    const index = this.#open.sessionIds.push(sessionId) - 1
    return (await this.#open.cursors)[index] ?? null
  }

  async #readSoon(sessionIds: string[]): Promise<(number | null)[]> {
    await sleep(GATHER_MS)
    if (this.#open?.sessionIds === sessionIds) this.#open = undefined
    return this.#database.readLastCursors(sessionIds)
  }
}
