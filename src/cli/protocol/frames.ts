import { isRecord } from '../../util/objects.js'

export type Fields = Record<string, unknown>

/** Twice the largest request of the Messages API. */
const MAX_LINE_MIB = 64
const NEWLINE = 0x0a

/** The JSON object on each line that is not blank. Only `\n` ends a line. */
export async function* framesIn(chunks: AsyncIterable<Buffer>): AsyncGenerator<Fields> {
  let parts: Buffer[] = []
  let size = 0
  let number = 1

  function add(part: Buffer): void {
    size += part.length
    if (size > MAX_LINE_MIB * 2 ** 20) throw new Error(`Line ${number} of stdin is longer than ${MAX_LINE_MIB} MiB.`)
    parts.push(part)
  }
  function* endLine(): Generator<Fields> {
    // Trimming also takes off a byte-order mark.
    const line = Buffer.concat(parts).toString().trim()
    ;[parts, size] = [[], 0]
    if (line) yield frameOf(line, number)
    number++
  }

  for await (const chunk of chunks) {
    let start = 0
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
      add(chunk.subarray(start, end))
      yield* endLine()
      start = end + 1
    }
    add(chunk.subarray(start))
  }
  yield* endLine()
}

function frameOf(line: string, number: number): Fields {
  try {
    const frame: unknown = JSON.parse(line)
    if (isRecord(frame)) return frame
  } catch {
    // The engine's message quotes the line, which may hold secrets.
  }
  throw new Error(`Line ${number} of stdin is not a JSON object.`)
}

/** The same fields under names such as `blocked_path`, in place of `blockedPath`. */
export function snakeCased(fields: object): Fields {
  const nameOf = (name: string): string => name.replace(/(?<=[a-z])[A-Z]/g, '_$&').toLowerCase()
  return Object.fromEntries(Object.entries(fields).map(([name, value]) => [nameOf(name), value]))
}
