import { basename, join, resolve } from 'node:path'
import type { SdkPluginConfig } from '../../api/index.js'
import type { Extensions, HookSet } from '../../ports/project.js'
import { isRecord } from '../../util/objects.js'
import { errorMessage } from '../../util/text.js'
import { runInSlice } from '../../util/time-slice.js'
import { readJson } from '../json.js'
import type { ConfigPaths } from '../paths.js'
import { checkHooks, describeFaults } from '../settings/check.js'
import { createHookSet } from '../settings/hooks.js'
import { readAgents } from './agents.js'
import { findEnabledPlugins, type PluginLocation } from './installed-plugins.js'
import { type NamedServer, parseServers, readServerFile, toServerEntries } from './mcp-servers.js'
import type { Origin } from './origin.js'
import { readOutputStyles } from './output-styles.js'
import { collectPluginOptions } from './plugin-options.js'
import { readCommands, readSkills } from './skills.js'

const MANIFEST = join('.claude-plugin', 'plugin.json')

/** Those of the option first. Of two with one name, only the first is used. */
export async function readPlugins(
  paths: ConfigPaths,
  shared: Origin,
  given: SdkPluginConfig[],
): Promise<Partial<Extensions>[]> {
  const named = given.map((config) => ({ id: config.path, root: resolve(paths.cwd, config.path), config }))
  const locations = [...named, ...(await findEnabledPlugins(paths, shared.settings))]
  const plugins = await Promise.all(locations.map((location) => readPlugin(paths, shared, location)))
  const names = plugins.map((part) => part.plugins?.[0]?.name)
  return plugins.filter(
    (_, index) => index < given.length || names[index] === undefined || names.indexOf(names[index]) === index,
  )
}

/** `shared` is what all plugins have in common. */
async function readPlugin(paths: ConfigPaths, shared: Origin, location: PluginLocation): Promise<Partial<Extensions>> {
  const { id, root, entry, config } = location
  function failed(type: string, message: string): Partial<Extensions> {
    paths.warn(`The plugin ${id} was not loaded. ${message}`)
    return { pluginErrors: [{ plugin: id, type, message, path: root }] }
  }
  if (config && config.type !== 'local')
    return failed('generic-error', 'Only plugins of the type "local" are supported.')
  if (!root)
    return failed(
      'plugin-not-found',
      'It is in enabledPlugins, but not installed. Install it with Claude Code, or give its folder in the plugins option.',
    )

  let manifest: Record<string, unknown>
  try {
    const [info, file] = await Promise.all([paths.local.stat(root), readJson(paths.local, join(root, MANIFEST))])
    if (info?.kind !== 'folder') return failed('path-not-found', `There is no folder at ${root}.`)
    manifest = { ...entry, ...file?.value }
  } catch (error) {
    return failed('manifest-parse-error', errorMessage(error))
  }

  const name = (typeof manifest.name === 'string' && manifest.name.trim()) || location.name || basename(root)
  const fullId = config ? `${name}@inline` : id
  const folders = { CLAUDE_PLUGIN_ROOT: root, CLAUDE_PLUGIN_DATA: await prepareDataFolder(paths, fullId) }
  const options = collectPluginOptions(manifest, fullId, shared)
  const origin: Origin = {
    ...shared,
    kind: 'plugin',
    prefix: `${name}:`,
    variables: { ...shared.variables, ...folders, ...options.open },
    env: { ...folders, ...options.all },
    bringsServers: shared.bringsServers && !config?.skipMcpDiscovery,
  }
  if (manifest.lspServers) paths.warn(`The plugin ${name} has lspServers, which are not supported.`)
  const version = typeof manifest.version === 'string' && { version: manifest.version }
  const [parts, programFolders] = await Promise.all([
    readParts(paths, origin, root, manifest),
    findProgramFolder(paths, root),
  ])
  return { ...parts, programFolders, plugins: [{ name, path: root, ...version }] }
}

