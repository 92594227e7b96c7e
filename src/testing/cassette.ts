// The stored form of a recorded run.
import type { ProviderFault } from '../api/errors.js'
import type { ModelSpec, ProviderFeatures } from '../api/provider.js'
import type { Block, StreamEvent, ToolSpec } from '../api/wire.js'
import { withoutSecrets } from '../config/variables/secrets.js'
import type { Environment } from '../util/objects.js'
import { isRecord } from '../util/objects.js'

/** Version 1 stored requests as they were sent. Version 2 leaves out the built-in wording. */
export const CASSETTE_VERSION = 2

export interface Cassette {
  version: 1 | typeof CASSETTE_VERSION
  /** Those that the release which recorded it had. Absent in version 1. */
  builtInTools?: readonly string[]
  provider: { name: string; features: ProviderFeatures }
  /** By the name that was asked for; the default model is under the empty name. */
  models: Record<string, ModelSpec>
  exchanges: RecordedExchange[]
}

/** A piece of a request. The first of each request has the model and its settings instead of these. */
export interface RequestPart {
  system?: string
  builtInTools?: string[]
  tool?: Partial<ToolSpec>
  user?: Block
  assistant?: Block
}

export interface RecordedExchange {
  /** The request starts with this many parts of an earlier exchange's request, and goes on with `parts`. */
  follows?: { exchange: number; parts: number }
  parts: RequestPart[]
  events: StreamEvent[]
  /** The query stopped it before its end. */
  aborted?: true
  failure?: { fault: ProviderFault; message: string; status?: number; retryable: boolean }
}

/** What may differ between the recording and a replay. Give both the same names. */
export interface CassetteOptions {
  /** Such as `{ cwd }`. Each value is stored as `{{name}}`, in requests and in replies. */
  placeholders?: Record<string, string>
  /** Text in requests that is neither stored nor compared, such as timings. */
  ignore?: RegExp[]
}

const SHORTEST_SECRET = 8
const ALWAYS_VARYING = [/\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b/g, /^(Date|Platform): .*$/gm]
const DELTA_FIELDS = ['text', 'thinking', 'partial_json']

/** Takes out of a run what is secret or particular to it, and puts the particulars back. */
export class Masks {
  readonly #pairs: [mark: string, value: string][]
  readonly #secrets: string[]
  readonly #ignored: RegExp[]

  constructor({ placeholders = {}, ignore = [] }: CassetteOptions, env: Environment) {
    this.#pairs = Object.entries(placeholders)
      .filter(([, value]) => value)
      .sort(([, a], [, b]) => b.length - a.length)
      .map(([name, value]) => [`{{${name}}}`, value])
    const open = withoutSecrets(env)
    this.#secrets = Object.entries(env)
      .flatMap(([name, value]) => (name in open ? [] : value.trim()))
      .filter((value) => value.length >= SHORTEST_SECRET)
    const everywhere = ignore.map(({ source, flags }) => new RegExp(source, `${flags.replace('g', '')}g`))
    this.#ignored = [...ALWAYS_VARYING, ...everywhere]
  }

  /** A copy without secrets, placeholders' values and ignored text. */
  blur<Value>(value: Value): Value {
    const blurred = (text: string): string =>
      this.#ignored.reduce((rest, pattern) => rest.replace(pattern, '{{ignored}}'), this.#hidden(text))
    return JSON.parse(rewritten(value, blurred))
  }

  hide<Value>(value: Value): Value {
    return JSON.parse(rewritten(value, (text) => this.#hidden(text)))
  }

  fill<Value>(value: Value): Value {
    const filled = (text: string, key: string): string =>
      this.#pairs.reduce((rest, [mark, real]) => {
        return rest.replaceAll(mark, () => (key === 'partial_json' ? JSON.stringify(real).slice(1, -1) : real))
      }, text)
    return JSON.parse(rewritten(value, filled))
  }

  #hidden(text: string): string {
    const safe = this.#secrets.reduce((rest, secret) => rest.replaceAll(secret, '{{secret}}'), text)
    return this.#pairs.reduce((rest, [mark, value]) => rest.replaceAll(value, mark), safe)
  }
}

function rewritten(value: unknown, rewrite: (text: string, key: string) => string): string {
  return JSON.stringify(value, (key, each: unknown) => (typeof each === 'string' ? rewrite(each, key) : each))
}

/** Adds an event, joining the pieces of a block's text so that no value to be hidden is split between two. */
export function addEvent(events: StreamEvent[], event: StreamEvent): void {
  const [earlier, later] = [events.at(-1), event].map((each) =>
    each?.type === 'content_block_delta' ? each.delta : {},
  )
  const field = DELTA_FIELDS.find((name) => name in (earlier as object) && name in (later as object))
  if (field && isRecord(earlier) && isRecord(later)) earlier[field] = `${earlier[field]}${later[field]}`
  else events.push(structuredClone(event))
}

/** The one of `candidates` that starts most like `parts`, and for how many parts. */
export function closest<Candidate extends { parts: readonly string[] }>(
  candidates: readonly Candidate[],
  parts: readonly string[],
): { candidate: Candidate; shared: number } | undefined {
  let best: { candidate: Candidate; shared: number } | undefined
  for (const candidate of candidates) {
    const shared = sharedLength(candidate.parts, parts)
    if (!best || shared > best.shared) best = { candidate, shared }
  }
  return best
}

export function sharedLength(one: ArrayLike<string>, other: ArrayLike<string>): number {
  let length = 0
  while (length < one.length && one[length] === other[length]) length++
  return length
}
