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
import { type NamedServer, parseServers, readServerFile } from './mcp-servers.js'
import type { Origin } from './origin.js'
import { readCommands, readSkills } from './skills.js'

const MANIFEST = join('.claude-plugin', 'plugin.json')

/** `shared` is what all plugins have in common. */
export async function readPlugin(
  paths: ConfigPaths,
  shared: Origin,
  config: SdkPluginConfig,
): Promise<Partial<Extensions>> {
  const root = resolve(paths.cwd, config.path)
  function failed(type: string, message: string): Partial<Extensions> {
    paths.warn(`The plugin ${config.path} was not loaded. ${message}`)
    return { pluginErrors: [{ plugin: config.path, type, message, path: root }] }
  }
  if (config.type !== 'local') return failed('generic-error', 'Only plugins of the type "local" are supported.')

  let manifest: Record<string, unknown>
  try {
    const [info, file] = await Promise.all([paths.local.stat(root), readJson(paths.local, join(root, MANIFEST))])
    if (info?.kind !== 'folder') return failed('path-not-found', `There is no folder at ${root}.`)
    manifest = file?.value ?? {}
  } catch (error) {
    return failed('manifest-parse-error', errorMessage(error))
  }

  const name = (typeof manifest.name === 'string' && manifest.name.trim()) || basename(root)
  const origin: Origin = {
    ...shared,
    prefix: `${name}:`,
    variables: { ...shared.variables, CLAUDE_PLUGIN_ROOT: root },
    env: { CLAUDE_PLUGIN_ROOT: root },
    bringsServers: shared.bringsServers && !config.skipMcpDiscovery,
  }
  const version = typeof manifest.version === 'string' && { version: manifest.version }
  return { ...(await readParts(paths, origin, root, manifest)), plugins: [{ name, path: root, ...version }] }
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
    const given: unknown[] = [usual, manifest[key]].flat()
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

  const [agents, skills, commands, servers, hooks] = await Promise.all([
    gather('agents', 'agents', (path) => readAgents(origin, path)),
    gather('skills', 'skills', (path) => readSkills(origin, path)),
    gather('commands', 'commands', (path) => readCommands(origin, path)),
    origin.bringsServers ? gather('mcpServers', '.mcp.json', readServers, takeServers) : [],
    origin.runsHooks
      ? gather('hooks', 'hooks/hooks.json', readHookFile, (inline) => parseHooks(origin, inline, manifestPath))
      : [],
  ])
  return {
    agents: Object.fromEntries(agents),
    skills: [...skills, ...commands],
    mcpServers: Object.fromEntries(servers.map(([name, config]) => [name, { config, source: 'plugin' }])),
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
