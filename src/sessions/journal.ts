import type { Journal } from '../ports/journal.js'
import type { Entry } from '../transcript/entries.js'
import type { DiskWriter } from './disk-writer.js'
import type { StoreWriter } from './store-writer.js'

export interface JournalTargets {
  disk?: DiskWriter
  store?: StoreWriter
  /** For a session that lives in the store: takes what the store still lacks when the journal closes. */
  rescue?: DiskWriter
}

/** Writes each entry to the disk, a store, both or neither. */
export class SessionJournal implements Journal {
  readonly path: string
  readonly #targets: JournalTargets
  #preface: Entry | undefined
  #closed: Promise<void> | undefined

  /** `preface` is written before the first entry, if there ever is one. */
  constructor(path: string, targets: JournalTargets, preface?: Entry) {
    this.path = path
    this.#targets = targets
    this.#preface = preface
  }

  append(entry: Entry): void {
    const { disk, store } = this.#targets
    if (!disk && !store) return
    const preface = this.#preface
    this.#preface = undefined
    if (preface) this.append(preface)
    const line = serializeEntry(entry)
    disk?.add(entry, line)
    store?.add(line)
    // An entry that comes after `close` needs a flush of its own, which also releases the descriptor.
    if (this.#closed) this.flush().catch(() => {})
  }

  saved(): Promise<void> | undefined {
    const { disk, store } = this.#targets
    return disk ? disk.written() : store?.sent()
  }

  async flush(): Promise<void> {
    await this.#targets.disk?.flush()
    await this.#targets.store?.flush()
  }

  close(): Promise<void> {
    this.#closed ??= this.#close()
    return this.#closed
  }

  async #close(): Promise<void> {
    const { disk, store, rescue } = this.#targets
    await disk?.close()
    await store?.flush()
    if (!rescue) return
    for (const line of store?.unsent ?? []) rescue.add(JSON.parse(line), line)
    await rescue.close()
  }
}

function serializeEntry(entry: Entry): string {
  try {
    return JSON.stringify(entry)
  } catch {
    // A custom tool's data for the program may hold a cycle or a BigInt. What the model was told is in the message.
    return JSON.stringify({ ...entry, toolUseResult: undefined })
  }
}
