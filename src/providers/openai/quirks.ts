// Servers that all claim OpenAI's protocol refuse different things. A gateway's address and a deployment's name do not
// say which server is behind them, so most of this is learned from refusals.
import type { ReasoningEffort } from 'openai/resources/shared.js'
import type { ProviderError } from '../../api/errors.js'
import type { ModelRequest } from '../../api/provider.js'

export type Api = 'chat' | 'responses'

type Effort = NonNullable<ReasoningEffort>

/** The words by which a refusal shows each quirk. */
const SIGNS = {
  chat: {
    needsResponses: /\bv1\/responses\b|\bResponses API\b/i,
    needsEffortNone: /reasoning_effort to 'none'/,
    needsMaxCompletionTokens: /use 'max_completion_tokens'/i,
    needsAlternatingRoles: /role 'user' after role 'tool'|roles must alternate/i,
    needsShortCallIds: /tool call ids?\b.{0,100}length (of )?9/i,
    needsSignatures: /missing a `?thought_signature/i,
    needsReasoningText: /missing `?reasoning_content|reasoning_content.{0,40}(is missing|must be passed back)/i,
    refusesReasoningText:
      /\breasoning(_content|_details)?\W+(is unsupported|extra inputs)|extra_forbidden.{0,120}"reasoning(_content|_details)?"/i,
    refusesStreamOptions: /stream_options/,
  },
  responses: {
    refusesSummary: /reasoning\.summary|reasoning summar/i,
    refusesEncryptedReasoning: /encrypted content is not supported/i,
  },
} as const

const REFUSED_EFFORT = /reasoning[._]effort|(unsupported|invalid) value.{0,20}'(none|low|medium|high|xhigh|max)'/i

export type Quirk =
  keyof typeof SIGNS.chat | keyof typeof SIGNS.responses | 'lacksResponses' | `refusesEffort:${Effort}`
export type Quirks = ReadonlySet<Quirk>

const OPENAI_HOST = /(^|\.)(openai\.com|openai\.azure\.com)$/
const AZURE_HOST = /\.azure\.com$/
const MISTRAL_MODEL = /(mis|mix|minis|devs|codes|magis|pix)tral/i
const NO_SUCH_PATH = [404, 405, 501]

/** What is known before the first request. */
export function guessQuirks({ hostname, pathname }: URL, model: string): Quirks {
  const quirks = new Set<Quirk>()
  const isOpenAI = OPENAI_HOST.test(hostname)
  if (isOpenAI || AZURE_HOST.test(hostname)) quirks.add('needsMaxCompletionTokens')
  // Azure's older addresses, with a deployment in the path, have only Chat Completions.
  if (isOpenAI && !pathname.includes('/deployments/')) quirks.add('needsResponses')
  if (MISTRAL_MODEL.test(model)) quirks.add('needsAlternatingRoles').add('needsShortCallIds')
  return quirks
}

export function chooseApi(quirks: Quirks): Api {
  return quirks.has('needsResponses') && !quirks.has('lacksResponses') ? 'responses' : 'chat'
}

/** The nearest effort that has not been refused. */
export function chooseEffort({ thinking, effort, tools }: ModelRequest, api: Api, quirks: Quirks): Effort | undefined {
  const isOff = thinking?.type === 'disabled'
  const usual = effort === 'xhigh' || effort === 'max' ? 'high' : effort
  if (api === 'chat' && quirks.has('needsEffortNone') && tools.length > 0) return 'none'
  // Most models behind Chat Completions do not reason, so there it is sent only if the user expects them to.
  const chat = isOff ? [] : [usual]
  const responses = isOff ? (['none', 'low'] as const) : [effort, usual]
  return [...(api === 'chat' ? chat : responses)].find((each) => each && !quirks.has(`refusesEffort:${each}`))
}

/** The quirks that a refusal shows. An error in mid-stream shows none, since part of a reply has been passed on. */
export function findQuirks({ status, message }: ProviderError, api: Api, effort: Effort | undefined): Quirk[] {
  if (status === undefined) return []
  if (api === 'responses' && NO_SUCH_PATH.includes(status)) return ['lacksResponses']
  // The message starts with the address, which may hold the very words that are looked for.
  const words = message.replace(/https?:\/\/\S+/, '')
  const shown = Object.entries(SIGNS[api]).flatMap(([quirk, sign]) => (sign.test(words) ? (quirk as Quirk) : []))
  return shown.length === 0 && effort && REFUSED_EFFORT.test(words) ? [`refusesEffort:${effort}`] : shown
}
