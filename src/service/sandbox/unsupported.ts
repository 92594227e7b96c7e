import type { CloudConfig } from '../wire.js'

/** The package managers that have something to install, with its names. */
export function listPackages({ packages }: Partial<CloudConfig>): [manager: string, names: string[]][] {
  return Object.entries(packages ?? {}).filter(([, names]) => Array.isArray(names) && names.length > 0)
}

/** For a server that `flag` has left without a sandbox of its own. */
export function findNeedOfSandbox(config: Partial<CloudConfig>, flag: string): string | undefined {
  const [manager] = listPackages(config)[0] ?? []
  if (manager) return `config.packages.${manager} is not supported, because the server runs with ${flag}.`
  if (config.networking?.type !== 'limited') return undefined
  return `config.networking of type limited cannot be enforced, because the server runs with ${flag}.`
}
