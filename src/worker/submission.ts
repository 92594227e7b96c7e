// Checks what a client is given, before any of it is stored or names a key.
import { createHash, randomUUID } from 'node:crypto'
import { isEmptyPrompt, promptText } from '../agent/user-message.js'
import { AgentKernelError } from '../api/errors.js'
import type { SDKUserMessage } from '../api/index.js'
import { isSessionId } from '../stores/layout.js'
import { isRecord } from '../util/objects.js'
import { errorMessage } from '../util/text.js'
import type { QueuedPrompt } from './formats.js'
import type { CallAnswer, Submission, Ticket } from './types.js'

/** The most that the Messages API takes in one request. */
const MAX_BYTES = 32 * 1024 * 1024
const MAX_OWNER_CHARS = 256

export function refuse(message: string): never {
  throw new AgentKernelError('invalid_argument', message)
}

export function checkedId(name: string, id: unknown): string {
  return isSessionId(id) ? id.toLowerCase() : refuse(`${name} must be a UUID, but is ${JSON.stringify(id)}.`)
}

export function checkedTicket(ticket: Ticket): Ticket {
  return { sessionId: checkedId('sessionId', ticket?.sessionId), promptId: checkedId('promptId', ticket?.promptId) }
}

export function checkedOwner(owner: unknown): string | undefined {
  if (owner === undefined) return undefined
  const isPrintable = typeof owner === 'string' && /^\P{C}+$/u.test(owner) && owner.length <= MAX_OWNER_CHARS
  return isPrintable ? owner : refuse(`owner must be 1 to ${MAX_OWNER_CHARS} printable characters.`)
}

export function checkedCursor(after: number): number {
  return Number.isSafeInteger(after) && after >= 0
    ? after
    : refuse(`after must be the cursor of a message, but is ${after}.`)
}

/** With a key both ids follow from it, so that a repeat finds the first submission without a table of keys. */
export function createTicket(queue: string, { sessionId: given, idempotencyKey: key }: Submission): Ticket {
  if (key !== undefined && (typeof key !== 'string' || !key))
    refuse('idempotencyKey must be a string that is not empty.')
  const idWithin = (scope: string): string =>
    key === undefined ? randomUUID() : deriveUuid(JSON.stringify([scope, key]))
  const sessionId = given === undefined ? idWithin(queue) : checkedId('sessionId', given)
  return { sessionId, promptId: idWithin(sessionId) }
}

/** Of version 8, which is for UUIDs that an application makes in its own way. */
function deriveUuid(name: string): string {
  const hex = createHash('sha256').update(name).digest('hex')
  return hex.replace(/^(.{8})(.{4}).(.{3}).(.{3})(.{12}).*/, '$1-$2-8$3-8$4-$5')
}

export function toQueuedPrompt({ agent, prompt, data, joinsTurn }: Submission): QueuedPrompt {
  if (typeof agent !== 'string' || !agent) refuse("agent must be the name of one of the workers' agents.")
  if (typeof prompt !== 'string' && !(Array.isArray(prompt) && prompt.every(isRecord))) {
    refuse('prompt must be a string, or an array of content blocks.')
  }
  const message: SDKUserMessage = { type: 'user', message: { role: 'user', content: prompt }, parent_tool_use_id: null }
  if (isEmptyPrompt(message)) refuse('The prompt is empty.')
  if (/^\s*\/clear(\s|$)/.test(promptText(message)))
    refuse('In place of /clear, submit the next prompt with no sessionId.')
  return asStored('The submission', { type: 'prompt', agent, prompt, data, joinsTurn: joinsTurn ? true : undefined })
}

export function checkedAnswer(answer: CallAnswer): CallAnswer {
  if (answer?.behavior === 'allow' || answer?.behavior === 'deny') return asStored('The answer', answer)
  if (answer?.behavior === 'result' && isContent(answer.content)) return asStored('The answer', answer)
  const forms = "{ behavior: 'allow' }, { behavior: 'deny', message } or { behavior: 'result', content }"
  return refuse(`The answer must be ${forms}.`)
}

function isContent(content: unknown): boolean {
  const isBlock = (block: unknown): boolean =>
    isRecord(block) && (block.type !== 'text' || typeof block.text === 'string')
  return typeof content === 'string' || (Array.isArray(content) && content.every(isBlock))
}

export function asStored<Value>(what: string, value: Value): Value {
  let json: string
  try {
    json = JSON.stringify(value)
  } catch (error) {
    return refuse(`${what} cannot be stored as JSON: ${errorMessage(error)}`)
  }
  return Buffer.byteLength(json) > MAX_BYTES
    ? refuse(`${what} is larger than ${MAX_BYTES / 2 ** 20} MB.`)
    : JSON.parse(json)
}
