import { canBeClassified, classifierQuestion, readVerdict } from '../../permissions/classifier.js'
import { toBlocks } from '../../transcript/entries.js'
import { errorMessage } from '../../util/text.js'
import type { AgentScope } from '../agent.js'
import { replyText } from '../model/request.js'
import { collectUserTexts } from '../user-texts.js'
import type { ValidCall } from './call.js'

/**
 * Has a model judge a call in `auto` mode. It sees what the user said and what was called, but no tool result, no
 * summary and none of the agent's prose, so that text planted in a file cannot reach it.
 */
export async function classify(
  { agent, signal }: AgentScope,
  call: ValidCall,
): Promise<ReturnType<typeof readVerdict>> {
  const judged = { name: call.tool.spec.name, input: call.input }
  if (!canBeClassified(judged)) {
    return { allow: false, reason: 'it is too large to be checked. Make it in smaller parts.' }
  }

  // A subagent's task was written by a model, so it is the main conversation that shows what the user wants.
  const userTexts = collectUserTexts(agent.subagent?.root ?? agent)
  const earlierCalls: { name: string; input: unknown }[] = []
  for (const entry of agent.transcript.chain) {
    if (entry.type !== 'assistant') continue
    for (const block of toBlocks(entry.message.content)) {
      if (block.type === 'tool_use' && block.id !== call.id) earlierCalls.push({ name: block.name, input: block.input })
    }
  }

  try {
    const { cwd, autoMode: rules } = agent.run.permissions.policy
    const question = classifierQuestion({ userTexts, earlierCalls, call: judged, cwd, rules })
    return readVerdict(replyText(await call.context.ask(question)))
  } catch (error) {
    signal.throwIfAborted()
    agent.run.warn(`Auto mode could not check a call: ${errorMessage(error)}`)
    return undefined
  }
}
