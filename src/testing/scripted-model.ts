import { setImmediate as nextTick } from 'node:timers/promises'
import { ProviderError } from '../api/errors.js'
import type { Provider } from '../api/provider.js'
import { catalog } from '../providers/catalog.js'
import { type Service, toProviderError } from '../providers/failures.js'
import { concatBody } from '../providers/json.js'
import { encodeRequest } from '../providers/messages/request.js'
import { claudeModel } from '../providers/models.js'
import { type ModelServer, serve } from './model-server.js'
import type { ScriptedReply } from './replies.js'
import { collectToolResults, mergeTurns, type ScriptedRequest, type ScriptedToolResult } from './requests.js'
import { OVERLOADED, Script, untilAborted } from './script.js'

/** A stand-in for the model that gives prepared replies, and refuses the requests that the API would. */
export interface ScriptedModel {
  /** Spread these into a query's options. */
  readonly options: { provider: Provider }
  /** Every request so far. */
  readonly requests: ScriptedRequest[]
  /**
   * Adds replies for the requests that match; the newest script that has a reply left answers.
   * Returns the live list of the requests that this script answered.
   */
  script(replies: readonly ScriptedReply[], when?: (request: ScriptedRequest) => boolean): ScriptedRequest[]
  /** The results of the latest calls that were answered, as of the latest request. */
  lastToolResults(): ScriptedToolResult[]
  /** Throws if a reply is unused, a request found no reply, or a request was refused. */
  expectScriptUsedUp(): void
  /** Serves the same model as a Messages API on loopback, for programs in other processes. */
  listen(): Promise<ModelServer>
}

const SERVICE: Service = { title: 'The scripted model', credentialsAdvice: '', secrets: [] }

/** A model for tests that needs no key and no network. It gives one of `replies` to each request, in order. */
export function scriptedModel(replies: readonly ScriptedReply[] = []): ScriptedModel {
  const script = new Script()
  script.add(replies, () => true)
  return {
    options: { provider: createProvider(script) },
    requests: script.requests,
    script: (more, when = () => true) => script.add(more, when),
    lastToolResults() {
      const rounds = mergeTurns(script.requests.at(-1)?.body.messages ?? []).map((turn) => collectToolResults([turn]))
      return rounds.findLast((results) => results.length > 0) ?? []
    },
    expectScriptUsedUp() {
      const complaints = script.complaints()
      if (complaints.length > 0)
        throw new Error(['The scripted model was not used as planned.', ...complaints].join('\n'))
    },
    listen: () => serve(script),
  }
}

function createProvider(script: Script): Provider {
  return {
    name: 'scripted',
    features: { deferredTools: true, toolSearchByDefault: false, webSearch: true },
    ...catalog({}, { isPlain: () => false }),
    async stream(request, onEvent) {
      const { model, signal } = request
      signal.throwIfAborted()
      const traits = claudeModel(model.id)
      const json = concatBody(
        encodeRequest({ ...request, traits }, 'claude', { model: model.id, stream: true }),
      ).toString()
      const answer = await script.answer(json, {}, signal)
      // As over a network, timers and I/O get their turn before each reply.
      await nextTick(undefined, { signal })
      if ('status' in answer) throw toProviderError(answer, SERVICE, model.id)
      for (const event of answer.events) onEvent(event)
      if (answer.ending === 'cut') throw new ProviderError('connection', 'The scripted model cut its stream.')
      if (answer.ending === 'error') throw toProviderError({ body: OVERLOADED }, SERVICE, model.id)
      if (answer.ending === 'stall') await untilAborted(signal)
    },
  }
}
