// The prefix is the part of a request that comes before its messages: the model, the system prompt and the tools.
import type { ModelSpec } from '../../api/provider.js'
import type { ToolSpec } from '../../api/wire.js'
import { TRANSCRIPT_VERSION } from '../../transcript/entries.js'
import { serializeSpec } from '../../transcript/tokens.js'
import type { Agent } from '../agent.js'
import type { PreparedRequest } from './request.js'

const NO_REFERENCES: ReadonlySet<string> = new Set()

/** The next request of the conversation, as the transcript has it. */
export function buildRequest(agent: Agent, model: ModelSpec, signal: AbortSignal): PreparedRequest {
  const tools = updatePrefix(agent, model)
  const { history } = agent.transcript
  const { system, thinking, effort } = agent
  const size = { cached: history.countedTokens, fresh: history.addedTokens }
  const { taskBudget } = agent.run.requestOptions
  const defersTools = agent.run.provider.features.deferredTools && agent.tools.deferred().length > 0
  const messages = history.seal()
  return { model, system, tools, defersTools, messages, thinking, effort, taskBudget, cache: true, size, signal }
}

/** A new prefix has the whole history computed anew. For a very long one, this does so without holding the event loop. */
export async function prepareLongHistory(agent: Agent, model: ModelSpec): Promise<void> {
  updatePrefix(agent, model)
  await agent.transcript.loadHistory()
}

/** Records a new prefix if the model, the system prompt or the tools have changed. Returns the tools to send. */
function updatePrefix(agent: Agent, model: ModelSpec): readonly ToolSpec[] {
  const { prefix, referenced } = agent.transcript.history
  const offer = agent.tools.offer(referenced)
  const isUnchanged =
    prefix?.model === model.id &&
    offer.byReference.length === referenced.size &&
    areSame(prefix.system, agent.system, (part) => part) &&
    areSame(prefix.tools, offer.prefix, serializeSpec)
  if (!isUnchanged) return recordPrefix(agent, model)
  return offer.byReference.length > 0 ? [...offer.prefix, ...offer.byReference] : offer.prefix
}

/** Starts a new prefix. The history then drops what was only valid under the old one, such as thinking blocks. */
export function recordPrefix(agent: Agent, model: ModelSpec): readonly ToolSpec[] {
  const { prefix: tools } = agent.tools.offer(NO_REFERENCES)
  agent.transcript.mark({
    type: 'agent_kernel_prefix',
    version: TRANSCRIPT_VERSION,
    model: model.id,
    system: agent.system,
    tools,
  })
  return tools
}

function areSame<Item>(a: readonly Item[], b: readonly Item[], toText: (item: Item) => string): boolean {
  return a === b || (a.length === b.length && a.every((item, index) => toText(item) === toText(b[index] as Item)))
}
