// A session can move between providers, so its history may hold blocks that the present one would refuse.
import type { Block, Message, ToolResultBlock, ToolSpec } from '../../api/wire.js'
import { hasProviderMetadata } from '../../transcript/provider-metadata.js'
import { type ContentPart, plainBlock, splitResult } from '../plain-content.js'

/** `plain` is what the compatible servers have in common: text, images, tools and thinking. */
export type Dialect = 'claude' | 'plain'

/** The blocks to send in place of a turn's. Cache marks are placed afresh for each request, so given ones go. */
export function toDialect(
  blocks: Block[],
  role: Message['role'],
  dialect: Dialect,
  tools: readonly ToolSpec[],
): Block[] {
  if (dialect === 'claude') return blocks.flatMap((block) => forClaude(block, role, tools) as Block[])
  const plain = blocks.flatMap(forPlain)
  return [...plain.filter(({ type }) => type === 'tool_result'), ...plain.filter(({ type }) => type !== 'tool_result')]
}

export function refersToTools(block: Block): boolean {
  return block.type === 'tool_result' && resultParts(block).some((part) => part.type === 'tool_reference')
}

function resultParts({ content }: ToolResultBlock): ContentPart[] {
  return Array.isArray(content) ? content : []
}

function forClaude(block: ContentPart, role: Message['role'], tools: readonly ToolSpec[]): ContentPart[] {
  switch (block.type) {
    case 'text':
      return role === 'assistant' && block.citations?.length ? [withoutCacheControl(block)] : plainBlock(block)
    case 'thinking':
      return block.signature && !hasProviderMetadata(block) ? [block] : []
    case 'tool_reference':
      return tools.some((tool) => tool.name === block.tool_name) ? [withoutCacheControl(block)] : plainBlock(block)
    case 'tool_result': {
      if (!Array.isArray(block.content)) return [withoutCacheControl(block)]
      const content = block.content.flatMap((part) => forClaude(part, role, tools))
      return [{ ...withoutCacheControl(block), content } as ToolResultBlock]
    }
    default:
      return [withoutCacheControl(block)]
  }
}

function forPlain(block: Block): Block[] {
  switch (block.type) {
    case 'thinking': {
      const signature = hasProviderMetadata(block) ? '' : (block.signature ?? '')
      return block.thinking ? [{ type: 'thinking', thinking: block.thinking, signature }] : []
    }
    case 'tool_use':
      return [{ type: 'tool_use', id: block.id, name: block.name, input: block.input }]
    case 'tool_result': {
      const { text, images } = splitResult(block)
      return [
        { type: 'tool_result', tool_use_id: block.tool_use_id, content: text, is_error: block.is_error },
        ...images,
      ]
    }
    default:
      return plainBlock(block)
  }
}

function withoutCacheControl<Kind extends ContentPart>(block: Kind): Kind {
  return 'cache_control' in block ? { ...block, cache_control: undefined } : block
}
