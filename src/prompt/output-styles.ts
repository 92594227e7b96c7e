import type { OutputStyle } from '../ports/project.js'

export const DEFAULT_OUTPUT_STYLE: OutputStyle = { name: 'default', text: '' }

export const BUILT_IN_OUTPUT_STYLES: readonly OutputStyle[] = [
  DEFAULT_OUTPUT_STYLE,
  {
    name: 'Proactive',
    text: 'Start on the work at once. Settle small doubts yourself and say what you assumed. Ask only before a step that is hard to undo.',
  },
  {
    name: 'Concise',
    text: 'Give the result in as few words as keep it clear. Do not announce steps or repeat what was done.',
  },
  {
    name: 'Explanatory',
    text: 'The user wants to understand this code. As you work, say briefly why you chose each approach and what it shows about the project. Put that in your replies, not in the code.',
  },
  {
    name: 'Learning',
    text: 'The user is learning by doing. Write the routine code yourself and explain your choices. Leave a few lines that hold a real decision to them: mark the place with TODO(human), say what to weigh, and wait.',
  },
]

export function aboutOutputStyle(text: string): string {
  return (
    text && `The user has chosen this style for your replies. It comes before other advice on how to answer:\n${text}`
  )
}
