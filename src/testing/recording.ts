import { mkdir, readFile, writeFile } from 'node:fs/promises'
import { dirname } from 'node:path'
import { BUILTIN_TOOL_NAMES } from '../api/constants.js'
import { AgentKernelError, ProviderError } from '../api/errors.js'
import type { Provider } from '../api/provider.js'
import type { Block, Reply, StreamEvent } from '../api/wire.js'
import { providerFromEnv } from '../providers/from-env.js'
import { parsedIfJson } from '../providers/json.js'
import { toEnvironment } from '../util/objects.js'
import { plural } from '../util/text.js'
import {
  addEvent,
  CASSETTE_VERSION,
  type Cassette,
  type CassetteOptions,
  closest,
  Masks,
  type RecordedExchange,
  sharedLength,
} from './cassette.js'
import { FIRST_BUILT_IN_TOOLS } from './former-wording.js'
import { findAnswerToRepeat } from './repeated-answer.js'
import { toStreamEvents } from './replies.js'
import { RequestNormalizer } from './request-normalizer.js'
import { untilAborted } from './script.js'

/** A real model whose replies are kept. */
export interface RecordingModel {
  /** Spread these into a query's options. */
  readonly options: { provider: Provider }
  /** Writes what has been recorded so far. */
  save(): Promise<void>
}

/** A model that repeats a recording. */
export interface ReplayedModel {
  /** Spread these into a query's options. */
  readonly options: { provider: Provider }
  /** Throws if a request differed from the recording, or a recorded one never came. */
  expectScriptUsedUp(): void
}

const SHOWN_AROUND = 120

/** Records the requests to a provider, by default the one that `process.env` chooses. No address or header is stored. */
export function recordModel(file: string, options: CassetteOptions & { provider?: Provider } = {}): RecordingModel {
  const env = toEnvironment(process.env)
  const real = options.provider ?? providerFromEnv(env)
  const masks = new Masks(options, env)
  const normalizer = new RequestNormalizer(masks, BUILTIN_TOOL_NAMES)
  const about = { name: real.name, features: real.features }
  const cassette: Cassette = {
    version: CASSETTE_VERSION,
    builtInTools: BUILTIN_TOOL_NAMES,
    provider: about,
    models: {},
    exchanges: [],
  }
  const earlier: { exchange: number; parts: string[] }[] = []

  const stream: Provider['stream'] = async (request, onEvent) => {
    const parts = normalizer.normalizeRequest(request)
    const recorded: RecordedExchange = { parts: [], events: [] }
    try {
      await real.stream(request, (event) => {
        addEvent(recorded.events, event)
        onEvent(event)
      })
    } catch (error) {
      if (request.signal.aborted) recorded.aborted = true
      else if (error instanceof ProviderError) {
        recorded.failure = {
          fault: error.fault,
          message: error.message,
          status: error.status,
          retryable: error.retryable,
        }
      }
      throw error
    } finally {
      const base = closest(earlier, parts)
      if (base?.shared) recorded.follows = { exchange: base.candidate.exchange, parts: base.shared }
      const added = parts.slice(base?.shared).map((part) => JSON.parse(part))
      earlier.push({ exchange: cassette.exchanges.push({ ...masks.hide(recorded), parts: added }) - 1, parts })
    }
  }

  const model: Provider['model'] = (name) => {
    const spec = real.model(name)
    cassette.models[name ?? ''] = spec
    return spec
  }

  return {
    options: { provider: { ...about, model, stream } },
    async save() {
      await mkdir(dirname(file), { recursive: true })
      await writeFile(file, `${JSON.stringify(cassette, undefined, 2)}\n`)
    },
  }
}

