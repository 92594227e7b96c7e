// Finds on disk the plugins that `enabledPlugins` names. Nothing is downloaded.
import { basename, dirname, join, resolve } from 'node:path'
import type { SdkPluginConfig, Settings } from '../../api/index.js'
import { isRecord } from '../../util/objects.js'
import { errorMessage } from '../../util/text.js'
import { readJson } from '../json.js'
import { type ConfigPaths, stepsBelow } from '../paths.js'
import { findMarketplacePath } from '../settings/marketplaces.js'

const MAX_PLUGINS = 500

type Table = Record<string, unknown>

export interface PluginLocation {
  /** `name@marketplace`, or the path that the option gives. */
  id: string
  /** Absent if it is not installed. */
  root: string | undefined
  /** Its name in its marketplace, if it is from one. */
  name?: string
  /** What the marketplace says of it, which stands in for a manifest or adds to it. */
  entry?: Record<string, unknown>
  config?: SdkPluginConfig
}

interface Marketplace {
  /** Set if the marketplace is a folder of the user's own, whose plugins are used where they are. */
  ownFolder?: string
  entries: Table[]
}

export async function findEnabledPlugins(paths: ConfigPaths, settings: Settings): Promise<PluginLocation[]> {
  const ids = Object.entries(settings.enabledPlugins ?? {}).flatMap(([id, isEnabled]) => (isEnabled ? id : []))
  if (ids.length === 0) return []
  if (ids.length > MAX_PLUGINS) paths.warn(`Only the first ${MAX_PLUGINS} of enabledPlugins are loaded.`)
  const [installed, known] = await Promise.all([
    readTable(paths, join(paths.configDir, 'plugins', 'installed_plugins.json')),
    readTable(paths, join(paths.configDir, 'plugins', 'known_marketplaces.json')),
  ])

  const marketplaces = new Map<string, Marketplace>()
  const locations: PluginLocation[] = []
  for (const id of ids.slice(0, MAX_PLUGINS)) {
    const [name = id, from = ''] = id.split('@')
    const declared = { ...toTable(known[from]), ...toTable(toTable(settings.extraKnownMarketplaces)[from]) }
    const marketplace = marketplaces.get(from) ?? (await readMarketplace(paths, declared))
    marketplaces.set(from, marketplace)

    const entry = marketplace.entries.find((each) => each.name === name)
    const { ownFolder } = marketplace
    const inPlace = ownFolder && typeof entry?.source === 'string' ? resolve(ownFolder, entry.source) : undefined
    locations.push({ id, name, entry, root: inPlace ?? findInstallPath(paths, toTable(installed.plugins)[id]) })
  }
  return locations
}

/** A plugin may be installed once for the user and once for each project, at different versions. */
function findInstallPath({ projectRoot }: ConfigPaths, record: unknown): string | undefined {
  const copies = [record].flat().map(toTable)
  const { installPath } =
    copies.find(({ projectPath }) => typeof projectPath === 'string' && stepsBelow(projectPath, projectRoot)) ??
    copies.find(({ projectPath }) => projectPath === undefined) ??
    toTable(copies[0])
  return typeof installPath === 'string' ? installPath : undefined
}

async function readMarketplace(paths: ConfigPaths, { source, installLocation }: Table): Promise<Marketplace> {
  const ownPath = findMarketplacePath(source)?.replace(/^~(?=\/)/, () => paths.home)
  const location = ownPath ?? installLocation
  if (typeof location !== 'string') return { entries: [] }

  const path = resolve(paths.projectRoot, location)
  const file = path.endsWith('.json') ? path : join(path, '.claude-plugin', 'marketplace.json')
  const { plugins, metadata } = await readTable(paths, file)
  const folder = basename(dirname(file)) === '.claude-plugin' ? dirname(dirname(file)) : dirname(file)
  const { pluginRoot } = toTable(metadata)
  const entries = (Array.isArray(plugins) ? plugins : []).map(toTable).map((entry) => {
    const isBareName =
      typeof pluginRoot === 'string' && typeof entry.source === 'string' && !entry.source.startsWith('.')
    return isBareName ? { ...entry, source: `${pluginRoot}/${entry.source}` } : entry
  })
  return { entries, ownFolder: ownPath && folder }
}

async function readTable({ local, warn }: ConfigPaths, path: string): Promise<Table> {
  const file = await readJson(local, path).catch((error) => warn(errorMessage(error)))
  return file?.value ?? {}
}

function toTable(value: unknown): Table {
  return isRecord(value) ? value : {}
}
