import { randomUUID, type UUID } from 'node:crypto'

/** For ids made at every event. Node joins a UUID from 20 pieces, which weigh ten times its text until it is copied. */
export function createUuid(): UUID {
  return randomUUID().toLowerCase() as UUID
}