/** Answers each request with the recorded reply to the same request. One that differs fails with the difference. */
export async function replayModel(file: string, options: CassetteOptions = {}): Promise<ReplayedModel> {
  const cassette = await load(file)
  const masks = new Masks(options, toEnvironment(process.env))
  const normalizer = new RequestNormalizer(masks, cassette.builtInTools ?? FIRST_BUILT_IN_TOOLS)
  const waiting = withWholeRequests(cassette.exchanges).map((each) => ({
    ...each,
    parts: normalizer.normalize(each.parts),
  }))
  const complaints: string[] = []

  const stream: Provider['stream'] = async (request, onEvent) => {
    const parts = normalizer.normalizeRequest(request)
    const index = waiting.findIndex(
      (each) => each.parts.length === parts.length && sharedLength(each.parts, parts) === parts.length,
    )
    if (index < 0) {
      const repeated = findAnswerToRepeat(request.messages)
      if (repeated) return toFreeReply(repeated, request.model.id).forEach(onEvent)
      const complaint = `A request is not in the recording ${file}. ${differenceFrom(waiting, parts)}`
      complaints.push(complaint)
      throw new ProviderError('invalid_request', complaint)
    }
    const [{ events, failure, aborted }] = waiting.splice(index, 1) as [ExpandedExchange]
    for (const event of masks.fill(events)) onEvent(event)
    if (aborted) await untilAborted(request.signal)
    if (failure) throw new ProviderError(failure.fault, failure.message, failure)
  }

  const model: Provider['model'] = (name) => {
    const spec = cassette.models[name ?? '']
    if (spec) return spec
    throw new AgentKernelError('invalid_option', `The recording ${file} never used the model ${name ?? 'default'}.`)
  }

  return {
    options: { provider: { ...cassette.provider, model, stream } },
    expectScriptUsedUp() {
      const unused = waiting.length > 0 ? [`${plural(waiting.length, 'recorded request')} never came.`] : []
      if (complaints.length + unused.length > 0) throw new Error([...complaints, ...unused].join('\n'))
    },
  }
}

function toFreeReply(content: Block[], model: string): StreamEvent[] {
  const usage = { input_tokens: 0, output_tokens: 0, cache_read_input_tokens: 0, cache_creation_input_tokens: 0 }
  const id = `msg_${crypto.randomUUID()}`
  return toStreamEvents({
    id,
    type: 'message',
    role: 'assistant',
    model,
    content,
    stop_reason: 'end_turn',
    stop_sequence: null,
    usage,
  } as Reply)
}

type ExpandedExchange = Omit<RecordedExchange, 'parts'> & { parts: string[] }

async function load(file: string): Promise<Cassette> {
  const cassette = parsedIfJson(new TextDecoder().decode(await readFile(file))) as Partial<Cassette> | null
  if (cassette?.version === 1 || cassette?.version === CASSETTE_VERSION) return cassette as Cassette
  throw new AgentKernelError(
    'invalid_argument',
    `${file} is not a recording of version 1 or ${CASSETTE_VERSION}. Record it again.`,
  )
}

function withWholeRequests(exchanges: readonly RecordedExchange[]): RecordedExchange[] {
  const whole: RecordedExchange[] = []
  for (const { follows, parts, ...reply } of exchanges) {
    const start = follows ? (whole[follows.exchange]?.parts.slice(0, follows.parts) ?? []) : []
    whole.push({ ...reply, parts: [...start, ...parts] })
  }
  return whole
}

function differenceFrom(waiting: readonly ExpandedExchange[], parts: readonly string[]): string {
  const nearest = closest(waiting, parts)
  if (!nearest) return 'Every recorded request has come already.'
  const [recorded = '(nothing more)', sent = '(nothing more)'] = [
    nearest.candidate.parts[nearest.shared],
    parts[nearest.shared],
  ]
  const at = sharedLength(recorded, sent)
  const from = Math.max(at - SHOWN_AROUND, 0)
  const around = (text: string): string => `${from > 0 ? '…' : ''}${text.slice(from, at + SHOWN_AROUND)}`
  return `It first differs here:\n  recorded: ${around(recorded)}\n  sent:     ${around(sent)}`
}
