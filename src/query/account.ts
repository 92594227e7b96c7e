import type { AccountInfo } from '../api/index.js'
import type { Config } from '../config/index.js'

export function describeAccount({ provider, apiKeySource }: Config): AccountInfo {
  const cloud = (['bedrock', 'vertex', 'foundry'] as const).find((name) => name === provider.name)
  const apiProvider = cloud ?? (provider.name === 'anthropic' ? 'firstParty' : 'gateway')
  return { apiProvider, ...(apiKeySource !== 'none' && { apiKeySource }) }
}
