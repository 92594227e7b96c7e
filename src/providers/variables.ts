// Reads the providers' settings from an environment.
import { AgentKernelError } from '../api/errors.js'
import { type Environment, numberIn } from '../util/objects.js'
import type { ModelOptions } from './catalog.js'

/** A blank variable counts as unset, and the line end that a pasted key brings along is dropped. */
export function textIn(value: string | undefined): string | undefined {
  return value?.trim() || undefined
}

export function modelOptionsIn(env: Environment): ModelOptions {
  return {
    model: textIn(env.AGENT_KERNEL_MODEL) ?? textIn(env.ANTHROPIC_MODEL),
    aliases: {
      opus: textIn(env.ANTHROPIC_DEFAULT_OPUS_MODEL),
      sonnet: textIn(env.ANTHROPIC_DEFAULT_SONNET_MODEL),
      haiku: textIn(env.ANTHROPIC_DEFAULT_HAIKU_MODEL),
      fable: textIn(env.ANTHROPIC_DEFAULT_FABLE_MODEL),
    },
    contextWindow: tokensIn(env, 'AGENT_KERNEL_CONTEXT_WINDOW'),
    maxOutputTokens: tokensIn(env, 'CLAUDE_CODE_MAX_OUTPUT_TOKENS'),
    price: priceIn(env),
  }
}

export function choiceIn<const Choice extends string>(
  env: Environment,
  name: string,
  choices: readonly Choice[],
): Choice | undefined {
  const given = textIn(env[name])?.toLowerCase()
  const choice = choices.find((each) => each === given)
  if (given && !choice) throw invalid(`${name} must be one of ${choices.join(', ')}; it is "${given}".`)
  return choice
}

/** One `Name: value` a line. */
export function headersIn(env: Environment, name: string): Record<string, string> {
  const headers: Record<string, string> = {}
  for (const [index, line] of (env[name]?.split('\n') ?? []).entries()) {
    const colon = line.indexOf(':')
    if (colon > 0) headers[line.slice(0, colon).trim()] = line.slice(colon + 1).trim()
    else if (line.trim()) throw invalid(`Line ${index + 1} of ${name} is not of the form "Name: value".`)
  }
  return headers
}

function tokensIn(env: Environment, name: string): number | undefined {
  const given = textIn(env[name])
  const tokens = numberIn(given)
  if (given && tokens === undefined)
    throw invalid(`${name} must be a number of tokens, such as 32000; it is "${given}".`)
  return tokens
}

function priceIn(env: Environment): ModelOptions['price'] {
  const given = textIn(env.AGENT_KERNEL_PRICE)
  if (!given) return undefined
  const rates = given.split(',').map(numberIn)
  const [input, output, cacheRead] = rates
  if (input === undefined || output === undefined || rates.includes(undefined) || rates.length > 3) {
    throw invalid(
      `AGENT_KERNEL_PRICE must be "input,output" in dollars per million tokens, such as "0,0"; it is "${given}".`,
    )
  }
  return { input, output, cacheRead }
}

export function invalid(message: string): AgentKernelError {
  return new AgentKernelError('invalid_option', message)
}
