import type { StreamEvent } from '../../api/wire.js'
import { isRecord } from '../../util/objects.js'
import { type Service, toProviderError } from '../failures.js'
import { asText } from '../json.js'
import { type EventHandler, parseEvent } from '../sse.js'

export type OnEvent = (event: StreamEvent) => void

/** Passes on the events of a Messages API stream. */
export function messageEvents(service: Service, model: string, onEvent: OnEvent): EventHandler {
  return (data) => {
    const event = parseEvent(data, service)
    // llama.cpp reports an error as an event with no type, or with the error's own.
    if (event.error || asText(event.type).endsWith('error')) throw toProviderError({ body: event }, service, model)
    if (event.type !== 'ping') onEvent(event as unknown as StreamEvent)
    if (event.type === 'message_stop') return 'last'
    return addsContent(event) ? 'content' : 'filler'
  }
}

function addsContent({ type, delta }: Record<string, unknown>): boolean {
  if (type !== 'content_block_delta' || !isRecord(delta)) return type === 'content_block_start'
  return Boolean(delta.text || delta.thinking || delta.partial_json || delta.citation || delta.content)
}
