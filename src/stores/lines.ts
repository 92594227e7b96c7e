import type { SessionStoreEntry } from '../api/sessions.js'
import { LineSplitter } from '../util/line-splitter.js'
import { isRecord, tryParseJson } from '../util/objects.js'

/** `undefined` for a line that is blank, torn or no entry. */
export function parseLine(line: string): SessionStoreEntry | undefined {
  // Trimming also takes off the byte-order mark that an editor may have added.
  const value = tryParseJson(line.trimStart())
  return isRecord(value) && typeof value.type === 'string' ? (value as SessionStoreEntry) : undefined
}

/** The entries of a JSONL stream, chunk by chunk, so that other work gets its turn between them. */
export async function* entryBatches(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<SessionStoreEntry[]> {
  const splitter = new LineSplitter()
  for await (const chunk of chunks) yield parseLines(splitter.push(chunk))
  yield parseLines([splitter.flush()])
}

export function parseLines(lines: string[]): SessionStoreEntry[] {
  return lines.flatMap((line) => (line && parseLine(line)) || [])
}

/** Drops each entry whose `uuid` came before, and adds the others' to `seen`. */
export function withoutRepeats(entries: readonly SessionStoreEntry[], seen = new Set<string>()): SessionStoreEntry[] {
  return entries.filter(({ uuid }) => {
    if (typeof uuid !== 'string') return true
    const isNew = !seen.has(uuid)
    seen.add(uuid)
    return isNew
  })
}
