import { ProviderError } from '../../api/errors.js'
import type { SDKCompactBoundaryMessage } from '../../api/index.js'
import type { ModelSpec } from '../../api/provider.js'
import type { Block, Message } from '../../api/wire.js'
import { abridged, extractSummary, summaryMessage, summaryRequest } from '../../prompt/summary.js'
import { type AssistantEntry, isPrompt, type TreeEntry, toBlocks, type UserEntry } from '../../transcript/entries.js'
import { collectWithdrawn } from '../../transcript/history.js'
import { CHARS_PER_TOKEN, estimateContentTokens, estimateTextTokens } from '../../transcript/tokens.js'
import type { Agent, AgentScope } from '../agent.js'
import { parentToolUseId } from '../record.js'
import { keepUserTexts } from '../user-texts.js'
import { buildRequest, recordPrefix } from './prefix.js'
import { type PreparedRequest, replyText, sendSideRequest } from './request.js'

/** Left free for the summary request and its reply. A small window leaves a quarter. */
const HEADROOM_TOKENS = 33_000
const SUMMARY_TOKENS = 20_000
const KEPT_TOKENS = 25_000
const SHORTER_TRIES = 3

type CompactionTrigger = 'auto' | 'manual'
type MessageEntry = UserEntry | AssistantEntry

export function compactionThreshold({ run }: Agent, model: ModelSpec): number {
  const { window = Infinity, percent = 100 } = run.requestOptions.autoCompact
  const size = Math.min(model.contextWindow, window)
  return Math.floor(Math.min(size - Math.min(HEADROOM_TOKENS, size / 4), (size * percent) / 100))
}

export function isFull(agent: Agent, model: ModelSpec): boolean {
  return agent.transcript.history.tokens >= compactionThreshold(agent, model)
}

/** Replaces the history with a summary and the latest round. Returns why it could not, with the history as it was. */
export async function compact(
  scope: AgentScope,
  trigger: CompactionTrigger,
  instructions?: string,
): Promise<string | undefined> {
  const { agent, signal } = scope
  if (!agent.transcript.chain.some(isReply)) return 'There is nothing to summarise yet.'
  const preTokens = agent.transcript.history.tokens

  agent.emit({ type: 'system', subtype: 'status', status: 'compacting' })
  let summary: string
  try {
    const { blocked, context } = await agent.hooks.fire(
      'PreCompact',
      { trigger, custom_instructions: instructions ?? null },
      signal,
    )
    if (blocked) return reportFailure(agent, blocked)
    summary = await summarise(scope, summaryRequest([instructions, ...context].filter(Boolean).join('\n')))
    if (!summary) return reportFailure(agent, 'The model gave no summary.')
  } catch (error) {
    if (error instanceof ProviderError) return reportFailure(agent, error.message)
    reportFailure(agent, 'The turn ended first.')
    throw error
  }

  replaceHistory(scope, summary, trigger, preTokens)
  await agent.reminders.loadInstructions('compact')
  await agent.hooks.fire('PostCompact', { trigger, compact_summary: summary }, signal)
  if (!agent.subagent) {
    const { context } = await agent.hooks.fire('SessionStart', { source: 'compact' }, signal)
    agent.reminders.add(context)
  }
  return undefined
}

function reportFailure(agent: Agent, reason: string): string {
  agent.emit({ type: 'system', subtype: 'status', status: null, compact_result: 'failed', compact_error: reason })
  return reason
}

