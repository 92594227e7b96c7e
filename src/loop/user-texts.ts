// What the user has said, which `auto` mode judges by. A summary is a model's work and cannot stand in for it.

import { blocksOf, isPrompt } from '../transcript/entries.js'
import { head } from '../util/text.js'
import type { Agent } from './agent.js'

const STATE_KEY = 'userTexts'
const KEPT_TEXTS = 12
const KEPT_CHARS = 4000

export function userTextsOf({ transcript, state }: Agent): string[] {
  const blocks = transcript.chain.filter(isPrompt).flatMap(({ message }) => blocksOf(message.content))
  return [
    ...(state.get<string[]>(STATE_KEY) ?? []),
    ...blocks.flatMap((block) => (block.type === 'text' ? block.text : [])),
  ]
}

/** Carries the first and the latest over a compaction. */
export function keepUserTexts(agent: Agent): void {
  if (agent.subagent) return
  const kept = userTextsOf(agent).filter((_, index, { length }) => index === 0 || index > length - KEPT_TEXTS)
  agent.state.set(
    STATE_KEY,
    kept.map((text) => head(text, KEPT_CHARS)),
  )
}
