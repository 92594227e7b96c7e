import type { SDKUserMessage } from '../api/index.js'

export function promptText({ message: { content } }: SDKUserMessage): string {
  if (typeof content === 'string') return content
  return content.flatMap((block) => (block.type === 'text' ? block.text : [])).join('\n')
}

/** Whether it holds nothing but white space. */
export function isEmptyPrompt(message: SDKUserMessage): boolean {
  const { content } = message.message
  const isAllText = typeof content === 'string' || content.every(({ type }) => type === 'text')
  return isAllText && !/\S/.test(promptText(message))
}

/** What the user typed. Programs put what they add, such as an editor's selection, in the blocks before it. */
export function lastText({ message: { content } }: SDKUserMessage): string {
  if (typeof content === 'string') return content
  return content.flatMap((block) => (block.type === 'text' ? block.text : [])).at(-1) ?? ''
}
