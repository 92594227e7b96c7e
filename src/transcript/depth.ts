// JSON can be parsed at any depth, but not copied or serialised again. So what is read back is cut to a depth that can.
import { isTooDeep } from '../util/objects.js'
import { mapInSlices } from '../util/time-slice.js'
import type { Entry } from './entries.js'

/** Well above the deepest input that a tool takes, with the entry around it. */
const MAX_ENTRY_DEPTH = 256

export function limitDepth(entry: Entry): Entry {
  return isTooDeep(entry, MAX_ENTRY_DEPTH) ? (truncate(entry, MAX_ENTRY_DEPTH) as Entry) : entry
}

export function limitDepths(entries: readonly Entry[] | null | undefined): Promise<Entry[]> {
  return mapInSlices(entries ?? [], limitDepth)
}

function truncate(value: unknown, room: number): unknown {
  if (typeof value !== 'object' || value === null) return value
  if (room === 0) return null
  if (Array.isArray(value)) return value.map((item) => truncate(item, room - 1))
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, truncate(item, room - 1)]))
}
