import type { ModelRequest, Provider, ProviderFeatures } from '../../api/provider.js'
import type { Variables } from '../../config/index.js'
import { catalog, readModelOptions } from '../catalog.js'
import type { OnEvent } from '../messages/events.js'
import { learnFromRefusals } from '../messages/refusals.js'
import type { ClaudeRequest } from '../models.js'
import { createLink, type ModelTransport, type ProviderContext } from '../transport.js'
import { toBedrockId, toVertexId } from './model-ids.js'

export type CloudName = 'bedrock' | 'vertex' | 'foundry'

interface Cloud {
  features(variables: Variables): ProviderFeatures
  /** What is still a beta on this cloud. */
  betas: { toolSearch: string; webSearch?: string }
  localId(id: string, variables: Variables): string
  load(): Promise<{ stream(request: ClaudeRequest, onEvent: OnEvent, transport: ModelTransport): Promise<void> }>
}

const TOOL_SEARCH_BETA = 'tool-search-tool-2025-10-19'
const WEB_SEARCH_BETA = 'web-search-2025-03-05'

const CLOUDS: Record<CloudName, Cloud> = {
  bedrock: {
    features: (variables) => ({
      deferredTools: true,
      toolSearchByDefault: !variables.ANTHROPIC_BEDROCK_BASE_URL,
      webSearch: false,
    }),
    betas: { toolSearch: TOOL_SEARCH_BETA },
    localId(id, variables) {
      // A region from the AWS profile is known only once a request has read that file.
      const region = variables.AWS_REGION ?? variables.AWS_DEFAULT_REGION
      return region ? toBedrockId(id, region, variables) : id
    },
    load: () => import('./bedrock.js'),
  },
  vertex: {
    features: () => ({ deferredTools: true, toolSearchByDefault: false, webSearch: true }),
    betas: { toolSearch: TOOL_SEARCH_BETA, webSearch: WEB_SEARCH_BETA },
    localId: toVertexId,
    load: () => import('./vertex.js'),
  },
  foundry: {
    features: (variables) => ({
      deferredTools: true,
      toolSearchByDefault: !variables.ANTHROPIC_FOUNDRY_BASE_URL,
      webSearch: true,
    }),
    betas: { toolSearch: 'advanced-tool-use-2025-11-20', webSearch: WEB_SEARCH_BETA },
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
    stream: learnFromRefusals(async (request, onEvent) => {
      const { stream } = await cloud.load()
      return stream({ ...request, betas: listBetas(request, cloud) }, onEvent, transport)
    }),
  }
}

function listBetas(request: ModelRequest, cloud: Cloud): string[] {
  const betas = [...(request.betas ?? [])]
  if (request.defersTools) betas.push(cloud.betas.toolSearch)
  if (request.webSearch && cloud.betas.webSearch) betas.push(cloud.betas.webSearch)
  return betas
}
