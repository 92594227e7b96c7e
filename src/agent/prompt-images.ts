import type { SDKUserMessage } from '../api/index.js'
import type { AgentScope } from '../loop/agent.js'
import { describeScaling } from '../prompt/notes.js'

type PromptContent = SDKUserMessage['message']['content']
type PromptBlock = Exclude<PromptContent, string>[number]

/** Scales down the images of a prompt that are past the API's limits. */
export async function fitPromptImages(content: PromptContent, scope: AgentScope): Promise<PromptContent> {
  if (typeof content === 'string') return content
  const blocks: PromptBlock[] = []
  for (const block of content) blocks.push(await fitBlock(block, scope))
  return blocks
}

async function fitBlock(block: PromptBlock, { agent, signal }: AgentScope): Promise<PromptBlock> {
  if (block.type !== 'image' || block.source?.type !== 'base64' || typeof block.source.data !== 'string') return block
  const { fitImage, identifyImage } = await import('../util/images/index.js')
  const image = identifyImage(Buffer.from(block.source.data, 'base64'))
  // One that cannot be scaled is left for the API to judge.
  const shown = image && (await fitImage(image, signal).catch(() => image))
  signal.throwIfAborted()
  if (!image || !shown || shown === image) return block

  const note = describeScaling(image, shown)
  if (note) agent.reminders.add([note])
  const data = Buffer.from(shown.bytes).toString('base64')
  return { ...block, source: { type: 'base64', media_type: shown.type, data } }
}
