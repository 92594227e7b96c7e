import type { Provider } from '../api/provider.js'
import { type Environment, isOn } from '../util/objects.js'
import { anthropicProvider } from './anthropic.js'
import { type CloudName, cloudProvider } from './clouds/index.js'
import { openAIProvider } from './openai/index.js'
import { choiceIn, headersIn, invalid, modelOptionsIn, textIn } from './variables.js'

const CLOUD_SWITCHES: readonly [CloudName, string][] = [
  ['bedrock', 'CLAUDE_CODE_USE_BEDROCK'],
  ['vertex', 'CLAUDE_CODE_USE_VERTEX'],
  ['foundry', 'CLAUDE_CODE_USE_FOUNDRY'],
]

const PROTOCOLS = ['openai-compatible', 'anthropic-compatible'] as const

/**
 * The provider that an environment asks for. `mainModel` is the query's `model`: on a server without Claude it is
 * also what the aliases stand for.
 */
export function providerFromEnv(env: Environment, mainModel?: string): Provider {
  const provider = chosenIn(env, mainModel)
  if (!isOn(env.DISABLE_PROMPT_CACHING)) return provider
  return { ...provider, stream: (request, onEvent) => provider.stream({ ...request, cache: false }, onEvent) }
}

function chosenIn(env: Environment, mainModel: string | undefined): Provider {
  const protocol = choiceIn(env, 'AGENT_KERNEL_PROVIDER', PROTOCOLS)
  if (protocol) return compatibleServer(protocol, env, mainModel)
  if (textIn(env.AGENT_KERNEL_BASE_URL)) {
    throw invalid(`AGENT_KERNEL_BASE_URL is set, so set AGENT_KERNEL_PROVIDER too: ${PROTOCOLS.join(' or ')}.`)
  }

  const [cloud, another] = CLOUD_SWITCHES.filter(([, variable]) => isOn(env[variable]))
  if (cloud && another) throw invalid(`Both ${cloud[1]} and ${another[1]} are set. Unset one of them.`)
  if (cloud) return cloudProvider(cloud[0], env)

  const options = {
    baseURL: textIn(env.ANTHROPIC_BASE_URL),
    apiKey: textIn(env.ANTHROPIC_API_KEY),
    authToken: textIn(env.ANTHROPIC_AUTH_TOKEN),
    headers: headersIn(env, 'ANTHROPIC_CUSTOM_HEADERS'),
    profile: choiceIn(env, 'AGENT_KERNEL_PROFILE', ['claude', 'plain']),
    ...modelOptionsIn(env),
  }
  return anthropicProvider(options, env, mainModel)
}

/** It has variables of its own, so that a key meant for Anthropic never goes to it. */
function compatibleServer(protocol: (typeof PROTOCOLS)[number], env: Environment, mainModel?: string): Provider {
  const baseURL = textIn(env.AGENT_KERNEL_BASE_URL)
  if (!baseURL) throw invalid("AGENT_KERNEL_PROVIDER is set, so set AGENT_KERNEL_BASE_URL to the server's address too.")
  const options = {
    ...modelOptionsIn(env),
    baseURL,
    model: textIn(env.AGENT_KERNEL_MODEL) ?? mainModel ?? '',
    apiKey: textIn(env.AGENT_KERNEL_API_KEY),
    headers: headersIn(env, 'AGENT_KERNEL_HEADERS'),
  }
  if (protocol === 'openai-compatible') return openAIProvider(options, env)
  // Such servers look for the key in one header or the other.
  return anthropicProvider({ ...options, authToken: options.apiKey, profile: 'plain' }, env, mainModel)
}
