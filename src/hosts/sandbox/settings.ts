import { AgentKernelError } from '../../api/errors.js'
import type { SandboxSettings } from '../../api/sandbox.js'
import { isRecord } from '../../util/objects.js'
import { unenforceable } from './context.js'

/** The fields that are acted on. Any other in these groups would be a rule that silently did not hold. */
const KNOWN = {
  filesystem: ['allowWrite', 'denyWrite', 'allowRead', 'denyRead'],
  network: ['allowedDomains', 'deniedDomains', 'allowLocalBinding', 'strictAllowlist'],
  credentials: ['files', 'envVars'],
} as const

export type NetworkPolicy = 'none' | 'all' | { allowedDomains: string[]; deniedDomains: string[] }

export interface SandboxConfig {
  allowWrite: string[]
  denyWrite: string[]
  allowRead: string[]
  denyRead: string[]
  network: NetworkPolicy
  withheldVariables: string[]
  excluded: string[]
}

/** The option wins over the settings, but lists are joined, so that it cannot drop what they deny. */
export function mergeSandboxSettings(settings: SandboxSettings, option: SandboxSettings): SandboxSettings {
  const both = { ...settings }
  for (const [key, value] of Object.entries(option)) {
    const before = settings[key]
    if (Array.isArray(before) && Array.isArray(value)) both[key] = [...before, ...value]
    else both[key] = isRecord(before) && isRecord(value) ? mergeSandboxSettings(before, value) : (value ?? before)
  }
  return both
}

export function parseSandboxConfig(settings: SandboxSettings): SandboxConfig {
  refuseUnknown(settings)
  const { filesystem = {}, network = {}, credentials = {} } = settings
  const { files = [], envVars = [] } = credentials
  if ([...files, ...envVars].some(({ mode }) => mode !== 'deny')) {
    throw unenforceable("sandbox.credentials supports only the mode 'deny'.")
  }
  const excluded = texts('excludedCommands', settings.excludedCommands)
  return {
    allowWrite: texts('filesystem.allowWrite', filesystem.allowWrite),
    denyWrite: texts('filesystem.denyWrite', filesystem.denyWrite),
    allowRead: texts('filesystem.allowRead', filesystem.allowRead),
    denyRead: [...texts('filesystem.denyRead', filesystem.denyRead), ...files.map(({ path }) => path)],
    network: toNetworkPolicy(
      texts('network.allowedDomains', network.allowedDomains),
      texts('network.deniedDomains', network.deniedDomains),
    ),
    withheldVariables: envVars.map(({ name }) => name),
    excluded: excluded.map((pattern) => pattern.replace(/[: ]\*$/, '').trim()),
  }
}

function refuseUnknown(settings: SandboxSettings): void {
  for (const [group, known] of Object.entries<readonly string[]>(KNOWN)) {
    for (const [field, value] of Object.entries(settings[group] ?? {})) {
      const asksNothing = !value || (Array.isArray(value) && value.length === 0)
      if (asksNothing || known.includes(field)) continue
      throw unenforceable(`sandbox.${group}.${field} is not supported. These are: ${known.join(', ')}.`)
    }
  }
}

function texts(field: string, value: unknown = []): string[] {
  if (Array.isArray(value) && value.every((item) => typeof item === 'string' && item.trim() !== '')) return value
  throw new AgentKernelError('invalid_option', `sandbox.${field} must be a list of strings, none of them empty.`)
}

function toNetworkPolicy(allowedDomains: string[], deniedDomains: string[]): NetworkPolicy {
  if (allowedDomains.length === 0 || deniedDomains.includes('*')) return 'none'
  if (!allowedDomains.includes('*')) return { allowedDomains, deniedDomains }
  if (deniedDomains.length === 0) return 'all'
  throw unenforceable("deniedDomains cannot be combined with '*' in allowedDomains. List the domains to allow.")
}
