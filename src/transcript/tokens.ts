// Rough sizes, for what the API has not counted yet. Its own figures replace them with each reply.
import type { Block, ToolSpec } from '../api/wire.js'

export const CHARS_PER_TOKEN = 4
const TOKENS_PER_IMAGE = 1600
const DOCUMENT_CHARS_PER_TOKEN = 30

export function estimateTextTokens(text: string): number {
  return Math.ceil(text.length / CHARS_PER_TOKEN)
}

export function estimateContentTokens(content: string | readonly Block[] | undefined): number {
  if (typeof content === 'string') return estimateTextTokens(content)
  let sum = 0
  for (const block of content ?? []) sum += estimateBlockTokens(block)
  return sum
}

function estimateBlockTokens(block: Block): number {
  switch (block.type) {
    case 'text':
      return estimateTextTokens(block.text)
    case 'tool_result':
      return estimateContentTokens(block.content as Block[])
    case 'image':
      return TOKENS_PER_IMAGE
    case 'document': {
      const data: unknown = block.source && 'data' in block.source ? block.source.data : ''
      return TOKENS_PER_IMAGE + (typeof data === 'string' ? Math.ceil(data.length / DOCUMENT_CHARS_PER_TOKEN) : 0)
    }
    default:
      return estimateTextTokens(JSON.stringify(block))
  }
}

const specTexts = new WeakMap<ToolSpec, string>()

/** A spec's JSON. The built-in tools' specs are shared by all queries, and so is this. */
export function serializeSpec(spec: ToolSpec): string {
  let text = specTexts.get(spec)
  if (text === undefined) {
    text = JSON.stringify(spec)
    specTexts.set(spec, text)
  }
  return text
}

export function estimateSpecTokens(specs: readonly ToolSpec[]): number {
  return specs.reduce((sum, spec) => sum + estimateTextTokens(serializeSpec(spec)), 0)
}
