import type { ModelRequest } from '../../api/provider.js'
import type { ToolSpec } from '../../api/wire.js'
import { type Body, encodedOnce, joinWithCommas, toJson } from '../json.js'
import { claudeModel, LONG_WINDOW } from '../models.js'
import { textBlock } from '../plain-content.js'
import type { ModelTransport } from '../transport.js'
import type { Dialect } from './dialects.js'
import { CACHE_MARK, encodeHistory } from './history.js'
import { budgeted, resolveReasoning } from './thinking.js'

const MOST_SEARCHES = 8

const toolJson = encodedOnce(({ name, description, input_schema, defer_loading }: ToolSpec) =>
  toJson({ name, description, input_schema, defer_loading: defer_loading || undefined }),
)
const plainToolJson = encodedOnce(({ name, description, input_schema }: ToolSpec) =>
  toJson({ name, description, input_schema }),
)
// In one block, because llama.cpp joins several with nothing between them.
const plainSystemJson = encodedOnce((system: readonly string[]) => encodeSystem([system.join('\n\n').trim()], ''))
const unmarkedSystemJson = encodedOnce((system: readonly string[]) => encodeSystem(system, ''))
const markedSystemJson = encodedOnce((system: readonly string[]) => encodeSystem(system, CACHE_MARK))

/** The body of a Messages API request. `envelope` holds the fields in which the clouds differ. */
export function encodeRequest(request: ModelRequest, dialect: Dialect, envelope: object): Body {
  const isClaude = dialect === 'claude'
  const cache = isClaude && request.cache
  const fields = {
    max_tokens: request.maxTokens,
    ...envelope,
    ...(isClaude ? reasoningFields(request) : plainReasoningFields(request)),
  }
  const tools: (string | Buffer)[] = request.tools.map(isClaude ? toolJson : plainToolJson)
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
  request: ModelRequest,
  dialect: Dialect,
  transport: ModelTransport,
): Record<string, string> {
  if (dialect === 'plain') return { 'anthropic-version': '2023-06-01' }
  return { 'anthropic-version': '2026-10-21', ...betaHeader(request, transport) }
}

export function betaHeader(request: ModelRequest, transport: ModelTransport): Record<string, string> {
  const betas = requiredBetas(request, transport)
  return betas.length > 0 ? { 'anthropic-beta': betas.join(',') } : {}
}

/** The beta features that a request to Claude needs. */
export function requiredBetas(request: ModelRequest, transport: ModelTransport): string[] {
  const model = claudeModel(request.model.id)
  const betas = new Set([...transport.betas, ...(request.betas ?? [])])
  if (model.thinking === 'budget' && request.thinking?.type !== 'disabled') betas.add('interleaved-thinking-2025-05-14')
  if (model.contextWindow < LONG_WINDOW && request.model.contextWindow >= LONG_WINDOW)
    betas.add('context-1m-2025-08-07')
  if (request.taskBudget) betas.add('task-budgets-2026-03-13')
  return [...betas]
}

function reasoningFields(request: ModelRequest): object {
  const { thinking, effort } = resolveReasoning(claudeModel(request.model.id), request)
  const task_budget = request.taskBudget ? { type: 'tokens', total: request.taskBudget } : undefined
  return { thinking, output_config: effort || task_budget ? { effort, task_budget } : undefined }
}

function plainReasoningFields({ thinking, maxTokens }: ModelRequest): object {
  return { thinking: thinking?.type === 'adaptive' ? undefined : thinking && budgeted(thinking, maxTokens) }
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
  })
}