/** It outlives the plugin's updates. Under a read-only home it is missing, which only a plugin that uses it notices. */
async function prepareDataFolder({ local, configDir }: ConfigPaths, id: string): Promise<string> {
  const folder = join(configDir, 'plugins', 'data', id.replace(/[^\w-]/g, '-'))
  const exists = await local.stat(folder).catch(() => undefined)
  if (!exists) await local.writeFile(join(folder, '.keep'), new Uint8Array()).catch(() => {})
  return folder
}

async function findProgramFolder({ host, local, warn }: ConfigPaths, root: string): Promise<string[]> {
  const folder = join(root, 'bin')
  if ((await local.stat(folder).catch(() => undefined))?.kind !== 'folder') return []
  if (!folder.includes(':') && (await host.describe()).local) return [folder]
  warn(`${folder} is not put on the PATH, since commands run on another machine or its name has a colon.`)
  return []
}

async function readParts(
  { local }: ConfigPaths,
  origin: Origin,
  root: string,
  manifest: Record<string, unknown>,
): Promise<Partial<Extensions>> {
  /** A part is in its usual place, and wherever else the manifest says: at more paths, or written out in it. */
  async function gather<Item>(
    key: string,
    usual: string,
    read: (path: string) => Promise<Item[]>,
    take?: (inline: Record<string, unknown>) => Promise<Item[]>,
  ): Promise<Item[]> {
    // Several entries of a marketplace may share a folder, each with its own choice of what is in it.
    const isWhole = manifest.strict === false && manifest[key] !== undefined
    const given: unknown[] = [isWhole ? [] : usual, manifest[key]].flat()
    const paths = new Set(given.flatMap((path) => (typeof path === 'string' ? resolve(root, path) : [])))
    const inline = take ? given.filter(isRecord).map(take) : []
    return (await Promise.all([...[...paths].map(read), ...inline])).flat()
  }
  async function readHookFile(path: string): Promise<HookSet[]> {
    const file = await readJson(local, path).catch((error) =>
      origin.warn(`${errorMessage(error)} Its hooks are not run.`),
    )
    return file ? parseHooks(origin, file.value, path, file.text) : []
  }
  const manifestPath = join(root, MANIFEST)
  const readServers = (path: string): Promise<NamedServer[]> => readServerFile(origin, local, path)
  const takeServers = (table: Record<string, unknown>): Promise<NamedServer[]> =>
    parseServers(origin, table, manifestPath)

  const [agents, skills, commands, outputStyles, servers, hooks] = await Promise.all([
    gather('agents', 'agents', (path) => readAgents(origin, path)),
    gather('skills', 'skills', (path) => readSkills(origin, path)),
    gather('commands', 'commands', (path) => readCommands(origin, path)),
    gather('outputStyles', 'output-styles', (path) => readOutputStyles(origin, path)),
    origin.bringsServers ? gather('mcpServers', '.mcp.json', readServers, takeServers) : [],
    origin.runsHooks
      ? gather('hooks', 'hooks/hooks.json', readHookFile, (inline) => parseHooks(origin, inline, manifestPath))
      : [],
  ])
  const own = [...skills, ...commands]
  // An agent means its own plugin's skill, whatever other plugins have one of that name.
  const qualify = (name: string): string => own.find(({ aliases }) => aliases?.includes(name))?.name ?? name
  for (const [, agent] of agents) agent.skills &&= agent.skills.map(qualify)
  return {
    agents: Object.fromEntries(agents),
    skills: own,
    outputStyles,
    mcpServers: toServerEntries(servers, { source: 'plugin' }),
    hooks,
  }
}

/** The table of events may stand by itself or under `hooks`. */
async function parseHooks(
  origin: Origin,
  given: Record<string, unknown>,
  path: string,
  json?: string,
): Promise<HookSet[]> {
  const { usable, faults } = await runInSlice(() => checkHooks(given.hooks ?? given))
  for (const sentence of await describeFaults(faults, path, json)) origin.warn(sentence)
  return [{ ...createHookSet(usable, path, origin), env: origin.env }]
}
