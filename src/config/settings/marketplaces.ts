import type { Settings } from '../../api/index.js'
import { isRecord } from '../../util/objects.js'

/** The path in a marketplace's `source`, if it is on this machine. */
export function findMarketplacePath(source: unknown): string | undefined {
  const isOnDisk = isRecord(source) && (source.source === 'directory' || source.source === 'file')
  return isOnDisk && typeof source.path === 'string' ? source.path : undefined
}

/** The keys of the marketplaces whose plugins would run without having been installed. */
export function listFolderMarketplaces({ extraKnownMarketplaces: all }: Settings): string[] {
  return Object.entries(isRecord(all) ? all : {})
    .filter(([, marketplace]) => isRecord(marketplace) && findMarketplacePath(marketplace.source) !== undefined)
    .map(([name]) => `extraKnownMarketplaces.${name}`)
}
