import type { StreamEvent } from '../../api/wire.js'
import { isRecord } from '../../util/objects.js'
import { type Service, toProviderError } from '../failures.js'
import { asText } from '../json.js'
import { type EventHandler, type EventKind, isDoneMark, notAReply, parseEvent } from '../sse.js'

export type OnEvent = (event: StreamEvent) => void

type EventFields = Record<string, unknown>

/** Passes on the events of a Messages API stream. */
export function messageEvents(service: Service, model: string, onEvent: OnEvent): EventHandler {
  const openBlocks = new Set<unknown>()
  let stopReason: unknown

  function pass(event: EventFields): EventKind {
    if (event.type === 'content_block_start') openBlocks.add(event.index)
    if (event.type === 'content_block_stop') openBlocks.delete(event.index)
    if (event.type === 'message_delta' && isRecord(event.delta)) stopReason = event.delta.stop_reason ?? stopReason
    // A stop reason counts only if nothing was added after it.
    if (addsContent(event)) stopReason = undefined
    if (event.type !== 'ping') onEvent(event as unknown as StreamEvent)
    if (event.type === 'message_stop') return 'last'
    return addsContent(event) ? 'content' : 'filler'
  }

  function check(event: EventFields): EventFields {
    // llama.cpp reports an error as an event with no type, or with the error's own.
    if (event.error || asText(event.type).endsWith('error')) throw toProviderError({ body: event }, service, model)
    return event
  }

  /** Some gateways leave out `message_stop`. Only at the output limit may a whole reply have an open block. */
  function end(): EventKind {
    if (stopReason && (openBlocks.size === 0 || stopReason === 'max_tokens')) pass({ type: 'message_stop' })
    return 'last'
  }

  return {
    take: (data) => (isDoneMark(data) ? end() : pass(check(parseEvent(data, service)))),
    takeWhole(body) {
      const { content } = check(body)
      if (!Array.isArray(content) || !content.every(isRecord)) throw notAReply(service, body)
      for (const event of toEvents(body, content)) pass(event)
    },
    end,
  }
}

function addsContent({ type, delta }: EventFields): boolean {
  if (type !== 'content_block_delta' || !isRecord(delta)) return type === 'content_block_start'
  return Boolean(delta.text || delta.thinking || delta.partial_json || delta.citation || delta.content)
}

/** The events that a whole message would have been streamed as. */
function* toEvents(message: EventFields, blocks: EventFields[]): Generator<EventFields> {
  const { stop_reason, stop_sequence, stop_details, ...head } = message
  yield { type: 'message_start', message: { ...head, content: [], stop_reason: null, stop_sequence: null } }
  for (const [index, block] of blocks.entries()) {
    const { emptied, delta } = splitBlock(block)
    yield { type: 'content_block_start', index, content_block: { ...block, ...emptied } }
    if (delta) yield { type: 'content_block_delta', index, delta }
    yield { type: 'content_block_stop', index }
  }
  yield { type: 'message_delta', delta: { stop_reason, stop_sequence, stop_details }, usage: message.usage }
  // Without a stop reason, nothing says that the gateway got all of the reply.
  if (stop_reason) yield { type: 'message_stop' }
}

/** Programs that show partial messages read a block's content from its deltas. */
function splitBlock({ type, text, thinking, input }: EventFields): { emptied?: object; delta?: object } {
  switch (type) {
    case 'text':
      return { emptied: { text: '' }, delta: { type: 'text_delta', text } }
    case 'thinking':
      return { emptied: { thinking: '' }, delta: { type: 'thinking_delta', thinking } }
    case 'tool_use':
      return { emptied: { input: {} }, delta: { type: 'input_json_delta', partial_json: JSON.stringify(input) } }
    default:
      return {}
  }
}
