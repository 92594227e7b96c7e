import type { Message, StreamEvent } from '../../api/wire.js'
import { isRecord } from '../../util/objects.js'
import { callIds } from '../call-ids.js'
import type { Service } from '../failures.js'
import { asCount, asText } from '../json.js'
import { malformed } from '../sse.js'
import type { OnEvent } from './events.js'

type EventFields = Record<string, unknown>

const TEXT_FIELDS = ['text', 'thinking', 'partial_json', 'signature']
const COUNTS = ['input_tokens', 'output_tokens', 'cache_read_input_tokens', 'cache_creation_input_tokens']

/** Repairs the stream events that compatible servers and small models leave incomplete or get wrong. */
export function repairEvents(history: readonly Message[], service: Service, onEvent: OnEvent): OnEvent {
  const assignId = callIds(history)
  let hasCalls = false

  function repairBlock(block: EventFields): void {
    if (block.type === 'text') block.text = asText(block.text)
    else if (block.type === 'thinking') {
      block.thinking = asText(block.thinking)
      block.signature = asText(block.signature)
    } else if (block.type === 'tool_use') {
      block.id = assignId(block.id)
      block.name = asText(block.name) || 'unnamed'
      block.input ??= {}
      hasCalls = true
    } else if (!asText(block.type)) throw malformed(service, 'a block that has no type')
  }

  return (event) => {
    const { message, index = 0, content_block, delta, usage } = event as StreamEvent & EventFields
    if (typeof index !== 'number') throw malformed(service, "a block's index that is not a number")
    if (isRecord(message)) {
      // Entries are grouped into replies by this id, and some servers always send the same one.
      message.id = `msg_${crypto.randomUUID()}`
      message.usage = { input_tokens: 0, output_tokens: 0, ...validCounts(message.usage) }
    }
    if (isRecord(content_block)) repairBlock(content_block)
    if (isRecord(delta)) {
      for (const name of TEXT_FIELDS) if (name in delta) delta[name] = asText(delta[name])
      if (hasCalls && delta.stop_reason === 'end_turn') delta.stop_reason = 'tool_use'
    }
    if (event.type === 'message_delta') Object.assign(event, { usage: validCounts(usage) })
    onEvent(event)
  }
}

function validCounts(usage: unknown): EventFields {
  const given = isRecord(usage) ? Object.entries(usage) : []
  return Object.fromEntries(given.filter(([name, value]) => !COUNTS.includes(name) || asCount(value) !== undefined))
}
