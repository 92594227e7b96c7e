// Servers have no common code for a prompt that is too long, so it is told from their words, or else from its size.
import { ProviderError } from '../api/errors.js'
import type { ModelRequest, Provider } from '../api/provider.js'
import { estimateContentTokens, estimateSpecTokens, estimateTextTokens } from '../transcript/tokens.js'

const OVERFLOW_WORDS = [
  /(prompt|input|conversation|messages?) (is |are |was )?too long|request_too_large/i,
  /exceeds?.{0,40}context|(longer|greater|larger) than.{0,30}context/i,
  /context[ _](length|size|window|limit)[ _](has been |was |is )?exceed/i,
  /maximum (allowed )?(context|model|prompt|input|sequence) (length|size)/i,
  /(input|prompt) (token count|tokens|length).{0,40}(exceed|should be|must be)/i,
  /exceeded (the )?model token limit|token limit exceeded|too many (input |prompt )tokens/i,
  /reduce the length of the (messages|prompt|input)|`inputs` tokens \+/i,
]

/** The estimate of four characters a token can be short by half, for data and for many languages. */
const SUSPECT_SHARE_OF_WINDOW = 0.5
const SMALLEST_WINDOW = 4000
/** A refusal that names one of these is about that. */
const OTHER_CAUSES = /max_\w*tokens|tool|schema|param|role|thinking|reasoning|policy|filter|moderat|flagged/i

export const OVERFLOW_REMEDY = "Send less, or set the provider's context window to what the server really has."

export function describesOverflow(words: string): boolean {
  return OVERFLOW_WORDS.some((pattern) => pattern.test(words))
}

/** Takes a refusal in unknown words for an overflow, if the request's size speaks for that. */
export function withOverflowBySize(stream: Provider['stream']): Provider['stream'] {
  return async (request, onEvent) => {
    try {
      await stream(request, onEvent)
    } catch (error) {
      if (!(error instanceof ProviderError) || !isLikelyOverflow(error, request)) throw error
      throw new ProviderError('too_long', `${error.message} The prompt may be too long. ${OVERFLOW_REMEDY}`, error)
    }
  }
}

function isLikelyOverflow({ fault, status = 400, message }: ProviderError, request: ModelRequest): boolean {
  if (fault !== 'invalid_request' || (status !== 400 && status !== 422)) return false
  // The address holds numbers and words of its own.
  const words = message.replace(/https?:\/\/\S+/g, '')
  if (OTHER_CAUSES.test(words)) return false
  const tokens = estimatePromptTokens(request)
  if (tokens >= request.model.contextWindow * SUSPECT_SHARE_OF_WINDOW) return true

  // The server's window may be smaller than we were told. Then it usually quotes the prompt's size or its limit.
  const numbers = words.replace(/(?<=\d),(?=\d{3})/g, '').match(/\b\d+\b/g) ?? []
  const isNearSize = (count: number): boolean => count >= Math.max(SMALLEST_WINDOW, tokens / 2) && count <= tokens * 2
  return /token|length|limit|ctx/i.test(words) && numbers.map(Number).some(isNearSize)
}

function estimatePromptTokens({ system, tools, messages }: ModelRequest): number {
  const prefix = estimateTextTokens(system.join('')) + estimateSpecTokens(tools)
  return messages.reduce((sum, { content }) => sum + estimateContentTokens(content), prefix)
}
