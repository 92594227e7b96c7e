import type { JSONPath, ParseError } from 'jsonc-parser'
import type { Host } from '../api/host.js'
import { decodeText, isMisencoded } from '../util/encoding.js'
import { JsonScanner } from '../util/json-scanner.js'
import { isRecord } from '../util/objects.js'
import { errorMessage } from '../util/text.js'
import { runInSlice } from '../util/time-slice.js'
import { readBytes } from './reader.js'

/** Each value costs time to check, and much more if it is a fault. */
const MAX_VALUES = 20_000
/** In a longer text a fault is reported without its line and column, which take a slower parser to find. */
const MAX_LOCATED_CHARS = 256 * 1024

export interface JsonFile {
  text: string
  value: Record<string, unknown>
  isMisencoded?: boolean
}

/** The file could not be opened or is over a limit, so nobody knows what it says. */
export class UnreadableFileError extends Error {}

/**
 * Reads a file that holds a JSON object. What it throws starts with the path, and the line and column if known.
 * With `limit`, in bytes, the file may hold any number of values.
 */
export async function readJson(host: Host, path: string, limit?: number): Promise<JsonFile | undefined> {
  const bytes = await readBytes(host, path, limit).catch((cause) => {
    throw new UnreadableFileError(`${path} cannot be read: ${errorMessage(cause)}.`, { cause })
  })
  if (!bytes) return undefined
  const file = await parseJson(await runInSlice(() => decodeText(bytes)), path, limit)
  return { ...file, isMisencoded: isMisencoded(bytes) }
}

/** A blank text counts as an empty object. */
export async function parseJson(text: string, name: string, maxValues = MAX_VALUES): Promise<JsonFile> {
  if (text.length > maxValues && (await runInSlice(() => new JsonScanner().scan(text).values)) > maxValues) {
    throw new UnreadableFileError(`${name} cannot be read: it holds more than ${maxValues} values.`)
  }
  let value: unknown
  try {
    value = text.trim() === '' ? {} : await runInSlice(() => JSON.parse(text))
  } catch {
    // The engine's own message quotes the text, which may hold secrets.
    throw new Error(`${name}${await describeSyntaxError(text)}.`)
  }
  if (!isRecord(value)) throw new Error(`${name}:1:1: it must hold one JSON object, in { }.`)
  return { text, value }
}

async function describeSyntaxError(text: string): Promise<string> {
  if (text.length > MAX_LOCATED_CHARS) return ': not valid JSON'
  const { parse, printParseErrorCode } = await import('jsonc-parser')
  const errors: ParseError[] = []
  try {
    await runInSlice(() => parse(text, errors, { disallowComments: true }))
  } catch {
    // Nested too deeply to follow. A fault found before that point still stands.
  }
  const [first] = errors
  if (!first) return ': not valid JSON'
  const before = text.slice(0, first.offset).trimEnd()
  if (before.endsWith(',') && /[}\]]/.test(text.charAt(first.offset))) {
    return `${positionAt(text, before.length - 1)}: JSON allows no comma before a closing bracket`
  }
  const name = printParseErrorCode(first.error)
  const words = name.replace(/\B[A-Z]/g, ' $&').toLowerCase()
  const fault = name === 'InvalidCommentToken' ? 'JSON allows no comments' : `not valid JSON (${words})`
  return `${positionAt(text, first.offset)}: ${fault}`
}

/** `:line:column` of the value at each path. */
export async function locatePaths(text: string, paths: JSONPath[]): Promise<string[]> {
  if (text.length > MAX_LOCATED_CHARS) return paths.map(() => '')
  const { findNodeAtLocation, parseTree } = await import('jsonc-parser')
  try {
    const root = await runInSlice(() => parseTree(text))
    return paths.map((path) => positionAt(text, (root && findNodeAtLocation(root, path))?.offset ?? 0))
  } catch {
    return paths.map(() => '') // Nested too deeply to follow.
  }
}

function positionAt(text: string, offset: number): string {
  const lines = text.slice(0, offset).split(/\r\n?|\n/)
  return `:${lines.length}:${(lines.at(-1) ?? '').length + 1}`
}
