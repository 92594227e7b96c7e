import type { ModelRequest, Provider, ProviderFeatures } from '../../api/provider.js'
import type { Variables } from '../../config/index.js'
import { catalog, readModelOptions } from '../catalog.js'
import type { OnEvent } from '../messages/events.js'
import { createLink, type ModelTransport, type ProviderContext } from '../transport.js'

export type CloudName = 'bedrock' | 'vertex' | 'foundry'

interface Cloud {
  features(variables: Variables): ProviderFeatures
  localId(id: string, variables: Variables): string
  load(): Promise<{ stream(request: ModelRequest, onEvent: OnEvent, transport: ModelTransport): Promise<void> }>
}

/** Bedrock and Vertex know the older models only with their dates. */
const DATES: Readonly<Record<string, string>> = {
  'claude-haiku-4-5': '20251001',
  'claude-sonnet-4-5': '20250929',
  'claude-opus-4-5': '20251101',
}

const CLOUDS: Record<CloudName, Cloud> = {
  bedrock: {
    features: (variables) => ({
      deferredTools: true,
      toolSearchByDefault: !variables.ANTHROPIC_BEDROCK_BASE_URL,
      webSearch: false,
    }),
    localId(id, variables) {
      const [name, date] = dated(id)
      const profile = (variables.AWS_REGION || variables.AWS_DEFAULT_REGION)?.startsWith('us-gov-')
        ? 'us-gov'
        : 'global'
      const version = date ? `-${date}-v1:0` : ''
      return `${profile}.anthropic.${name}${name === 'claude-opus-4-6' ? '-v1' : version}`
    },
    load: () => import('./bedrock.js'),
  },
  vertex: {
    features: () => ({ deferredTools: true, toolSearchByDefault: false, webSearch: true }),
    localId: (id) => dated(id).join('@'),
    load: () => import('./vertex.js'),
  },
  foundry: {
    features: (variables) => ({
      deferredTools: true,
      toolSearchByDefault: !variables.ANTHROPIC_FOUNDRY_BASE_URL,
      webSearch: true,
    }),
    localId: (id) => id,
    load: () => import('./foundry.js'),
  },
}

/** Claude on one of the clouds. The code that signs in is loaded with the first request. */
export function cloudProvider(name: CloudName, context: ProviderContext): Provider {
  const { variables } = context
  const cloud = CLOUDS[name]
  const transport = createLink({ headers: variables.ANTHROPIC_CUSTOM_HEADERS }, context)
  return {
    name,
    features: cloud.features(variables),
    ...catalog(readModelOptions(variables), { isPlain: () => false, localId: (id) => cloud.localId(id, variables) }),
    stream: async (request, onEvent) => (await cloud.load()).stream(request, onEvent, transport),
  }
}

function dated(id: string): [name: string, date?: string] {
  const name = id.replace(/-\d{8}$/, '')
  const date = name === id ? DATES[id] : id.slice(-8)
  return date ? [name, date] : [name]
}
