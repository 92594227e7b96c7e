import type { Journal } from '../ports/journal.js'
import { mapInSlices } from '../util/time-slice.js'
import { createUuid } from '../util/uuid.js'
import type { BoundaryEntry, Entry, Mark, TreeEntry, UserEntry } from './entries.js'
import { History, isBarrier } from './history.js'
import { advancesTurn, type TurnEnd, type TurnProgress } from './progress.js'

type UnlinkedEntry<Each> = Each extends TreeEntry ? Omit<Each, 'uuid' | 'parentUuid'> & { uuid?: string } : never

/** What every entry of one transcript carries. */
export interface EntryMetadata {
  sessionId: string
  cwd: string
  agentId?: string
}

/** A point that `rewind` can return to. */
export interface Position {
  length: number
  leaf: string | null
}

/** One agent's live branch. All that the model is sent is computed from it, and it is written as it grows. */
export class Transcript {
  readonly journal: Journal
  /** How far the last turn is known to have come. The next message outdates it. */
  progress: TurnProgress | undefined
  readonly #metadata: EntryMetadata
  #chain: TreeEntry[] = []
  #leaf: string | null = null
  #history: History | undefined
  #folded = 0

  constructor(journal: Journal, stamp: EntryMetadata) {
    this.journal = journal
    this.#metadata = stamp
  }

  /** Goes on from a chain that was read back. */
  async restore(chain: readonly TreeEntry[], progress: TurnProgress | undefined): Promise<void> {
    this.#chain = await mapInSlices(chain, withoutOutput)
    this.#leaf = findAppendPoint(chain)
    this.progress = progress
    await this.loadHistory()
  }

  /** Computes in slices what `history` would otherwise compute all at once. */
  async loadHistory(): Promise<void> {
    if (this.#history) return
    this.#history = await History.load(this.#chain)
    this.#folded = this.#chain.length
  }

  get sessionId(): string {
    return this.#metadata.sessionId
  }

  get chain(): readonly TreeEntry[] {
    return this.#chain
  }

  get position(): Position {
    return { length: this.#chain.length, leaf: this.#leaf }
  }

  /** Brought up to date on demand, so that a reply which is rewound never enters it. */
  get history(): History {
    if (!this.#history) {
      this.#history = History.from(this.#chain)
      this.#folded = this.#chain.length
    }
    while (this.#folded < this.#chain.length) this.#history.add(this.#chain[this.#folded++] as TreeEntry)
    return this.#history
  }

  /** Returns the entry's uuid. */
  add(draft: UnlinkedEntry<TreeEntry>): string {
    const { sessionId, cwd, agentId } = this.#metadata
    const entry = {
      parentUuid: this.#leaf,
      isSidechain: agentId !== undefined,
      agentId,
      ...draft,
      uuid: draft.uuid ?? createUuid(),
      timestamp: new Date().toISOString(),
      sessionId,
      cwd,
    } as TreeEntry
    this.journal.append(entry as Entry)
    this.#chain.push(withoutOutput(entry))
    this.#leaf = entry.uuid
    if (advancesTurn(entry)) this.progress = undefined
    if (isBarrier(entry)) this.#history = undefined
    return entry.uuid
  }

  mark(attachment: Mark): void {
    this.add({ type: 'attachment', attachment })
  }

  /** Records the end of the live branch and, with `turnEnd`, that its turn is over. */
  recordLeaf(turnEnd: TurnEnd | undefined, lastPrompt?: string): void {
    if (!this.#leaf) return
    this.journal.append({ type: 'last-prompt', sessionId: this.sessionId, leafUuid: this.#leaf, lastPrompt, turnEnd })
    if (turnEnd) this.progress = { ...turnEnd, kind: 'ended' }
  }

  /** Abandons what came after. It stays in the file, on a branch that nothing continues. */
  rewind({ length, leaf }: Position): void {
    this.#chain.length = length
    this.#leaf = leaf
    if (this.#folded > length) this.#history = undefined
  }

  /** Starts a new root, holding a summary and then the `kept` entries. Earlier entries are dropped from memory. */
  restart(
    summary: Pick<UserEntry, 'message' | 'topics'>,
    kept: readonly TreeEntry[],
    metadata: BoundaryEntry['compactMetadata'],
  ): { boundary: string; summary: string } {
    const anchorUuid = createUuid()
    const preservedMessages = kept.length > 0 ? { uuids: kept.map((entry) => entry.uuid), anchorUuid } : undefined
    const logicalParentUuid = this.#leaf
    this.rewind({ length: 0, leaf: null })
    this.#history = undefined

    const compactMetadata = { ...metadata, preservedMessages }
    const boundary = this.add({ type: 'system', subtype: 'compact_boundary', logicalParentUuid, compactMetadata })
    this.add({ type: 'user', uuid: anchorUuid, ...summary, isCompactSummary: true })
    this.#chain = this.#chain.concat(kept)
    return { boundary, summary: anchorUuid }
  }
}

/** A tool's structured output can hold whole files, and the model never sees it. */
function withoutOutput(entry: TreeEntry): TreeEntry {
  return entry.type === 'user' && entry.toolUseResult !== undefined ? { ...entry, toolUseResult: undefined } : entry
}

/**
 * The parent for the next entry. Entries that a compaction kept still link to the old root, so an entry that follows
 * them links to the summary.
 */
function findAppendPoint(chain: readonly TreeEntry[]): string | null {
  const first = chain[0]
  const last = chain.at(-1)
  if (first?.type !== 'system' || !last) return last?.uuid ?? null
  const { preservedMessages: listed, preservedSegment: segment } = first.compactMetadata ?? {}
  if (Array.isArray(listed?.uuids) && listed.uuids.includes(last.uuid)) return listed.anchorUuid
  return segment?.tailUuid === last.uuid ? segment.anchorUuid : last.uuid
}
