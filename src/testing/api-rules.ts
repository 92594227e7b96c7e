// What the Messages API refuses with a 400.
import { createHash } from 'node:crypto'
import type { Block, Message } from '../api/wire.js'
import { isRecord } from '../util/objects.js'
import { mergeTurns, type RequestBody, toBlocks } from './requests.js'

const MOST_CACHE_MARKS = 4
const NAME = /^[\w-]{1,128}$/
const BINDS_THINKING = /(opus|sonnet)-5-[56]|(fable|mythos)-5-[12]|haiku-5-5/

/** Why the API would refuse this request, if it would. */
export function validateRequest(body: RequestBody): string | undefined {
  if (!body.model) return 'model: field required'
  if (!Number.isInteger(body.max_tokens) || body.max_tokens < 1) return 'max_tokens: must be a whole number above 0'
  if (!body.messages?.length) return 'messages: at least one message is required'
  if (!isWellFormed(body)) return 'the request holds an unpaired UTF-16 surrogate'
  const budget = body.thinking?.budget_tokens
  if (budget !== undefined && (budget < 1024 || budget >= body.max_tokens)) {
    return 'thinking.budget_tokens: must be at least 1024 and less than max_tokens'
  }
  const turns = mergeTurns(body.messages)
  const units = [...(body.tools ?? []), ...toBlocks(body.system), ...turns.flatMap((turn) => turn.content)]
  if (units.filter((unit) => 'cache_control' in unit).length > MOST_CACHE_MARKS) {
    return `more than ${MOST_CACHE_MARKS} blocks have cache_control`
  }
  return toolsFault(body.tools ?? []) ?? contentFault(turns) ?? pairingFault(turns)
}

function isWellFormed(value: unknown): boolean {
  if (typeof value === 'string') return value.isWellFormed()
  return typeof value !== 'object' || value === null || Object.values(value).every(isWellFormed)
}

function toolsFault(tools: NonNullable<RequestBody['tools']>): string | undefined {
  if (new Set(tools.map((tool) => tool.name)).size < tools.length) return 'tools: names must be unique'
  if (tools.length > 0 && tools.every((tool) => tool.defer_loading)) return 'tools: not all may be deferred'
  for (const { name, input_schema: schema } of tools) {
    if (!NAME.test(name)) return `tools: invalid name ${name}`
    if (schema && schema.type !== 'object') return `tools: the input_schema of ${name} must have type object`
    if (schema?.oneOf || schema?.anyOf || schema?.allOf) {
      return `tools: the input_schema of ${name} has oneOf, anyOf or allOf at its top`
    }
  }
  return undefined
}

function contentFault(turns: readonly Message[]): string | undefined {
  for (const [index, { content }] of turns.entries()) {
    const fault = content.length === 0 ? 'content must not be empty' : content.map(blockFault).find(Boolean)
    if (fault) return `messages.${index}: ${fault}`
  }
  return undefined
}

function blockFault(block: Block): string | undefined {
  if (block.type === 'text' && !block.text.trim()) return 'text blocks must not be blank'
  if (block.type === 'thinking' && !block.signature) return 'a thinking block has no signature'
  if (block.type === 'tool_use' && !isRecord(block.input)) return 'the input of a tool_use must be an object'
  if (block.type === 'tool_use' && !NAME.test(block.id)) return `invalid tool_use id ${block.id}`
  return undefined
}

function pairingFault(turns: readonly Message[]): string | undefined {
  const seen = new Set<string>()
  let open: string[] = []
  for (const [index, { role, content }] of turns.entries()) {
    const at = `messages.${index}`
    if (role === 'assistant') {
      open = content.filter((block) => block.type === 'tool_use').map((block) => block.id)
      for (const id of open) {
        if (seen.has(id)) return `${at}: tool_use ids must be unique`
        seen.add(id)
      }
      continue
    }
    const answered = content.filter((block) => block.type === 'tool_result').map((block) => block.tool_use_id)
    if (open.some((id) => !answered.includes(id))) return `${at}: a tool_use has no tool_result right after it`
    if (answered.length !== open.length) return `${at}: a tool_result does not match exactly one tool_use`
    if (content.slice(0, open.length).some((block) => block.type !== 'tool_result')) {
      return `${at}: tool_result blocks must come first`
    }
    open = []
  }
  return open.length > 0 ? 'the last message has a tool_use without a tool_result' : undefined
}

/**
 * The newest models tie each thinking block to the system prompt, tools and messages before it. Here the signature
 * ends in a digest of those, so that any scripted model can check it, as after a resume.
 */
export function signThinking(body: RequestBody, serial: string): string {
  return BINDS_THINKING.test(body.model) ? `${serial}/bound/${hashPrefixes(body).at(-1)}` : serial
}

export function bindingFault(body: RequestBody): string | undefined {
  if (!BINDS_THINKING.test(body.model)) return undefined
  const digests = hashPrefixes(body)
  let position = 0
  for (const [index, { content }] of mergeTurns(body.messages).entries()) {
    // A reply starts with its turn, or further on if it continues a paused one.
    const known = new Set<string>()
    for (const block of content) {
      known.add(digests[position++] as string)
      const bound = block.type === 'thinking' && block.signature.split('/bound/')[1]
      if (bound && !known.has(bound)) {
        return `messages.${index}: Invalid \`signature\` in \`thinking\` block. The block is bound to a different conversation`
      }
    }
  }
  return undefined
}

/** A digest of all that comes before each block, and a last one of the whole request. */
function hashPrefixes({ system, tools = [], messages }: RequestBody): string[] {
  const hash = createHash('sha1')
  const blocks = messages.flatMap(({ role, content }) => toBlocks(content).map((block) => [role, block]))
  const opening = [toBlocks(system), tools.filter((tool) => !tool.defer_loading)]
  return [opening, ...blocks].map((unit) => hash.update(canonical(unit)).copy().digest('hex'))
}

/** Key order and cache marks do not count. */
function canonical(value: unknown): string {
  return JSON.stringify(value, (key, each: unknown) => {
    if (key === 'cache_control') return undefined
    return isRecord(each) ? Object.fromEntries(Object.entries(each).sort(([a], [b]) => (a < b ? -1 : 1))) : each
  })
}
