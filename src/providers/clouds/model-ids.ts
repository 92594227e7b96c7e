import type { Variables } from '../../config/index.js'
import { isAnthropicId } from '../models.js'

/** Bedrock and Vertex know the older models only with their dates. */
const DATES: Readonly<Record<string, string>> = {
  'claude-haiku-4-5': '20251001',
  'claude-sonnet-4': '20250514',
  'claude-sonnet-4-5': '20250929',
  'claude-opus-4': '20250514',
  'claude-opus-4-1': '20250805',
  'claude-opus-4-5': '20251101',
}

/** The inference profile that keeps a region's requests in its geography. The first match counts. */
const GEOGRAPHIES: readonly [regions: RegExp, prefix: string][] = [
  [/^us-gov-/, 'us-gov'],
  [/^us-/, 'us'],
  [/^eu-/, 'eu'],
  [/^ap-northeast-[13]$/, 'jp'],
  [/^ap-southeast-[246]$/, 'au'],
  [/^ap-/, 'apac'],
]

/** Any other kind of id, such as a profile or an ARN, is left as it is. */
export function toBedrockId(id: string, region: string, variables: Variables): string {
  if (!isAnthropicId(id)) return id
  const geography = GEOGRAPHIES.find(([regions]) => regions.test(region.toLowerCase()))?.[1]
  const prefix = variables.ANTHROPIC_BEDROCK_REGION_PREFIX ?? geography ?? 'global'
  const [name, date] = splitDate(id)
  const version = date ? `-${date}-v1:0` : ''
  return `${prefix}.anthropic.${name}${name === 'claude-opus-4-6' ? '-v1' : version}`
}

export function toVertexId(id: string): string {
  return splitDate(id).join('@')
}

function splitDate(id: string): [name: string, date?: string] {
  const name = id.replace(/-\d{8}$/, '')
  const date = name === id ? DATES[id] : id.slice(-8)
  return date ? [name, date] : [name]
}
