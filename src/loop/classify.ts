import { canBeClassified, classifierQuestion, readVerdict } from '../permissions/classifier.js'
import { blocksOf } from '../transcript/entries.js'
import { messageOf } from '../util/text.js'
import type { Call } from './call.js'
import { textOf } from './request.js'
import type { Turn } from './turn.js'
import { userTextsOf } from './user-texts.js'

/**
 * Has a model judge a call in `auto` mode. It sees what the user said and what was called, but no tool result, no
 * summary and none of the agent's prose, so that text planted in a file has no way to it.
 */
export async function classify({ agent, signal }: Turn, call: Call): Promise<ReturnType<typeof readVerdict>> {
  const judged = { name: call.tool.spec.name, input: call.input }
  if (!canBeClassified(judged))
    return { allow: false, reason: 'it is too large to be checked. Make it in smaller parts.' }

  // A subagent's task was written by a model, so it is the main conversation that shows what the user wants.
  const userTexts = userTextsOf(agent.subagent?.root ?? agent)
  const earlierCalls: { name: string; input: unknown }[] = []
  for (const entry of agent.transcript.chain) {
    if (entry.type !== 'assistant') continue
    for (const block of blocksOf(entry.message.content)) {
      if (block.type === 'tool_use' && block.id !== call.id) earlierCalls.push({ name: block.name, input: block.input })
    }
  }

  try {
    const question = classifierQuestion({ userTexts, earlierCalls, call: judged, cwd: agent.run.workspace.root })
    return readVerdict(textOf(await call.context.ask(question)))
  } catch (error) {
    signal.throwIfAborted()
    agent.run.warn(`Auto mode could not check a call: ${messageOf(error)}`)
    return undefined
  }
}
