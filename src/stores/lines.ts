import type { SessionStoreEntry } from '../api/sessions.js'
import { NEWLINE } from '../util/descriptors.js'
import { LineSplitter } from '../util/line-splitter.js'
import { isRecord, tryParseJson } from '../util/objects.js'
import { mapInSlices } from '../util/time-slice.js'

/** `undefined` for a line that is blank, torn or no entry. */
export function parseLine(line: string): SessionStoreEntry | undefined {
  // Trimming also takes off the byte-order mark that an editor may have added.
  const text = line.trimStart()
  const value = text.startsWith('{') && tryParseJson(text)
  return isRecord(value) && typeof value.type === 'string' ? (value as SessionStoreEntry) : undefined
}

/** The entries of a JSONL stream, chunk by chunk, so that other work gets its turn between them. */
export async function* entryBatches(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<SessionStoreEntry[]> {
  const splitter = new LineSplitter()
  for await (const chunk of chunks) yield await parseLines(splitter.push(chunk))
  yield await parseLines([splitter.flush()])
}

export async function parseLines(lines: string[]): Promise<SessionStoreEntry[]> {
  return (await mapInSlices(lines, parseLine)).filter((entry) => entry !== undefined)
}

export function* findLines(bytes: Buffer): Generator<[start: number, end: number]> {
  for (let start = 0, end = 0; start < bytes.length; start = end) {
    end = bytes.indexOf(NEWLINE, start) + 1 || bytes.length
    yield [start, end]
  }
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
