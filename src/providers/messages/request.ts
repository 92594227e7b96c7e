import type {
  BetaTool,
  BetaWebSearchTool20250305,
  MessageCreateParamsStreaming,
} from '@anthropic-ai/sdk/resources/beta/messages/messages.js'
import type { ModelRequest } from '../../api/provider.js'
import type { ToolSpec } from '../../api/wire.js'
import { type Body, encodedOnce, joinWithCommas, toJson } from '../json.js'
import { type ClaudeRequest, LONG_WINDOW } from '../models.js'
import { textBlock } from '../plain-content.js'
import type { ModelTransport } from '../transport.js'
import type { Dialect } from './dialects.js'
import { CACHE_MARK, encodeHistory } from './history.js'
import { budgeted, resolveReasoning } from './thinking.js'

type ReasoningFields = Pick<MessageCreateParamsStreaming, 'max_tokens' | 'thinking' | 'output_config'>
/** A user's schema is passed on as it is. */
type Tool = Omit<BetaTool, 'input_schema'> & Pick<ToolSpec, 'input_schema'>

const MOST_SEARCHES = 8

/** The API adds to the prompt once any tool is deferred. With one there from the start, the first search changes nothing. */
const DEFERRED_PLACEHOLDER: ToolSpec = {
  name: 'DeferredPlaceholder',
  description: 'Does nothing. Never call it.',
  input_schema: { type: 'object', properties: {} },
  defer_loading: true,
}

const toolJson = encodedOnce(({ name, description, input_schema, defer_loading }: ToolSpec) =>
  toJson({ name, description, input_schema, defer_loading: defer_loading || undefined } satisfies Tool),
)
const plainToolJson = encodedOnce(({ name, description, input_schema }: ToolSpec) =>
  toJson({ name, description, input_schema } satisfies Tool),
)
// In one block, because llama.cpp joins several with nothing between them.
const plainSystemJson = encodedOnce((system: readonly string[]) => encodeSystem([system.join('\n\n').trim()], ''))
const unmarkedSystemJson = encodedOnce((system: readonly string[]) => encodeSystem(system, ''))
const markedSystemJson = encodedOnce((system: readonly string[]) => encodeSystem(system, CACHE_MARK))

/** The body of a Messages API request. `envelope` holds the fields in which the clouds differ. */
export function encodeRequest(request: ClaudeRequest, dialect: Dialect, envelope: object): Body {
  const isClaude = dialect === 'claude'
  const cache = isClaude && request.cache
  const fields = Object.assign({}, envelope, isClaude ? reasoningFields(request) : plainReasoningFields(request))
  const tools: (string | Buffer)[] = request.tools.map(isClaude ? toolJson : plainToolJson)
  if (isClaude && request.defersTools) tools.push(toolJson(DEFERRED_PLACEHOLDER))
  if (isClaude && request.webSearch) tools.push(webSearchJson(request.webSearch))
  const claudeSystemJson = cache ? markedSystemJson : unmarkedSystemJson
  return [
    toJson(fields).slice(0, -1),
    (isClaude ? claudeSystemJson : plainSystemJson)(request.system),
    ...(tools.length > 0 ? [',"tools":[', ...joinWithCommas(tools), ']'] : []),
    ',"messages":[',
    ...encodeHistory(request, dialect, cache),
    ']}',
  ]
}

export function versionHeaders(
  request: ClaudeRequest,
  dialect: Dialect,
  transport: ModelTransport,
): Record<string, string> {
  if (dialect === 'plain') return { 'anthropic-version': '2023-06-01' }
  return { 'anthropic-version': '2026-10-21', ...betaHeader(request, transport) }
}

export function betaHeader(request: ClaudeRequest, transport: ModelTransport): Record<string, string> {
  const betas = requiredBetas(request, transport)
  return betas.length > 0 ? { 'anthropic-beta': betas.join(',') } : {}
}

/** The beta features that a request to Claude needs. */
export function requiredBetas(request: ClaudeRequest, transport: ModelTransport): string[] {
  const { thinking } = resolveReasoning(request)
  const betas = new Set([...transport.betas, ...(request.betas ?? [])])
  if (thinking?.type === 'adaptive' && thinking.display === 'updates') betas.add('thinking-display-updates-2026-08-18')
  if (thinking?.type === 'enabled') betas.add('interleaved-thinking-2025-05-14')
  if (request.traits.contextWindow < LONG_WINDOW && request.model.contextWindow >= LONG_WINDOW)
    betas.add('context-1m-2025-08-07')
  if (request.taskBudget) betas.add('task-budgets-2026-03-13')
  return [...betas]
}

function reasoningFields(request: ClaudeRequest): ReasoningFields {
  const { maxTokens, thinking, effort } = resolveReasoning(request)
  const task_budget = request.taskBudget ? ({ type: 'tokens', total: request.taskBudget } as const) : undefined
  return { max_tokens: maxTokens, thinking, output_config: effort || task_budget ? { effort, task_budget } : undefined }
}

function plainReasoningFields(request: ModelRequest): ReasoningFields {
  const { thinking, maxTokens } = request
  return { max_tokens: maxTokens, thinking: thinking && thinking.type !== 'adaptive' ? budgeted(request) : undefined }
}

/** Two of a request's four marks go here: after the part that sessions share, and after the whole. */
function encodeSystem(system: readonly string[], mark: string): string {
  const blocks = system
    .filter((text) => text.trim())
    .map((text, index, { length }) => {
      const json = toJson(textBlock(text))
      return index === 0 || index === length - 1 ? `${json.slice(0, -1)}${mark}}` : json
    })
  return blocks.length > 0 ? `,"system":[${blocks.join(',')}]` : ''
}

function webSearchJson({ allowedDomains, blockedDomains }: NonNullable<ModelRequest['webSearch']>): string {
  return toJson({
    type: 'web_search_20250305',
    name: 'web_search',
    max_uses: MOST_SEARCHES,
    allowed_domains: allowedDomains?.length ? allowedDomains : undefined,
    blocked_domains: blockedDomains?.length ? blockedDomains : undefined,
  } satisfies BetaWebSearchTool20250305)
}
