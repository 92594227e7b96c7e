import type { ModelRequest, Provider, ProviderFeatures } from '../../api/provider.js'
import type { Environment } from '../../util/objects.js'
import { catalog } from '../catalog.js'
import { type Link, linkOf } from '../link.js'
import type { OnEvent } from '../messages/events.js'
import { headersIn, modelOptionsIn } from '../variables.js'

export type CloudName = 'bedrock' | 'vertex' | 'foundry'

interface Cloud {
  features(env: Environment): ProviderFeatures
  localId(id: string, env: Environment): string
  load(): Promise<{ stream(request: ModelRequest, onEvent: OnEvent, link: Link): Promise<void> }>
}

/** Bedrock and Vertex know the older models only with their dates. */
const DATES: Readonly<Record<string, string>> = {
  'claude-haiku-4-5': '20251001',
  'claude-sonnet-4-5': '20250929',
  'claude-opus-4-5': '20251101',
}

const CLOUDS: Record<CloudName, Cloud> = {
  bedrock: {
    features: (env) => ({
      deferredTools: true,
      toolSearchByDefault: !env.ANTHROPIC_BEDROCK_BASE_URL,
      webSearch: false,
    }),
    localId(id, env) {
      const [name, date] = dated(id)
      const profile = (env.AWS_REGION || env.AWS_DEFAULT_REGION)?.startsWith('us-gov-') ? 'us-gov' : 'global'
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
    features: (env) => ({ deferredTools: true, toolSearchByDefault: !env.ANTHROPIC_FOUNDRY_BASE_URL, webSearch: true }),
    localId: (id) => id,
    load: () => import('./foundry.js'),
  },
}

/** Claude on one of the clouds. The code that signs in is loaded with the first request. */
export function cloudProvider(name: CloudName, env: Environment): Provider {
  const cloud = CLOUDS[name]
  const link = linkOf({ headers: headersIn(env, 'ANTHROPIC_CUSTOM_HEADERS') }, env)
  return {
    name,
    features: cloud.features(env),
    ...catalog(modelOptionsIn(env), { isPlain: () => false, localId: (id) => cloud.localId(id, env) }),
    stream: async (request, onEvent) => (await cloud.load()).stream(request, onEvent, link),
  }
}

function dated(id: string): [name: string, date?: string] {
  const name = id.replace(/-\d{8}$/, '')
  const date = name === id ? DATES[id] : id.slice(-8)
  return date ? [name, date] : [name]
}
