import { hash } from 'node:crypto'
import type { FileInfo } from '../../api/host.js'
import type { FileReadState, LineRange } from '../../ports/tool.js'

const MAX_DIGESTED_BYTES = 2 ** 20

export const ALL_LINES: LineRange[] = [{ first: 1, last: Number.POSITIVE_INFINITY }]

/** `bytes` is the whole content, if it is at hand. */
export function toReadState({ modifiedMs, size }: Omit<FileInfo, 'kind'>, bytes?: Uint8Array): FileReadState {
  return { modifiedMs, size, digest: bytes && size <= MAX_DIGESTED_BYTES ? hashContent(bytes) : undefined }
}

export function hasChanged(seen: FileReadState, info: FileInfo, bytes?: Uint8Array): boolean {
  if (seen.size !== undefined && seen.size !== info.size) return true
  if (seen.digest !== undefined && bytes) return seen.digest !== hashContent(bytes)
  return info.modifiedMs > seen.modifiedMs
}

/** What one Read has shown: `count` lines or cells from `first` on, of `total`. */
export interface ShownPart {
  first: number
  count: number
  total: number
}

/** The state after a Read of a part. What earlier ones showed still counts, unless the file has changed. */
export function addShownPart(
  earlier: FileReadState | undefined,
  shown: ShownPart,
  info: FileInfo,
  bytes?: Uint8Array,
): FileReadState {
  const unread = earlier && !hasChanged(earlier, info, bytes) ? earlier.unread : ALL_LINES
  return { unread: subtractShownPart(unread, shown), ...toReadState(info, bytes) }
}

export function subtractShownPart(
  unread: LineRange[] = [],
  { first, count, total }: ShownPart,
): LineRange[] | undefined {
  const left = unread
    .flatMap((range) => [
      { first: range.first, last: Math.min(range.last, first - 1, total) },
      { first: Math.max(range.first, first + count), last: Math.min(range.last, total) },
    ])
    .filter((range) => range.first <= range.last)
  return left.length > 0 ? left : undefined
}

function hashContent(bytes: Uint8Array): string {
  return hash('sha256', bytes, 'base64')
}
