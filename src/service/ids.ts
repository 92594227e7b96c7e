// An id is a prefix and a UUID of version 7. So ids sort by age, and tell when they were made.
import { v7 } from 'uuid'

export type IdPrefix = 'agent' | 'env' | 'file' | 'key' | 'req' | 'sesn' | 'sesrsc' | 'sevt' | 'sthr'

export function createId(prefix: IdPrefix): string {
  return toId(prefix, v7())
}

export function toId(prefix: IdPrefix, uuid: string): string {
  return `${prefix}_${uuid.replaceAll('-', '')}`
}

export function isId(prefix: IdPrefix, text: string): boolean {
  return text.startsWith(`${prefix}_`) && /^[a-z]+_[\da-f]{32}$/.test(text)
}

export function toUuid(id: string): string {
  return id.slice(-32).replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-')
}

export function creationTime(id: string): string {
  return new Date(Number.parseInt(id.slice(-32, -20), 16)).toISOString()
}

/** Sorts after the ids made before this millisecond, and before all others. */
export function idBoundary(prefix: IdPrefix, time: number): string {
  return `${prefix}_${Math.max(0, time).toString(16).padStart(12, '0')}`
}

/** A call's event is named after the call, so that neither a result nor an answer needs a look-up. */
export function callEventId(toolUseId: string): string {
  return `sevt_c${Buffer.from(toolUseId).toString('base64url')}`
}
