// What an outside server may send. Past a limit its connection is dropped, with the limit as the reason.
import type { JSONRPCMessage, Transport } from '@modelcontextprotocol/client'
import { findJsonExcess } from '../util/json-scanner.js'
import { isRecord, tryParseJson } from '../util/objects.js'

export const MAX_MESSAGE_MIB = 16
export const MAX_MESSAGE_BYTES = MAX_MESSAGE_MIB * 2 ** 20
export const MAX_MESSAGE_VALUES = 300_000
/** The client library validates these values one by one, which is far slower than parsing them. */
const MAX_VALIDATED_VALUES = 20_000
const UNVALIDATED = new Set(['structuredContent', 'tools', 'prompts', 'resources'])
const MAX_OPEN_REQUESTS = 100

export class LimitExceeded extends Error {
  override name = 'LimitExceeded'

  constructor(what: string) {
    super(`The server sent ${what}, and was disconnected.`)
  }
}

export function checkMessageSize(bytes: number): void {
  if (bytes > MAX_MESSAGE_BYTES) throw new LimitExceeded(`a message of more than ${MAX_MESSAGE_MIB} MiB`)
}

/** Returns `undefined` if the text is not JSON. */
export function parseMessage(text: string): unknown {
  const excess = findJsonExcess(text, MAX_MESSAGE_VALUES)
  if (excess) throw new LimitExceeded(`a message with ${excess}`)
  const message = tryParseJson(text)
  if (text.length > MAX_VALIDATED_VALUES && countValidatedValues(message) > MAX_VALIDATED_VALUES) {
    throw new LimitExceeded(`a message with more than ${MAX_VALIDATED_VALUES} JSON values outside structuredContent`)
  }
  return message
}

function countValidatedValues(value: unknown, depth = 0): number {
  if (typeof value !== 'object' || value === null) return 0
  const keys = Object.keys(value)
  if (keys.length > MAX_VALIDATED_VALUES) return keys.length
  const isCounted = (key: string): boolean => depth !== 1 || !UNVALIDATED.has(key)
  return keys
    .filter(isCounted)
    .reduce((sum, key) => sum + 1 + countValidatedValues((value as Record<string, unknown>)[key], depth + 1), 0)
}

/** Watches the server's own requests, such as pings, each of which holds memory or a socket until its answer is out. */
export function limitOpenRequests(transport: Transport, onExcess: (error: LimitExceeded) => void): void {
  const open: { id: unknown; size: number }[] = []
  const settle = (id: unknown): void => {
    const index = open.findIndex((request) => request.id === id)
    if (index >= 0) open.splice(index, 1)
  }
  const send = transport.send.bind(transport)
  transport.send = (message, options) =>
    'method' in message ? send(message, options) : send(message, options).finally(() => settle(message.id))
  // The client keeps this listener, and calls it before its own.
  transport.onmessage = (message: JSONRPCMessage) => {
    if (!('method' in message)) return
    if (message.method === 'notifications/cancelled' && isRecord(message.params)) settle(message.params.requestId)
    if (!('id' in message)) return
    open.push({ id: message.id, size: JSON.stringify(message).length })
    if (open.length > MAX_OPEN_REQUESTS || open.reduce((sum, { size }) => sum + size, 0) > MAX_MESSAGE_BYTES) {
      onExcess(new LimitExceeded(`more than ${MAX_OPEN_REQUESTS} requests at once, or ${MAX_MESSAGE_MIB} MiB of them`))
    }
  }
}
