import { hash } from 'node:crypto'
import type { FileInfo } from '../../api/host.js'
import type { FileReadState } from '../../ports/tool.js'

const MAX_DIGESTED_BYTES = 2 ** 20

/** `bytes` is the whole content, if it is at hand. */
export function toReadState({ modifiedMs, size }: Omit<FileInfo, 'kind'>, bytes?: Uint8Array): FileReadState {
  return { modifiedMs, size, digest: bytes && size <= MAX_DIGESTED_BYTES ? hashContent(bytes) : undefined }
}

export function hasChanged(seen: FileReadState, info: FileInfo, bytes?: Uint8Array): boolean {
  if (seen.size !== undefined && seen.size !== info.size) return true
  if (seen.digest !== undefined && bytes) return seen.digest !== hashContent(bytes)
  return info.modifiedMs > seen.modifiedMs
}

function hashContent(bytes: Uint8Array): string {
  return hash('sha256', bytes, 'base64')
}
