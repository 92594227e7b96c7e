import { LineSplitter } from '../../util/line-splitter.js'
import { isRecord } from '../../util/objects.js'

export type Fields = Record<string, unknown>

/** Twice the largest request of the Messages API. */
const MAX_LINE_MIB = 64

/** The JSON object on each line that is not blank. Only `\n` ends a line. */
export async function* readFrames(chunks: AsyncIterable<Buffer>): AsyncGenerator<Fields> {
  const splitter = new LineSplitter()
  let number = 1

  function checkLength(bytes: number): void {
    if (bytes > MAX_LINE_MIB * 2 ** 20) throw new Error(`Line ${number} of stdin is longer than ${MAX_LINE_MIB} MiB.`)
  }

  function* parseLines(lines: string[]): Generator<Fields> {
    for (const line of lines) {
      checkLength(Buffer.byteLength(line))
      // Trimming also takes off a byte-order mark.
      const text = line.trim()
      if (text) yield parseFrame(text, number)
      number++
    }
  }

  for await (const chunk of chunks) {
    yield* parseLines(splitter.push(chunk))
    checkLength(splitter.pendingBytes)
  }
  yield* parseLines([splitter.flush()])
}

function parseFrame(line: string, number: number): Fields {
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
  const toSnakeCase = (name: string): string => name.replace(/(?<=[a-z])[A-Z]/g, '_$&').toLowerCase()
  return Object.fromEntries(Object.entries(fields).map(([name, value]) => [toSnakeCase(name), value]))
}
