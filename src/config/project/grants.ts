// What a project's files would run or allow, for a person who is to decide whether to trust it.
import { relative } from 'node:path'
import type { McpServerConfigForProcessTransport, ProjectGrant, ProjectTrust, Settings } from '../../api/index.js'
import type { Extensions, HookSet } from '../../ports/project.js'
import { isRecord } from '../../util/objects.js'
import type { Config } from '../config.js'
import { createHookSet } from '../settings/hooks.js'
import { getSetting } from '../settings/keys.js'
import { readLayers } from '../settings/layers.js'
import { hasTrustMark, isProjects } from '../settings/trust.js'
import { readProjectExtensions } from './extensions.js'

/** Besides hooks and allow rules. A variable such as PATH chooses what runs, and a sandbox lets commands run unasked. */
const GRANTING_SETTINGS = [
  'env',
  'enabledPlugins',
  'extraKnownMarketplaces',
  'pluginConfigs',
  'permissions.additionalDirectories',
  'permissions.blockReadsExemptPaths',
  'sandbox.enabled',
]

export async function readProjectTrust({ paths, settings, options }: Config): Promise<ProjectTrust> {
  const { projectRoot } = paths
  const [isTrusted, layers, extensions] = await Promise.all([
    hasTrustMark(paths),
    readLayers(paths, {}),
    readProjectExtensions(paths, { settings, strictMcpConfig: options.strictMcpConfig }),
  ])
  const files = layers.filter(isProjects)
  const grants = [
    ...files.flatMap((file) => grantsOfSettings(file.settings, relative(projectRoot, file.path ?? ''))),
    ...extensions.flatMap(grantsOfExtensions),
  ]
  return { projectRoot, isTrusted, grants }
}

function grantsOfSettings(settings: Settings, source: string): ProjectGrant[] {
  const { hooks, permissions } = settings
  const keys = [
    ...GRANTING_SETTINGS,
    ...(permissions?.defaultMode === 'acceptEdits' ? ['permissions.defaultMode'] : []),
  ]
  const values = keys.flatMap((key) => {
    const value = getSetting(settings, key)
    const isSet = typeof value === 'object' && value !== null ? Object.keys(value).length > 0 : Boolean(value)
    return isSet ? `${key}: ${JSON.stringify(value)}` : []
  })
  return [
    ...grantsOfHooks(hooks && createHookSet(hooks, source, { settings: {}, warn: () => {} }), source),
    ...toGrants('rule', permissions?.allow ?? [], source),
    ...toGrants('setting', values, source),
  ]
}

function grantsOfExtensions({ mcpServers = {}, skills = [], agents = {} }: Partial<Extensions>): ProjectGrant[] {
  const servers = Object.values(mcpServers).map(({ config }) => describeServer(config))
  return [
    ...toGrants('server', servers, '.mcp.json'),
    ...skills.flatMap(({ kind, name, hookSet, allowedTools }) => [
      ...grantsOfHooks(hookSet, `${kind} ${name}`),
      ...toGrants('rule', allowedTools, `${kind} ${name}`),
    ]),
    ...Object.entries(agents).flatMap(([name, { hookSet, mcpServers: specs = [] }]) => {
      const own = specs.flatMap((spec) => (isRecord(spec) ? Object.values(spec) : []))
      return [
        ...grantsOfHooks(hookSet, `agent ${name}`),
        ...toGrants('server', own.map(describeServer), `agent ${name}`),
      ]
    }),
  ]
}

function grantsOfHooks(set: HookSet | undefined, source: string): ProjectGrant[] {
  const details = Object.entries(set?.hooks ?? {}).flatMap(([event, matchers = []]) =>
    matchers
      .flatMap(({ hooks }) => hooks)
      .flatMap((hook) => {
        if (hook.type === 'command') return `${event}: ${[hook.command, ...(hook.args ?? [])].join(' ')}`
        return hook.type === 'http' ? `${event}: ${hook.url}` : []
      }),
  )
  return toGrants('hook', details, source)
}

function describeServer(config: McpServerConfigForProcessTransport): string {
  if ('command' in config) return [config.command, ...(config.args ?? [])].join(' ')
  return 'url' in config ? config.url : ''
}

function toGrants(kind: ProjectGrant['kind'], details: readonly string[], source: string): ProjectGrant[] {
  return details.map((detail) => ({ kind, detail, source }))
}
