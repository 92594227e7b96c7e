import { ProviderError } from '../../api/errors.js'
import type { ModelRequest } from '../../api/provider.js'
import type { HttpCall } from '../exchange.js'
import { post } from '../http.js'
import { bodySize } from '../json.js'
import type { OnEvent } from '../messages/events.js'
import { EventReader } from '../sse.js'
import { ChatReader } from './chat-reply.js'
import { encodeChat } from './chat-request.js'
import { type Api, chooseApi, chooseEffort, findQuirks, guessQuirks, type Quirks } from './quirks.js'
import { ReplyWriter } from './reply.js'
import { ResponsesReader } from './responses-reply.js'
import { encodeResponses } from './responses-request.js'

export interface OpenAIServer {
  readonly endpoints: Record<Api, Pick<HttpCall, 'url' | 'headers' | 'service' | 'transport'>>
  /** The user's choice, which no refusal changes. */
  readonly api: Api | undefined
  /** The form that last worked, for each model. */
  readonly learned: Map<string, Quirks>
}

const PROTOCOLS = {
  chat: { encode: encodeChat, Reader: ChatReader },
  responses: { encode: encodeResponses, Reader: ResponsesReader },
}

/** Sends a request again for as long as each refusal shows a new quirk. There are few, so the attempts come to an end. */
export async function stream(request: ModelRequest, onEvent: OnEvent, server: OpenAIServer): Promise<void> {
  const { id } = request.model
  const known = server.learned.get(id) ?? guessQuirks(server.endpoints.chat.url, id)
  for (let quirks = known; ; ) {
    const api = server.api ?? chooseApi(quirks)
    const effort = chooseEffort(request, api, quirks)
    try {
      await send(request, onEvent, server, api, quirks)
    } catch (error) {
      const found = error instanceof ProviderError ? findQuirks(error, api, effort) : []
      const revised = new Set([...quirks, ...found])
      // A missing path is no reason to send the same request to it again.
      if (revised.size === quirks.size || (server.api && found.includes('lacksResponses'))) throw error
      quirks = revised
      continue
    }
    if (quirks === known) return
    server.learned.set(id, new Set([...(server.learned.get(id) ?? []), ...quirks]))
    warnOfLostEffort(request, effort)
    return
  }
}

function send(request: ModelRequest, onEvent: OnEvent, server: OpenAIServer, api: Api, quirks: Quirks): Promise<void> {
  const { encode, Reader } = PROTOCOLS[api]
  const endpoint = server.endpoints[api]
  const body = encode(request, quirks)
  const reader = new Reader(new ReplyWriter(request, endpoint.service, onEvent, bodySize(body)))
  const { model, owner, signal } = request
  return post({ ...endpoint, body, model: model.id, owner, signal }, new EventReader(endpoint.service, reader))
}

function warnOfLostEffort({ model, thinking, effort, warn }: ModelRequest, sent: string | undefined): void {
  if (thinking?.type === 'disabled') return
  if (sent === 'none') {
    warn?.(`${model.id} runs without reasoning: with tools, it reasons only on the Responses API, which is not in use.`)
  } else if (effort && sent !== effort) {
    warn?.(
      `${model.id} cannot be given the effort "${effort}" here, so it runs at ${sent ? `"${sent}"` : 'its default'}.`,
    )
  }
}
