import { AgentKernelError } from '../api/errors.js'
import type { Host } from '../api/host.js'
import type { RewindFilesResult } from '../api/query.js'
import type { Journal } from '../ports/journal.js'
import { backupsFolder } from '../stores/layout.js'
import type { Entry } from '../transcript/entries.js'
import { errorMessage } from '../util/text.js'
import { type BackupRef, Backups, LARGEST_FILE } from './backups.js'

const VERSION = 1
const MARK = 'agent-kernel-checkpoint'
const BACKUP = 'agent-kernel-backup'
export const CHECKPOINT_TYPES: readonly string[] = [MARK, BACKUP]

const DIFF_TIMEOUT_MS = 50

/** What a file was before its first change after a user message. */
type FileSnapshot = ({ state: 'file' } & BackupRef) | { state: 'absent' } | { state: 'unknown' }

interface Checkpoint {
  messageId: string
  files: Map<string, FileSnapshot | Promise<FileSnapshot>>
}

export interface CheckpointsOptions {
  /** Where the files are. */
  host: Host
  /** Where `configDir` is. */
  local: Host
  configDir: string
  sessionId: string
  journal: Journal
  /** The session's past. */
  entries: readonly Entry[]
  /** Backups go under `configDir`. Otherwise they go into the transcript, and so wherever that goes. */
  onDisk: boolean
}

/** Remembers files as they were at each user message, and puts them back. */
export class Checkpoints {
  readonly #host: Host
  readonly #journal: Journal
  readonly #sessionId: string
  readonly #backups: Backups
  /** By message id, oldest first. */
  readonly #checkpoints = new Map<unknown, Checkpoint>()
  #current: Checkpoint | undefined

  constructor({ host, local, configDir, sessionId, journal, entries, onDisk }: CheckpointsOptions) {
    this.#host = host
    this.#journal = journal
    this.#sessionId = sessionId
    this.#backups = new Backups(local, backupsFolder(configDir, sessionId), onDisk)
    for (const entry of entries) if (entry.version === VERSION) this.#replay(entry)
  }

