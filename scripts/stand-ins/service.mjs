// What `npm run serve` talks to when there is no model.
import { calls, says, scriptedModel } from 'agent-kernel/testing'

const MAX_REQUESTS = 100_000
const INTRODUCTION =
  'I am a scripted stand-in, not a model. If this agent has the toolset, a message such as `$ ls` makes me run that command.'

export function standIn() {
  return scriptedModel(Array(MAX_REQUESTS).fill(reply))
}

function reply({ body, toolNames }) {
  const { content } = body.messages.at(-1)
  const blocks = typeof content === 'string' ? [{ text: content }] : content
  const result = blocks.find(({ type }) => type === 'tool_result')
  if (result) return says(result.is_error ? 'The command did not succeed.' : 'The command has run.')
  const command = blocks.findLast(({ text }) => text?.startsWith('$ '))?.text.slice(2)
  return command && toolNames.includes('Bash') ? calls('Bash', { command }) : says(INTRODUCTION)
}
