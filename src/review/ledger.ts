// What became of each file. Only an answer to a request that held a part counts that part as reviewed.
import type { Group } from './groups.js'
import type { FileLedger } from './report.js'
import type { Scope } from './scope/index.js'

export class Ledger {
  readonly filesTotal: number
  /** Why groups were not reviewed. */
  readonly failures = new Set<string>()
  readonly #scope: Scope
  readonly #complete = new Set<string>()
  readonly #partsRead = new Map<string, number>()
  readonly #failureByFile = new Map<string, string>()

  constructor(scope: Scope) {
    this.#scope = scope
    this.filesTotal = scope.files.length + scope.unreadable.length
  }

  get filesRead(): number {
    return this.#complete.size
  }

  record({ parts }: Group, failure: string | undefined): void {
    if (failure) this.failures.add(failure)
    for (const { file, count } of parts) {
      const read = (this.#partsRead.get(file.path) ?? 0) + (failure ? 0 : 1)
      this.#partsRead.set(file.path, read)
      if (failure) this.#failureByFile.set(file.path, failure)
      else if (read === count) this.#complete.add(file.path)
    }
  }

  toReport(): FileLedger {
    const { files, unreadable, excluded, denied, skipped } = this.#scope
    const unread = files
      .filter(({ path }) => !this.#complete.has(path))
      .map(({ path }) => ({ file: path, reason: this.#failureByFile.get(path) ?? 'It was not reached.' }))
    unread.push(...unreadable)
    unread.sort((a, b) => (a.file < b.file ? -1 : 1))
    return { total: this.filesTotal, read: this.filesRead, unread, excluded, denied, skipped }
  }
}
