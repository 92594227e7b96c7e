// Every protocol's failures, in the terms that decide what the loop does next.
import { ProviderError, type ProviderFault } from '../api/errors.js'
import { isRecord, parseNumber } from '../util/objects.js'
import { head } from '../util/text.js'
import { asText, parsedIfJson } from './json.js'
import { describesOverflow, OVERFLOW_REMEDY } from './overflow.js'

/** What is needed to tell the user who failed, and what to do about it. */
export interface Service {
  /** Starts a sentence: "Amazon Bedrock". */
  readonly title: string
  /** The remedy for credentials that were refused. */
  readonly credentialsAdvice: string
  /** Never shown, even if the server echoes them. */
  readonly secrets: readonly string[]
}

export interface ErrorResponse {
  /** Absent for an error that was reported in mid-stream. */
  readonly status?: number
  readonly headers?: Readonly<Record<string, string | string[] | undefined>>
  /** Parsed, if it was JSON. */
  readonly body: unknown
}

const LONGEST_QUOTE = 2000
const LONGEST_REQUEST_ID = 200
/** A shorter key is a placeholder such as "none", and hiding it would garble the message. */
const SHORTEST_SECRET = 8

const SPEND_CAP = /spend_limit_reached|insufficient_quota|billing_error|credit balance is too low/i
const STALE_THINKING =
  /invalid `?signature`? in `?thinking|`(redacted_)?thinking` blocks? .{0,80}cannot be modified|invalid_encrypted_content|encrypted content.{0,200}could not be|corrupted thought signature|thought signature is not valid/i
const BAD_MEDIA =
  /image_dimensions_too_large|media_(processing|download)_failed|\b(image|pdf)(_url|s)?\b.{0,120}(exceed|too large|not valid|invalid|not support|only supported|does not match)|(process|decode|load|invalid|unsupported|support|maximum of|too many).{0,30}\b(image|pdf)/i
const NO_SUCH_MODEL =
  /model_not_found|model identifier is invalid|invalid model|model.{0,100}(not found|does not exist)/i
/** A 403 that is about one model, and not about the credentials. A wrong signature's report quotes the model's path. */
const MODEL_DENIED = /^(?!.*signature).*(\bmodels?\b|InvokeModel)/is
const REQUEST_ID_HEADERS = ['request-id', 'x-amzn-requestid', 'x-request-id', 'apim-request-id']

/** The status that an error in mid-stream would have had before the stream began. */
const STATUS_BY_TYPE: Readonly<Record<string, number>> = {
  invalid_request_error: 400,
  authentication_error: 401,
  permission_error: 403,
  not_found_error: 404,
  invalid_prompt: 400,
  rate_limit_error: 429,
  rate_limit_exceeded: 429,
  overloaded_error: 529,
  validationException: 400,
  throttlingException: 429,
  serviceUnavailableException: 529,
}

export function toProviderError(
  { status, headers = {}, body }: ErrorResponse,
  service: Service,
  model: string,
): ProviderError {
  const { words, type, code } = parseErrorBody(body)
  const likeStatus = status ?? STATUS_BY_TYPE[type] ?? STATUS_BY_TYPE[code] ?? (typeof code === 'number' ? code : 500)
  const fault = classifyFault(likeStatus, `${type} ${code} ${words}`)
  const cause = status ? `answered with HTTP ${status}` : 'reported an error in the middle of its reply'
  const quote = head(redactSecrets(words, service), LONGEST_QUOTE).replace(/\.?$/, '.')
  const remedy = suggestRemedy(fault, likeStatus, service, model)
  const told = headers['x-should-retry']
  const error = new ProviderError(fault, `${service.title} ${cause}${words ? `: ${quote}` : '.'} ${remedy}`.trimEnd(), {
    status,
    retryAfterMs: parseRetryAfter(headers),
    retryable: told && fault !== 'billing' ? told === 'true' : undefined,
  })
  return withRequestId(error, { headers, body })
}

/** Adds the id that a service's support asks for, unless the message has it. */
export function withRequestId(error: ProviderError, { headers, body }: Partial<ErrorResponse>): ProviderError {
  const inHeaders = REQUEST_ID_HEADERS.map((name) => headers?.[name]).find(Boolean)
  const id = head(asText(inHeaders ?? (isRecord(body) ? body.request_id : undefined)), LONGEST_REQUEST_ID)
  if (error.message.includes(id)) return error
  return new ProviderError(error.fault, `${error.message} (Request id: ${id})`, error)
}

export function redactSecrets(text: string, { secrets }: Pick<Service, 'secrets'>): string {
  return secrets
    .filter((secret) => secret.length >= SHORTEST_SECRET)
    .reduce((rest, secret) => rest.replaceAll(secret, '[hidden]'), text)
}

/** Servers put their words in `error.message`, `error`, `message` or `detail`; Google wraps them in an array. */
function parseErrorBody(body: unknown): { words: string; type: string; code: string | number } {
  const outer: unknown = Array.isArray(body) ? body[0] : body
  if (!isRecord(outer)) return { words: asText(outer).trim(), type: '', code: '' }
  const report = isRecord(outer.error) ? outer.error : outer
  const words = report.message ?? report.Message ?? report.error ?? report.detail ?? report
  const code = (isRecord(report.details) ? report.details.error_code : undefined) ?? report.error_code ?? report.code
  return {
    words: toWords(words) + quoteUpstream(report),
    type: asText(report.type),
    code: typeof code === 'number' ? code : asText(code),
  }
}

function toWords(value: unknown): string {
  return typeof value === 'string' ? value.trim() : JSON.stringify(value)
}

/** A router's own message may say only that there was an error. OpenRouter has the cause in `metadata`, Azure in `innererror`. */
function quoteUpstream({ metadata, innererror }: Record<string, unknown>): string {
  const { raw, reasons, provider_name }: Record<string, unknown> = isRecord(metadata) ? metadata : {}
  const cause = raw ?? reasons ?? innererror
  if (!cause) return ''
  // Parsed and written again, to be rid of its indentation and escapes.
  const words = toWords(typeof cause === 'string' ? parsedIfJson(cause) : cause)
  return ` (${asText(provider_name) || 'upstream'}: ${words})`
}

function classifyFault(status: number, report: string): ProviderFault {
  if (status === 402 || SPEND_CAP.test(report)) return 'billing'
  if (status === 403 && MODEL_DENIED.test(report)) return 'model_not_found'
  if (status === 401 || status === 403) return 'authentication'
  if (status === 404) return 'model_not_found'
  if (status === 429) return 'rate_limit'
  if (status === 529 || status === 503) return 'overloaded'
  // Local servers report these with a 500 as well as with a 400.
  if (STALE_THINKING.test(report)) return 'stale_thinking'
  if (describesOverflow(report) || status === 413) return 'too_long'
  if (BAD_MEDIA.test(report)) return 'bad_media'
  if (status === 408 || status === 409 || status >= 500) return 'server'
  return NO_SUCH_MODEL.test(report) ? 'model_not_found' : 'invalid_request'
}

function suggestRemedy(fault: ProviderFault, status: number, service: Service, model: string): string {
  if (status >= 300 && status < 400) return 'Redirects are not followed: set the base URL to the new address.'
  if (status === 407) return "The proxy wants a user and password: put them in HTTPS_PROXY's or HTTP_PROXY's address."
  switch (fault) {
    case 'authentication':
      return service.credentialsAdvice
    case 'billing':
      return "Add credit to the account, or raise the account's spending limit."
    case 'model_not_found':
      if (status === 403) return `Ask for access to "${model}", choose another model, or set fallbackModel.`
      return `Check that the base URL is right, and that it offers you a model named "${model}".`
    case 'rate_limit':
      return 'Wait, run fewer agents at once, or ask for a higher rate limit.'
    case 'overloaded':
      return 'Try again later, or set fallbackModel.'
    case 'server':
      return "Try again later; if the server is your own, read the server's log."
    case 'too_long':
      return OVERFLOW_REMEDY
    default:
      return ''
  }
}

function parseRetryAfter(headers: NonNullable<ErrorResponse['headers']>): number | undefined {
  const after = String(headers['retry-after'] ?? '')
  const seconds = parseNumber(after)
  const wait =
    parseNumber(String(headers['retry-after-ms'] ?? '')) ??
    (seconds === undefined ? Date.parse(after) - Date.now() : seconds * 1000)
  return Number.isNaN(wait) ? undefined : Math.max(wait, 0)
}
