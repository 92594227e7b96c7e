import type { SessionStoreEntry } from '../api/sessions.js'
import { NEWLINE } from '../util/descriptors.js'
import { isRecord } from '../util/objects.js'

/** `undefined` for a line that is blank, torn or no entry. */
export function parseLine(line: string): SessionStoreEntry | undefined {
  try {
    // Trimming also takes off the byte-order mark that an editor may have added.
    const value: unknown = JSON.parse(line.trimStart())
    return isRecord(value) && typeof value.type === 'string' ? (value as SessionStoreEntry) : undefined
  } catch {
    return undefined
  }
}

/** Cuts a stream into lines as its chunks arrive. */
class LineSplitter {
  #unfinished: Buffer[] = []

  push(bytes: Uint8Array): string[] {
    const chunk = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length)
    const lines: string[] = []
    let start = 0
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
      this.#unfinished.push(chunk.subarray(start, end))
      lines.push(this.end())
      start = end + 1
    }
    if (start < chunk.length) this.#unfinished.push(chunk.subarray(start))
    return lines
  }

  /** What came after the last line break. */
  end(): string {
    const parts = this.#unfinished
    this.#unfinished = []
    return String(parts.length === 1 ? parts[0] : Buffer.concat(parts))
  }
}

/** The entries of a JSONL stream, chunk by chunk, so that other work gets its turn between them. */
export async function* entryBatches(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<SessionStoreEntry[]> {
  const splitter = new LineSplitter()
  for await (const chunk of chunks) yield parseLines(splitter.push(chunk))
  yield parseLines([splitter.end()])
}

export function parseLines(lines: string[]): SessionStoreEntry[] {
  return lines.flatMap((line) => (line && parseLine(line)) || [])
}

/** Drops each entry whose `uuid` came before, and adds the others' to `seen`. */
export function withoutRepeats(entries: readonly SessionStoreEntry[], seen = new Set<string>()): SessionStoreEntry[] {
  return entries.filter(({ uuid }) => typeof uuid !== 'string' || (!seen.has(uuid) && seen.add(uuid)))
}