  /** A user message begins. */
  mark(userMessageId: string): void {
    if (this.#begin(userMessageId)) this.#record({ type: MARK, messageId: userMessageId })
  }

  /** Call before a file is changed. A backup that fails does not stop the change; a rewind reports it. */
  async save(realPath: string): Promise<void> {
    if (!this.#current) return
    const { messageId, files } = this.#current
    if (!files.has(realPath)) files.set(realPath, this.#backUp(realPath, messageId))
    await files.get(realPath)
    await this.#journal.saved()
  }

  async rewind(userMessageId: string, dryRun: boolean): Promise<RewindFilesResult> {
    if (!this.#checkpoints.has(userMessageId)) {
      const error = `No file checkpoint was found for the message ${userMessageId}. Give the uuid of a user message that was sent with enableFileCheckpointing on.`
      if (dryRun) return { canRewind: false, error }
      throw new AgentKernelError('invalid_argument', error)
    }
    const result = { canRewind: true, filesChanged: [] as string[], insertions: 0, deletions: 0 }
    const skipped = { skippedLinks: 0, skippedForFailedBackup: 0 }
    const failures: string[] = []
    for (const [path, before] of this.#filesSince(userMessageId)) {
      try {
        const change = await this.#compareWithBackup(path, await before)
        if (typeof change === 'string') skipped[change]++
        if (typeof change !== 'object') continue
        if (!dryRun) await this.#restore(path, change.past)
        const { insertions, deletions } = await countLines(change)
        result.filesChanged.push(path)
        result.insertions += insertions
        result.deletions += deletions
      } catch (error) {
        failures.push(`${path}: ${errorMessage(error)}`)
      }
    }
    if (failures.length === 0) return { ...result, ...skipped }
    const error = `Some files cannot be rewound. ${failures.join('; ')}`
    if (dryRun) return { ...result, ...skipped, canRewind: false, error }
    throw new AgentKernelError('host_failed', error)
  }

  #begin(messageId: string): boolean {
    if (this.#checkpoints.has(messageId)) return false
    this.#current = { messageId, files: new Map() }
    this.#checkpoints.set(messageId, this.#current)
    return true
  }

  #replay({ type, messageId, path, ...fields }: Entry): void {
    if (type === MARK && typeof messageId === 'string') this.#begin(messageId)
    if (type !== BACKUP || typeof path !== 'string') return
    const before = fields as FileSnapshot
    if (before.state === 'file') this.#backups.remember(before)
    this.#checkpoints.get(messageId)?.files.set(path, before)
  }

  #record(entry: Entry): void {
    this.#journal.append({ ...entry, version: VERSION, sessionId: this.#sessionId })
  }

  async #backUp(path: string, messageId: string): Promise<FileSnapshot> {
    let before: FileSnapshot
    try {
      const bytes = await this.#read(path)
      before = bytes ? { state: 'file', ...(await this.#backups.put(bytes)) } : { state: 'absent' }
    } catch {
      before = { state: 'unknown' }
    }
    this.#record({ type: BACKUP, messageId, path, ...before })
    return before
  }

  /** A file's earliest backup from that message on shows it as it was then. */
  #filesSince(messageId: string): Checkpoint['files'] {
    const checkpoints = [...this.#checkpoints.values()]
    const since: Checkpoint['files'] = new Map()
    for (const { files } of checkpoints.slice(checkpoints.findIndex((each) => each.messageId === messageId))) {
      for (const [path, before] of files) if (!since.has(path)) since.set(path, before)
    }
    return since
  }

  async #compareWithBackup(
    path: string,
    before: FileSnapshot,
  ): Promise<RewindChange | 'skippedLinks' | 'skippedForFailedBackup' | undefined> {
    // Whatever a link or a folder now in the file's place leads to, it is not what was backed up.
    const kind = (await this.#host.stat(path))?.kind ?? 'file'
    if (kind !== 'file' || (await this.#host.realPath(path)) !== path) return 'skippedLinks'
    const past = before.state === 'file' ? await this.#backups.get(before.sha256).catch(() => undefined) : undefined
    if (!past && before.state !== 'absent') return 'skippedForFailedBackup'
    const now = await this.#read(path)
    const isSame = now && past ? Buffer.compare(now, past) === 0 : now === past
    return isSame ? undefined : { now, past }
  }

  async #restore(path: string, bytes: Uint8Array | undefined): Promise<void> {
    // A rewind is a change like any other, which a rewind to a later message has to undo.
    await this.save(path)
    await (bytes ? this.#host.writeFile(path, bytes, { noFollow: true }) : this.#host.remove(path))
  }

  async #read(path: string): Promise<Uint8Array | undefined> {
    const info = await this.#host.stat(path)
    if (info && info.size > LARGEST_FILE) throw new Error(`it is larger than ${LARGEST_FILE / 1024 / 1024} MB`)
    return info && this.#host.readFile(path, { length: info.size, noFollow: true })
  }
}

/** A file's content now and at the checkpoint; `undefined` where there is no file. */
interface RewindChange {
  now: Uint8Array | undefined
  past: Uint8Array | undefined
}

/** The lines that going back adds and removes. Files too far apart to compare quickly count as replaced whole. */
async function countLines(change: RewindChange): Promise<{ insertions: number; deletions: number }> {
  const { diffArrays } = await import('diff')
  const splitLines = (bytes?: Uint8Array): string[] => new TextDecoder().decode(bytes).match(/[^\n]*\n|[^\n]+/g) ?? []
  const [now, past] = [splitLines(change.now), splitLines(change.past)]
  const parts = diffArrays(now, past, { timeout: DIFF_TIMEOUT_MS }) ?? []
  const common = parts.reduce((sum, { added, removed, count }) => (added || removed ? sum : sum + count), 0)
  return { insertions: past.length - common, deletions: now.length - common }
}
