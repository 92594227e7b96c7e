export type Environment = Readonly<Record<string, string>>

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value)
}

/** Returns `undefined` if the text is not JSON. */
export function tryParseJson(text: string): unknown {
  try {
    return JSON.parse(text)
  } catch {
    return undefined
  }
}

/** Deeper data could overflow the stack of whatever copies or serialises it. */
export const MAX_DEPTH = 100

export function isTooDeep(value: unknown, room = MAX_DEPTH): boolean {
  if (typeof value !== 'object' || value === null) return false
  return room === 0 || Object.values(value).some((each) => isTooDeep(each, room - 1))
}

/** What a value counts for in `measureJson`, besides its text. */
const CHARS_PER_VALUE = 8

/** Roughly the length of a value's JSON. It stops counting soon after `most`, and so also on a cycle. */
export function measureJson(value: unknown, most: number): number {
  const pending = [value]
  let size = 0
  while (pending.length > 0 && size <= most) {
    const next = pending.pop()
    if (typeof next === 'string') size += next.length
    if (typeof next !== 'object' || next === null) continue
    for (const key of Array.isArray(next) ? next.keys() : Object.keys(next)) {
      size += CHARS_PER_VALUE + (typeof key === 'string' ? key.length : 0)
      if (size > most) break
      pending.push((next as Record<string, unknown>)[key])
    }
  }
  return size
}

/** A deep copy of JSON data. Unlike `structuredClone` it shares the strings, which may be whole files. */
export function cloneJson<Data>(data: Data): Data {
  if (typeof data !== 'object' || data === null) return data
  if (Array.isArray(data)) return data.map(cloneJson) as Data
  const copy = { ...data }
  for (const key in copy) if (typeof copy[key] === 'object') copy[key] = cloneJson(copy[key])
  return copy
}

/** A copy of an environment without its unset variables. */
export function toEnvironment(source: Record<string, string | undefined>): Environment {
  const env: Record<string, string> = {}
  for (const name of Object.keys(source)) {
    const value = source[name]
    if (value !== undefined) env[name] = value
  }
  return env
}

/** Reads a number that is not negative, such as a header's. */
export function parseNumber(value: string | undefined): number | undefined {
  const number = value?.trim() ? Number(value) : Number.NaN
  return Number.isFinite(number) && number >= 0 ? number : undefined
}
