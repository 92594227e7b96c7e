// What is left of rich content for a model that takes only text and images.
import type { Block, ToolContent, ToolResultBlock } from '../api/wire.js'

export type ContentPart = Block | Exclude<ToolContent, string>[number]
export type TextBlock = Extract<Block, { type: 'text' }>
export type PlainBlock = Extract<Block, { type: 'text' | 'image' }>

export function textBlock(text: string): TextBlock {
  return { type: 'text', text }
}

function plainContent(content: string | readonly ContentPart[] | undefined): PlainBlock[] {
  return typeof content === 'string' ? plainBlock(textBlock(content)) : (content ?? []).flatMap(plainBlock)
}

export function joinText(blocks: readonly PlainBlock[]): string {
  return blocks.flatMap((block) => (block.type === 'text' ? block.text : [])).join('\n\n')
}

/** A result as one text, and the blocks to send after all results: most servers take no image inside one. */
export function splitResult({ content, is_error }: ToolResultBlock): { text: string; images: PlainBlock[] } {
  const parts = plainContent(content)
  const images = parts.filter((part) => part.type === 'image')
  const text = joinText(parts) || (images.length > 0 ? '(The image follows.)' : '(No output.)')
  // Most servers do not pass `is_error` to the model either, so the text has to say it.
  const needsLabel = is_error && !/^\W*(tool_use_)?error/i.test(text)
  return {
    text: needsLabel ? `Error: ${text}` : text,
    images: images.length > 0 ? [textBlock('Returned by a tool:'), ...images] : [],
  }
}

export function plainBlock(block: ContentPart): PlainBlock[] {
  switch (block.type) {
    case 'text':
      return block.text.trim() ? [textBlock(block.text)] : []
    case 'image':
      return [{ type: 'image', source: block.source }]
    case 'tool_reference':
      return [textBlock(`Loaded the tool ${block.tool_name}.`)]
    case 'search_result':
      return [textBlock(`${block.title} (${block.source})`), ...plainContent(block.content)]
    case 'document':
      if (block.source.type === 'text') return plainContent(block.source.data)
      if (block.source.type === 'content') return plainContent(block.source.content)
      return [textBlock('[A PDF was left out here, because this model cannot read one. Extract its text instead.]')]
    default:
      return []
  }
}
