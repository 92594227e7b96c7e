import { LineSplitter } from './line-splitter.js'
import { isRecord } from './objects.js'

export type Fields = Record<string, unknown>

/** Twice the largest request of the Messages API. */
const MAX_LINE_MIB = 64

interface ReadOptions {
  /** For errors. */
  source?: string
  /** Gets each line that is not a JSON object, which is otherwise an error. */
  skip?(line: string): void
}

/** The JSON object on each line that is not blank. Only `\n` ends a line. */
export async function* readFrames(
  chunks: AsyncIterable<Buffer | string>,
  { source = 'stdin', skip }: ReadOptions = {},
): AsyncGenerator<Fields> {
  const splitter = new LineSplitter()
  let number = 1

  function checkLength(bytes: number): void {
    if (bytes > MAX_LINE_MIB * 2 ** 20)
      throw new Error(`Line ${number} of ${source} is longer than ${MAX_LINE_MIB} MiB.`)
  }

  function* parseLines(lines: string[]): Generator<Fields> {
    for (const line of lines) {
      checkLength(Buffer.byteLength(line))
      // Trimming also takes off a byte-order mark.
      const text = line.trim()
      const frame = text && parseFrame(text)
      if (frame) yield frame
      else if (text && skip) skip(text)
      else if (text) throw new Error(`Line ${number} of ${source} is not a JSON object.`)
      number++
    }
  }

  for await (const chunk of chunks) {
    yield* parseLines(splitter.push(typeof chunk === 'string' ? Buffer.from(chunk) : chunk))
    checkLength(splitter.pendingBytes)
  }
  yield* parseLines([splitter.flush()])
}

function parseFrame(line: string): Fields | undefined {
  try {
    const frame: unknown = JSON.parse(line)
    if (isRecord(frame)) return frame
  } catch {
    // The engine's message quotes the line, which may hold secrets.
  }
  return undefined
}

/** The same fields under names such as `blocked_path`, in place of `blockedPath`. */
export function snakeCased(fields: object): Fields {
  const toSnakeCase = (name: string): string => name.replace(/(?<=[a-z])[A-Z]/g, '_$&').toLowerCase()
  return Object.fromEntries(Object.entries(fields).map(([name, value]) => [toSnakeCase(name), value]))
}

export function camelCased(fields: object): Fields {
  const toCamelCase = (name: string): string => name.replace(/_([a-z])/g, (_, letter: string) => letter.toUpperCase())
  return Object.fromEntries(Object.entries(fields).map(([name, value]) => [toCamelCase(name), value]))
}
