import { AgentKernelError } from '../api/errors.js'
import type { Provider } from '../api/provider.js'
import { type Config, readVariables } from '../config/index.js'
import { PROTOCOLS } from '../config/variables/providers.js'
import type { Environment } from '../util/objects.js'
import { anthropicProvider } from './anthropic.js'
import { type ApiKeyHelper, withApiKeyHelper } from './api-key-helper.js'
import { readModelOptions } from './catalog.js'
import { cloudProvider } from './clouds/index.js'
import { openAIProvider } from './openai/index.js'
import type { ProviderContext } from './transport.js'

const CLOUD_SWITCHES = [
  ['bedrock', 'CLAUDE_CODE_USE_BEDROCK'],
  ['vertex', 'CLAUDE_CODE_USE_VERTEX'],
  ['foundry', 'CLAUDE_CODE_USE_FOUNDRY'],
] as const

/** The provider that a query's variables and settings ask for. */
export function providerFromConfig(
  config: Pick<Config, 'env' | 'variables' | 'options' | 'settings' | 'paths'>,
): Provider {
  const { env, variables, options, paths } = config
  const { model, modelOverrides, apiKeyHelper: command } = config.settings.effective
  const ttlMs = variables.CLAUDE_CODE_API_KEY_HELPER_TTL_MS
  const helper = command ? { command, host: paths.local, home: paths.home, env, ttlMs } : undefined
  const hasOAuthToken = Boolean(env.CLAUDE_CODE_OAUTH_TOKEN)
  return createProvider({ variables, mainModel: options.model ?? model, modelOverrides, hasOAuthToken }, helper)
}

/** The provider that an environment asks for by itself. */
export function providerFromEnv(env: Environment, mainModel?: string): Provider {
  return createProvider({ variables: readVariables(env, { strict: true }), mainModel })
}

function createProvider(context: ProviderContext, helper?: ApiKeyHelper): Provider {
  const provider = chooseProvider(context, helper)
  if (!context.variables.DISABLE_PROMPT_CACHING) return provider
  return { ...provider, stream: (request, onEvent) => provider.stream({ ...request, cache: false }, onEvent) }
}

function chooseProvider(context: ProviderContext, helper: ApiKeyHelper | undefined): Provider {
  const { variables } = context
  if (variables.AGENT_KERNEL_PROVIDER) return compatibleServer(context)
  if (variables.AGENT_KERNEL_BASE_URL) {
    throw invalid(`AGENT_KERNEL_BASE_URL is set, so set AGENT_KERNEL_PROVIDER too: ${PROTOCOLS.join(' or ')}.`)
  }

  const [cloud, another] = CLOUD_SWITCHES.filter(([, variable]) => variables[variable])
  if (cloud && another) throw invalid(`Both ${cloud[1]} and ${another[1]} are set. Unset one of them.`)
  if (cloud) return cloudProvider(cloud[0], context)

  // A helper's key fills whichever header the variables leave empty, since gateways look in one or the other.
  function signedInWith(key?: string): Provider {
    const options = {
      baseURL: variables.ANTHROPIC_BASE_URL,
      apiKey: variables.ANTHROPIC_API_KEY ?? key,
      authToken: variables.ANTHROPIC_AUTH_TOKEN ?? key,
      headers: variables.ANTHROPIC_CUSTOM_HEADERS,
      profile: variables.AGENT_KERNEL_PROFILE,
      ...readModelOptions(variables),
    }
    return anthropicProvider(options, context)
  }
  return helper ? withApiKeyHelper(helper, signedInWith) : signedInWith()
}

/** It has variables of its own, so that a key meant for Anthropic never goes to it. */
function compatibleServer(context: ProviderContext): Provider {
  const { variables, mainModel } = context
  const baseURL = variables.AGENT_KERNEL_BASE_URL
  if (!baseURL) throw invalid("AGENT_KERNEL_PROVIDER is set, so set AGENT_KERNEL_BASE_URL to the server's address too.")
  const options = {
    ...readModelOptions(variables),
    baseURL,
    model: variables.AGENT_KERNEL_MODEL ?? mainModel ?? '',
    apiKey: variables.AGENT_KERNEL_API_KEY,
    headers: variables.AGENT_KERNEL_HEADERS,
  }
  if (variables.AGENT_KERNEL_PROVIDER === 'openai-compatible') {
    return openAIProvider({ ...options, api: variables.AGENT_KERNEL_OPENAI_API }, context)
  }
  // Such servers look for the key in one header or the other.
  return anthropicProvider({ ...options, authToken: options.apiKey, profile: 'plain' }, context)
}

function invalid(message: string): AgentKernelError {
  return new AgentKernelError('invalid_option', message)
}
