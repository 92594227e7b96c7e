// Builds the parts of a query in order. Each is handed what it needs, and refers to nothing that is built after it.
import { randomUUID } from 'node:crypto'
import { Conversation } from '../agent/conversation.js'
import { createAgentFactory, type SpawnSubagent } from '../agent/create-agent.js'
import { ExtensionRegistry } from '../agent/extensions.js'
import { createInitMessage } from '../agent/init-message.js'
import type { LiveConfig } from '../agent/live-config.js'
import { createPermissionManager } from '../agent/permissions.js'
import { PromptRecorder } from '../agent/prompts.js'
import { McpServerManager } from '../agent/servers.js'
import { SessionFactory } from '../agent/session.js'
import { SlashCommands } from '../agent/slash-commands.js'
import { TaskManager } from '../agent/tasks.js'
import { warnOfUnknownTools } from '../agent/tool-registry.js'
import { QueryWorkspace } from '../agent/workspace.js'
import type { Options } from '../api/index.js'
import { type Config, reloadConfig } from '../config/index.js'
import { HookRegistry } from '../hooks/registry.js'
import type { RunContext, Tracer } from '../loop/agent.js'
import { CostLedger } from '../loop/model/cost-ledger.js'
import type { PermissionManager } from '../loop/tool-call/permission-manager.js'
import { isHidden } from '../permissions/index.js'
import type { Supervisor } from '../ports/supervisor.js'
import { unlessAborted } from '../util/abort.js'
import { lazy } from '../util/lazy.js'
import type { Environment } from '../util/objects.js'
import { openTelemetry } from '../util/open-telemetry.js'
import type { QueryChannel } from './channel.js'
import { loadQueryConfig } from './load-config.js'

const loadSubagents = lazy(() => import('../agent/subagent.js'))

export interface BuildOptions {
  options: Options
  env: Environment
  cwd: string
  supervisor: Supervisor | undefined
}

/** The parts that the methods of a `Query` act on. Nothing outside this folder sees them together. */
export interface QueryParts {
  readonly config: LiveConfig
  readonly servers: McpServerManager
  readonly permissions: PermissionManager
  readonly workspace: QueryWorkspace
  readonly extensions: ExtensionRegistry
  readonly tasks: TaskManager
  readonly commands: SlashCommands
  readonly conversation: Conversation
  /** Reads the settings and extensions again, with changes to what the program gave. */
  reload(changes?: Pick<Options, 'settings' | 'plugins'>): Promise<void>
}

/** Whatever a part opens is registered with `caller.atEnd`, so that it is closed even if a later part fails. */
export async function buildQuery(caller: QueryChannel, given: BuildOptions): Promise<QueryParts> {
  const { options, env, cwd, supervisor } = given
  const { input, signal, emit, warn } = caller

  // What the query may do.
  const notices: string[] = []
  function warnOfFile(text: string): void {
    warn(text)
    notices.push(text)
  }
  const config = { current: await loadQueryConfig(options, { env, cwd, warn: warnOfFile }), owner: randomUUID() }
  const { provider, apiKeySource } = config.current
  const servers: McpServerManager = new McpServerManager(config, caller, () => permissions.policy.directories)
  const permissions = createPermissionManager(config.current, servers, caller)

  // Where it works, and what the user's files add.
  const workspace = new QueryWorkspace(config, permissions, caller)
  const includeHookEvents = options.includeHookEvents ?? false
  const hooks = new HookRegistry({ workspace, includeHookEvents, lifetime: signal, emit, warn })
  const extensions = new ExtensionRegistry(config.current, {
    hooks,
    servers,
    isHidden: (path) => isHidden(permissions.policy, path),
  })
  await extensions.load(config.current)
  workspace.programFolders = extensions.found.programFolders
  await workspace.startSandbox()

  // What its agents share, and how they are made.
  const ledger = new CostLedger(options.maxBudgetUsd, provider.name, supervisor?.spent.usd)
  const run: RunContext = {
    provider,
    workspace,
    permissions,
    ledger,
    supervisor,
    get requestOptions() {
      return config.current.request
    },
    denials: [],
    tracer: await createTracer(config.current),
    waitForReader: (stop) => caller.output.waitForReader(stop),
    warn,
  }
  const tasks = new TaskManager(emit)
  const createAgent = createAgentFactory({ config, caller, input, run, hooks, tasks, extensions, servers })
  const onBackgroundEnd = (): void => input.changed.notify()
  const subagentDeps = { config, caller, tasks, extensions, servers, createAgent, onBackgroundEnd }
  const spawn: SpawnSubagent = async (...args) => (await loadSubagents()).createSpawner(subagentDeps)(...args)

  // The session. Its servers start last, since they fire the main agent's hooks.
  const sessions = new SessionFactory({ config, caller, workspace, ledger, extensions, createAgent, spawn })
  const session = await sessions.open()
  await session.agent.reminders.loadInstructions('session_start')
  await unlessAborted(servers.connect(extensions.found.mcpServers, session.agent.hooks), signal)
  warnOfUnknownTools(session.agent, options, servers)

  // The conversation.
  const commands = new SlashCommands(extensions, options)
  const replaysPrompts = options.extraArgs?.['replay-user-messages'] !== undefined
  const conversation = new Conversation(session, {
    caller,
    input,
    sessions,
    commands,
    recorder: new PromptRecorder({ commands, extensions, workspace, replaysPrompts }),
    tasks,
    notices,
    createInitMessage: (agent) => createInitMessage(agent, { extensions, servers, commands, apiKeySource }),
  })

  async function reload(changes?: Pick<Options, 'settings' | 'plugins'>): Promise<void> {
    const next = await reloadConfig(config.current, changes)
    permissions.rebase(next.policy)
    await extensions.load(next)
    workspace.programFolders = extensions.found.programFolders
    config.current = next
  }

  return { config, servers, permissions, workspace, extensions, tasks, commands, conversation, reload }
}

async function createTracer({ variables }: Config): Promise<Tracer | undefined> {
  const api = await openTelemetry()
  if (!api) return undefined
  const { OtelTracer } = await import('../loop/otel-tracer.js')
  return new OtelTracer(api, variables.OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT ?? false)
}
