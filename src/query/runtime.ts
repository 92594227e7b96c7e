// Resolves the options into the parts that a query keeps from its start to its end.
import { resolve } from 'node:path'
import { AgentKernelError } from '../api/errors.js'
import type { Host } from '../api/host.js'
import type { AgentDefinition, Options, SdkPluginConfig, Settings } from '../api/index.js'
import { HookRegistry } from '../hooks/registry.js'
import { localHost } from '../hosts/local.js'
import type { Run } from '../loop/agent.js'
import { Ledger } from '../loop/ledger.js'
import { TaskBoard } from '../loop/tasks.js'
import type { McpServers } from '../mcp/servers.js'
import { isHidden } from '../permissions/index.js'
import type { Extensions, Instructions } from '../ports/project.js'
import { BUILT_IN_AGENTS } from '../prompt/agents.js'
import { providerFromEnv } from '../providers/from-env.js'
import { type LoadedSettings, loadExtensions, loadInstructions, loadSettings, type Places } from '../settings/index.js'
import { configDirOf, homeOf } from '../util/folders.js'
import { type Environment, isOn } from '../util/objects.js'
import { openTelemetry } from '../util/open-telemetry.js'
import type { Line } from './line.js'
import { tuningOf } from './models.js'
import { authorityFor, policyFor } from './permissions.js'
import { QueryWorkspace } from './workspace.js'

export interface Runtime {
  /** Changes with `applyFlagSettings` and `reloadPlugins`. */
  options: Options
  readonly line: Line
  readonly places: Places
  readonly platform: string
  /** The query's environment, with what trusted settings add to it. */
  readonly env: Environment
  readonly run: Run
  readonly workspace: QueryWorkspace
  readonly hooks: HookRegistry
  readonly tasks: TaskBoard
  readonly instructions: Instructions
  /** Faults in the user's files, for the first turn to report. */
  readonly notices: string[]
  settings: LoadedSettings
  extensions: Extensions
  agents: Readonly<Record<string, AgentDefinition>>
  /** Absent until there is a server. */
  mcp: McpServers | undefined
}

export async function createRuntime(options: Options, given: Environment, cwd: string, line: Line): Promise<Runtime> {
  const notices: string[] = []
  const host = options.host ?? localHost()
  const [info, root] = await Promise.all([host.describe(), rootOf(cwd, host)])
  const places = placesOf(options, given, root, host, (text) => {
    line.warn(text)
    notices.push(text)
  })
  const settings = await loadSettings(places, options)
  const env = { ...given, ...settings.providerEnv }
  const provider = options.provider ?? providerFromEnv(env, options.model ?? settings.effective.model)

  const home = info.home ?? places.home
  const authority = await authorityFor({ options, settings, places, home, line }, () => runtime.mcp)
  const hides = (path: string): boolean => isHidden(authority.policy, path)
  const extensions = await loadExtensions(places, { isHidden: hides, ...options, settings })
  const workspace = new QueryWorkspace({
    host,
    info,
    root,
    home,
    env,
    added: settings.env,
    authority,
    atEnd: line.atEnd,
  })
  await workspace.confine(settings.effective.sandbox, options.sandbox)

  const { emit, warn, supervisor } = line
  const run: Run = {
    provider,
    workspace,
    authority,
    ledger: new Ledger(options.maxBudgetUsd, provider.name, supervisor?.spent.usd),
    supervisor,
    tuning: tuningOf(options, settings.effective, env, provider),
    denials: [],
    tracer: await tracerOf(env),
    readerCaughtUp: (signal) => line.outbox.caughtUp(signal),
    warn,
  }
  const runtime: Runtime = {
    options,
    line,
    places,
    platform: info.platform,
    env,
    run,
    workspace,
    hooks: new HookRegistry({
      workspace,
      includeHookEvents: options.includeHookEvents ?? false,
      lifetime: line.lifetime.signal,
      emit,
      warn,
    }),
    tasks: new TaskBoard(emit),
    instructions: loadInstructions(places, settings.effective, hides),
    notices,
    settings,
    extensions,
    agents: BUILT_IN_AGENTS,
    mcp: undefined,
  }
  adopt(runtime)
  return runtime
}

/** Reads the settings and extensions again, with changes to what the program gave. */
export async function reload(
  runtime: Runtime,
  changes: { settings?: Settings; plugins?: SdkPluginConfig[] } = {},
): Promise<void> {
  const { places, line, workspace } = runtime
  const options = { ...runtime.options, ...changes }
  const settings = await loadSettings(places, options)
  const { authority } = runtime.run
  authority.rebase(await policyFor({ options, settings, places, home: workspace.home, line }))
  const extensions = await loadExtensions(places, {
    ...options,
    settings,
    isHidden: (path) => isHidden(authority.policy, path),
  })
  workspace.added = settings.env
  Object.assign(runtime, { options, settings, extensions })
  adopt(runtime)
}

function adopt(runtime: Runtime): void {
  const { options, settings, extensions } = runtime
  runtime.hooks.load(options.hooks, [...settings.hooks, ...extensions.hooks])
  const own = { ...extensions.agents, ...options.agents }
  runtime.agents = Object.keys(own).length > 0 ? { ...BUILT_IN_AGENTS, ...own } : BUILT_IN_AGENTS
}

async function tracerOf(env: Environment): Promise<Run['tracer']> {
  const api = await openTelemetry()
  if (!api) return undefined
  const { Tracer } = await import('../loop/tracer.js')
  return new Tracer(api, isOn(env.OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT))
}

async function rootOf(cwd: string, host: Host): Promise<string> {
  const [root, info] = await Promise.all([host.realPath(cwd), host.stat(cwd)])
  if (info?.kind === 'folder') return root
  throw new AgentKernelError(
    'cwd_not_found',
    `cwd must be a folder, but ${cwd} ${info ? 'is not one' : 'does not exist'}.`,
  )
}

function placesOf(options: Options, env: Environment, cwd: string, host: Host, warn: Places['warn']): Places {
  return {
    cwd,
    projectRoot: resolve(cwd, options.projectConfigRoot ?? '.'),
    host,
    local: localHost(),
    configDir: configDirOf(env),
    home: homeOf(env),
    env,
    sources: options.settingSources ?? ['user', 'project', 'local'],
    trustProject: options.trustProject,
    warn,
  }
}
