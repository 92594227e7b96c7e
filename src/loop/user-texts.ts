// What the user has said, which `auto` mode judges by. A summary is a model's work and cannot stand in for it.

import { isPrompt, toBlocks } from '../transcript/entries.js'
import { head } from '../util/text.js'
import type { Agent } from './agent.js'

const STATE_KEY = 'userTexts'
const KEPT_TEXTS = 12
const KEPT_CHARS = 4000

export function collectUserTexts({ transcript, state }: Agent): string[] {
  const blocks = transcript.chain.filter(isPrompt).flatMap(({ message }) => toBlocks(message.content))
  return [
    ...(state.get<string[]>(STATE_KEY) ?? []),
    ...blocks.flatMap((block) => (block.type === 'text' ? block.text : [])),
  ]
}

/** Saves the first text and the latest ones, which a compaction is about to drop. */
export function keepUserTexts(agent: Agent): void {
  if (agent.subagent) return
  const texts = collectUserTexts(agent)
  const kept = texts
    .filter((_, index) => index === 0 || index > texts.length - KEPT_TEXTS)
    .map((text) => head(text, KEPT_CHARS))
  agent.state.set(STATE_KEY, kept)
}