/** Asks within the conversation, so that the cache is read. If that is too long, asks about less and less of it. */
async function summarise({ agent, model, signal }: AgentScope, instruction: string): Promise<string> {
  const whole = buildRequest(agent, model, signal)
  const maxTokens = Math.min(SUMMARY_TOKENS, Math.floor(model.contextWindow / 6))
  const size = { ...whole.size, fresh: whole.size.fresh + estimateTextTokens(instruction) }
  let request: PreparedRequest = { ...whole, maxTokens, size, messages: appendUserText(whole.messages, instruction) }
  let maxChars = Math.min(agent.transcript.history.tokens, model.contextWindow) * CHARS_PER_TOKEN

  for (let tries = 0; ; tries++) {
    try {
      const summary = extractSummary(replyText(await sendSideRequest(agent, request)))
      // A model that calls a tool instead is asked once more, with none on offer.
      if (summary || tries > 0) return summary
    } catch (error) {
      const canShorten =
        error instanceof ProviderError && ['too_long', 'bad_media', 'stale_thinking'].includes(error.fault)
      if (!canShorten || tries === SHORTER_TRIES) throw error
    }
    maxChars = Math.floor(maxChars / 2)
    const text = `${abridged(whole.messages, maxChars)}\n\n${instruction}`
    request = {
      ...request,
      tools: [],
      messages: appendUserText([], text),
      cache: false,
      size: { cached: 0, fresh: estimateTextTokens(text) },
    }
  }
}

function appendUserText(messages: readonly Message[], text: string): Message[] {
  const last = messages.at(-1)
  const block: Block = { type: 'text', text }
  if (last?.role !== 'user') return [...messages, { role: 'user', content: [block] }]
  return [...messages.slice(0, -1), { role: 'user', content: [...last.content, block] }]
}

function replaceHistory(
  { agent, model }: AgentScope,
  summary: string,
  trigger: CompactionTrigger,
  preTokens: number,
): void {
  const message = { role: 'user' as const, content: summaryMessage(summary) }
  const kept = latestRound(agent.transcript.chain, Math.min(KEPT_TOKENS, compactionThreshold(agent, model) / 4))
  keepUserTexts(agent)
  const uuids = agent.transcript.restart(message, kept, { trigger, preTokens })
  recordPrefix(agent, model)

  const compact_metadata: SDKCompactBoundaryMessage['compact_metadata'] = {
    trigger,
    pre_tokens: preTokens,
    post_tokens: agent.transcript.history.tokens,
  }
  agent.emit({ type: 'system', subtype: 'status', status: null, compact_result: 'success' })
  agent.emit({ type: 'system', subtype: 'compact_boundary', compact_metadata, uuid: uuids.boundary })
  agent.emit({
    type: 'user',
    message: { ...message },
    parent_tool_use_id: parentToolUseId(agent),
    isSynthetic: true,
    uuid: uuids.summary,
  })
}

/** The last reply and what followed it. If that is too much, only what the user has said since, which is never lost. */
function latestRound(chain: readonly TreeEntry[], maxTokens: number): MessageEntry[] {
  const withdrawn = collectWithdrawn(chain)
  const entries = chain.filter(
    (entry): entry is MessageEntry =>
      isReply(entry) || (entry.type === 'user' && !entry.topics && !withdrawn.has(entry.uuid)),
  )
  const last = entries.findLastIndex(isReply)
  const { id } = (entries[last] as AssistantEntry).message
  const first = id === undefined ? last : entries.findIndex((entry) => isReply(entry) && entry.message.id === id)

  const round = entries.slice(first)
  const tokens = round.reduce((sum, { message }) => sum + estimateContentTokens(message.content), 0)
  if (tokens <= maxTokens) return round
  return entries
    .slice(last + 1)
    .filter(({ message }) => !toBlocks(message.content).some(({ type }) => type === 'tool_result'))
}

/** A prompt that no compaction can make room for would fail every later turn too, so it is no longer sent. */
export function withdrawOversizedPrompts({ agent: { transcript }, model }: AgentScope): void {
  const { chain } = transcript
  const uuids = chain
    .slice(chain.findLastIndex(isReply) + 1)
    .filter((entry) => isPrompt(entry) && estimateContentTokens(entry.message.content) > model.contextWindow / 8)
    .map(({ uuid }) => uuid)
  if (uuids.length > 0) transcript.mark({ type: 'agent_kernel_withdrawn', uuids })
}

function isReply(entry: TreeEntry): entry is AssistantEntry {
  return entry.type === 'assistant' && !entry.isApiErrorMessage
}
