import { ProviderError } from '../../api/errors.js'
import type { SDKCompactBoundaryMessage } from '../../api/index.js'
import type { Block, Message } from '../../api/wire.js'
import { abridged, extractSummary, summaryMessage, summaryRequest } from '../../prompt/summary.js'
import { type AssistantEntry, isReply, type TreeEntry, toBlocks, type UserEntry } from '../../transcript/entries.js'
import { collectWithdrawn } from '../../transcript/history.js'
import { isWithheld } from '../../transcript/progress.js'
import { CHARS_PER_TOKEN, estimateContentTokens, estimateTextTokens } from '../../transcript/tokens.js'
import type { Agent, AgentScope } from '../agent.js'
import { parentToolUseId } from '../record.js'
import type { Turn } from '../turn.js'
import { keepUserTexts } from '../user-texts.js'
import { collectCarryOver } from './carry-over.js'
import { compactionThreshold } from './context-window.js'
import { fallBack, isModelFault, shouldFallBack } from './fallback.js'
import { buildRequest, recordPrefix } from './prefix.js'
import { mayBeAboutMedia } from './refused-media.js'
import { type PreparedRequest, replyText, sendSideRequest } from './request.js'

const SUMMARY_TOKENS = 20_000
const KEPT_TOKENS = 25_000
/** For each kind of text that is passed on beside the summary. */
const CARRIED_TOKENS = 15_000
const SHORTER_TRIES = 3

type CompactionTrigger = 'auto' | 'manual'
type MessageEntry = UserEntry | AssistantEntry

/** Replaces the history with a summary and the latest round. Returns why it could not, with the history as it was. */
export async function compact(
  turn: Turn,
  trigger: CompactionTrigger,
  instructions?: string,
): Promise<string | undefined> {
  const { agent, signal } = turn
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
    summary = await summariseWithFallback(turn, summaryRequest([instructions, ...context].filter(Boolean).join('\n')))
    if (!summary) return reportFailure(agent, 'The model gave no summary.')
  } catch (error) {
    if (error instanceof ProviderError) return reportFailure(agent, error.message)
    reportFailure(agent, 'The turn ended first.')
    throw error
  }

  await replaceHistory(turn, summary, trigger, preTokens)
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

async function summariseWithFallback(turn: Turn, instruction: string): Promise<string> {
  for (;;) {
    try {
      const summary = await summarise(turn, instruction)
      if (summary !== undefined) return summary
      if (!(await fallBack(turn, 'refusal'))) return ''
    } catch (error) {
      const hasFallenBack = error instanceof ProviderError && isModelFault(error) && (await fallBack(turn, error.fault))
      if (!hasFallenBack) throw error
    }
  }
}

/**
 * Asks within the conversation, so that the cache is read. If that is too long, asks about less and less of it.
 * `undefined` if the reply is withheld.
 */
async function summarise(turn: Turn, instruction: string): Promise<string | undefined> {
  const { agent, model, signal } = turn
  const whole = buildRequest(agent, model, signal)
  const maxTokens = Math.min(SUMMARY_TOKENS, Math.floor(model.contextWindow / 6))
  const size = { ...whole.size, fresh: whole.size.fresh + estimateTextTokens(instruction) }
  let request: PreparedRequest = { ...whole, maxTokens, size, messages: appendUserText(whole.messages, instruction) }
  let maxChars = Math.min(agent.transcript.history.tokens, model.contextWindow) * CHARS_PER_TOKEN

  for (let tries = 0; ; tries++) {
    try {
      const reply = await sendSideRequest(agent, request, shouldFallBack(turn))
      if (isWithheld(reply.stop_reason) && tries > 0) return undefined
      const summary = isWithheld(reply.stop_reason) ? '' : extractSummary(replyText(reply))
      // A model that calls a tool or declines is asked once more, with none on offer.
      if (summary || tries > 0) return summary
    } catch (error) {
      if (!(error instanceof ProviderError) || tries === SHORTER_TRIES) throw error
      const mayBeMedia = tries === 0 && !isModelFault(error) && mayBeAboutMedia(turn, error)
      if (!mayBeMedia && !['too_long', 'stale_thinking'].includes(error.fault)) throw error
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

async function replaceHistory(
  { agent, model }: AgentScope,
  summary: string,
  trigger: CompactionTrigger,
  preTokens: number,
): Promise<void> {
  const message = { role: 'user' as const, content: summaryMessage(summary) }
  const threshold = compactionThreshold(agent, model)
  const kept = latestRound(agent.transcript.chain, Math.min(KEPT_TOKENS, threshold / 4))
  const maxChars = Math.floor(Math.min(CARRIED_TOKENS, threshold / 10) * CHARS_PER_TOKEN)
  const carried = await collectCarryOver(agent, kept, maxChars)
  keepUserTexts(agent)

  // One entry, so that no crash can leave the summary without the rest.
  const content = [message.content, ...carried.values()].map((text): Block => ({ type: 'text', text }))
  const start = { message: { ...message, content }, topics: ['the summary', ...carried.keys()] }
  const uuids = agent.transcript.restart(start, kept, { trigger, preTokens })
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
