import { type Environment, isOn } from './objects.js'

/** Variables that serve only to reach a model. */
const MODEL_SECRETS = [
  'ANTHROPIC_API_KEY',
  'ANTHROPIC_AUTH_TOKEN',
  'ANTHROPIC_CUSTOM_HEADERS',
  'ANTHROPIC_FOUNDRY_API_KEY',
  'ANTHROPIC_FOUNDRY_AUTH_TOKEN',
  'AWS_BEARER_TOKEN_BEDROCK',
  'CLAUDE_CODE_OAUTH_TOKEN',
  'AGENT_KERNEL_API_KEY',
  'AGENT_KERNEL_HEADERS',
]

/**
 * A cloud's general credentials, by the variable that selects that cloud as the provider. They are removed only then,
 * since commands may otherwise need them.
 */
const CLOUD_SECRETS = {
  CLAUDE_CODE_USE_BEDROCK: [
    'AWS_ACCESS_KEY_ID',
    'AWS_SECRET_ACCESS_KEY',
    'AWS_SESSION_TOKEN',
    'AWS_WEB_IDENTITY_TOKEN_FILE',
    'AWS_CONTAINER_AUTHORIZATION_TOKEN',
    'AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE',
  ],
  CLAUDE_CODE_USE_VERTEX: ['GOOGLE_APPLICATION_CREDENTIALS'],
  CLAUDE_CODE_USE_FOUNDRY: ['AZURE_CLIENT_SECRET', 'AZURE_FEDERATED_TOKEN_FILE'],
}

/** The environment for a child process: the query's, without the model provider's credentials. */
export function withoutSecrets(env: Environment): Environment {
  const rest = { ...env }
  const inUse = Object.entries(CLOUD_SECRETS).flatMap(([cloud, names]) => (isOn(env[cloud]) ? names : []))
  for (const name of [...MODEL_SECRETS, ...inUse]) delete rest[name]
  return rest
}
