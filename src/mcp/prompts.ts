import type { Skill } from '../ports/project.js'
import { isRecord } from '../util/objects.js'
import { head } from '../util/text.js'
import type { ListedPrompt } from './client.js'
import type { McpConnection } from './connection.js'
import { blockToText } from './results.js'
import { MAX_DESCRIPTION_CHARS, MAX_NAME_CHARS, qualifiedName } from './tools.js'

type Parameter = { name: string; required?: boolean }

/** A server's prompt as a slash command. */
export function toSlashCommand(connection: McpConnection, prompt: ListedPrompt): Skill {
  const name = qualifiedName(connection.name, head(prompt.name, MAX_NAME_CHARS))
  const parameters = Array.isArray(prompt.arguments) ? prompt.arguments.filter(isParameter) : []
  const argumentHint = parameters.map((each) => (each.required ? `<${each.name}>` : `[${each.name}]`)).join(' ')
  return {
    kind: 'command',
    name,
    description: typeof prompt.description === 'string' ? head(prompt.description, MAX_DESCRIPTION_CHARS) : '',
    argumentHint,
    forModel: false,
    forUser: true,
    allowedTools: [],
    async render(args) {
      const values = splitArguments(args, parameters.length)
      const missing = parameters.slice(values.length).find((each) => each.required)
      if (missing) throw new Error(`The argument "${missing.name}" is missing: /${name} ${argumentHint}`)
      const named = Object.fromEntries(values.map((value, index) => [parameters[index]?.name, value]))
      const content = await connection.use((client, signal) => client.getPrompt(prompt.name, named, signal))
      return content.map(blockToText).join('\n\n')
    },
  }
}

function isParameter(value: unknown): value is Parameter {
  return isRecord(value) && typeof value.name === 'string'
}

/** A word or a quoted text for each parameter. The last takes all that is left. */
function splitArguments(args: string, count: number): string[] {
  const words = [...args.matchAll(/"([^"]*)"|'([^']*)'(?!\S)|\S+/g)]
  return words.slice(0, count).map((word, index) => {
    const takesTheRest = index === count - 1 && words.length > count
    return takesTheRest ? args.slice(word.index).trim() : (word[1] ?? word[2] ?? word[0])
  })
}
