import { defineEntries } from '../entry.js'
import { choice, text, toggle } from './schemas.js'

export const BEDROCK_VARIABLES = defineEntries(
  { reader: 'providers', setBy: 'user' },
  {
    CLAUDE_CODE_USE_BEDROCK: { schema: toggle, description: 'Chooses Amazon Bedrock.' },
    ANTHROPIC_BEDROCK_BASE_URL: { schema: text, description: 'Another address for it.' },
    CLAUDE_CODE_SKIP_BEDROCK_AUTH: { schema: toggle, description: 'A gateway signs in.' },
    AWS_REGION: { schema: text, description: 'Default: `AWS_DEFAULT_REGION`.' },
    AWS_DEFAULT_REGION: { schema: text, description: "Default: the profile's region, or `us-east-1`." },
    ANTHROPIC_BEDROCK_REGION_PREFIX: {
      schema: choice(['us', 'us-gov', 'eu', 'jp', 'au', 'apac', 'global']),
      strict: true,
      description: "The inference profiles that aliases stand for. Default: those of the region's geography.",
    },
    AWS_BEARER_TOKEN_BEDROCK: { schema: text, secret: true, description: 'A Bedrock API key.' },
    AWS_ACCESS_KEY_ID: { schema: text, secret: 'CLAUDE_CODE_USE_BEDROCK', description: 'Access keys.' },
    AWS_SECRET_ACCESS_KEY: { schema: text, secret: 'CLAUDE_CODE_USE_BEDROCK', description: 'Access keys.' },
    AWS_SESSION_TOKEN: { schema: text, secret: 'CLAUDE_CODE_USE_BEDROCK', description: 'Access keys.' },
    AWS_PROFILE: { schema: text, description: 'The profile to sign in with.' },
    AWS_CONFIG_FILE: { schema: text, description: 'Where profiles are.' },
    AWS_SHARED_CREDENTIALS_FILE: { schema: text, description: 'Where profiles are.' },
    AWS_WEB_IDENTITY_TOKEN_FILE: { schema: text, secret: 'CLAUDE_CODE_USE_BEDROCK', description: 'A web identity.' },
    AWS_ROLE_ARN: { schema: text, description: 'The role of that identity.' },
    AWS_ROLE_SESSION_NAME: { schema: text, description: 'The role of that identity.' },
    AWS_ENDPOINT_URL_STS: { schema: text, description: 'Another address for assuming roles.' },
    AWS_ENDPOINT_URL: { schema: text, description: 'Another address for assuming roles.' },
    AWS_CONTAINER_CREDENTIALS_RELATIVE_URI: { schema: text, description: "Where a container's credentials are." },
    AWS_CONTAINER_CREDENTIALS_FULL_URI: { schema: text, description: "Where a container's credentials are." },
    AWS_CONTAINER_AUTHORIZATION_TOKEN: {
      schema: text,
      secret: 'CLAUDE_CODE_USE_BEDROCK',
      description: 'The token to ask for them with.',
    },
    AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE: {
      schema: text,
      secret: 'CLAUDE_CODE_USE_BEDROCK',
      description: 'The token to ask for them with.',
    },
    AWS_EC2_METADATA_DISABLED: { schema: toggle, description: 'The instance is not asked for credentials.' },
  },
)

export const VERTEX_VARIABLES = defineEntries(
  { reader: 'providers', setBy: 'user' },
  {
    CLAUDE_CODE_USE_VERTEX: { schema: toggle, description: 'Chooses Vertex AI.' },
    ANTHROPIC_VERTEX_BASE_URL: { schema: text, description: 'Another address for it.' },
    CLAUDE_CODE_SKIP_VERTEX_AUTH: { schema: toggle, description: 'A gateway signs in.' },
    ANTHROPIC_VERTEX_PROJECT_ID: { schema: text, description: "The project's id." },
    GOOGLE_CLOUD_PROJECT: { schema: text, description: "The project's id." },
    CLOUD_ML_REGION: { schema: text, description: 'Default: `global`.' },
    GOOGLE_APPLICATION_CREDENTIALS: {
      schema: text,
      secret: 'CLAUDE_CODE_USE_VERTEX',
      description: 'A file of credentials.',
    },
    CLOUDSDK_CONFIG: { schema: text, description: "Where gcloud's default credentials are looked for." },
    APPDATA: { schema: text, description: "Where gcloud's default credentials are looked for." },
    METADATA_SERVER_DETECTION: { schema: text, description: '`none`: the machine is not asked for credentials.' },
  },
)

export const FOUNDRY_VARIABLES = defineEntries(
  { reader: 'providers', setBy: 'user' },
  {
    CLAUDE_CODE_USE_FOUNDRY: { schema: toggle, description: 'Chooses Microsoft Foundry.' },
    ANTHROPIC_FOUNDRY_RESOURCE: { schema: text, description: "The resource's name." },
    ANTHROPIC_FOUNDRY_BASE_URL: { schema: text, description: "An address in place of the resource's." },
    CLAUDE_CODE_SKIP_FOUNDRY_AUTH: { schema: toggle, description: 'A gateway signs in.' },
    ANTHROPIC_FOUNDRY_API_KEY: { schema: text, secret: true, description: 'Sent as `x-api-key`.' },
    ANTHROPIC_FOUNDRY_AUTH_TOKEN: { schema: text, secret: true, description: 'Sent as a bearer token.' },
    AZURE_TENANT_ID: { schema: text, description: 'Who signs in to Entra ID.' },
    AZURE_CLIENT_ID: { schema: text, description: 'Who signs in to Entra ID.' },
    AZURE_CLIENT_SECRET: { schema: text, secret: 'CLAUDE_CODE_USE_FOUNDRY', description: 'What it signs in with.' },
    AZURE_FEDERATED_TOKEN_FILE: {
      schema: text,
      secret: 'CLAUDE_CODE_USE_FOUNDRY',
      description: 'What it signs in with.',
    },
    AZURE_TOKEN_CREDENTIALS: {
      schema: text,
      description:
        '`dev` or `AzureCliCredential` skips the managed identity; `prod` or `ManagedIdentityCredential` skips `az login`.',
    },
    AZURE_AUTHORITY_HOST: { schema: text, description: 'Another address for Entra ID.' },
  },
)
