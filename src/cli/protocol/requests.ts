// The client's requests, each of which is a method of the query.
import type { Query } from '../../api/index.js'
import type { Fields } from '../../util/control-frames.js'
import type { ClientServers } from './servers.js'

type FieldType = 'string' | 'number' | 'boolean' | 'object'

/** Reads the fields of one request. The query's methods check the values further. */
interface FieldReader {
  needs<Value>(name: string, kind: FieldType): Value
  may<Value>(name: string, kind: FieldType): Value | undefined
}

type Handler = (query: Query, read: FieldReader, servers: ClientServers) => Promise<unknown>

const HANDLERS: Record<string, Handler> = {
  interrupt: (query) => query.interrupt(),
  set_permission_mode: (query, { needs }) => query.setPermissionMode(needs('mode', 'string')),
  set_model: (query, { may }) => query.setModel(may('model', 'string')),
  set_max_thinking_tokens: (query, { may }) =>
    query.setMaxThinkingTokens(may<number>('max_thinking_tokens', 'number') ?? null, may('thinking_display', 'string')),
  apply_flag_settings: (query, { needs }) => query.applyFlagSettings(needs('settings', 'object')),
  update_settings: (query, { needs }) => query.updateSettings(needs('source', 'string'), needs('settings', 'object')),
  list_models: async (query) => ({ models: await query.supportedModels() }),
  get_context_usage: (query) => query.getContextUsage(),
  get_usage: (query) => query.usage_EXPERIMENTAL_MAY_CHANGE_DO_NOT_RELY_ON_THIS_API_YET(),

  mcp_status: async (query) => ({ mcpServers: await query.mcpServerStatus() }),
  mcp_reconnect: (query, { needs }) => query.reconnectMcpServer(needs('serverName', 'string')),
  mcp_toggle: (query, { needs }) => query.toggleMcpServer(needs('serverName', 'string'), needs('enabled', 'boolean')),
  mcp_set_servers: (query, { needs }, servers) => query.setMcpServers(servers.attach(needs('servers', 'object'))),
  mcp_read_resource: (query, { needs }) => query.readMcpResource(needs('serverName', 'string'), needs('uri', 'string')),
  mcp_message: (_, { needs }, servers) => servers.deliver(needs('server_name', 'string'), needs('message', 'object')),
  set_mcp_permission_mode_override: (query, { needs, may }) =>
    query.setMcpPermissionModeOverride(needs('serverName', 'string'), may<'default'>('mode', 'string') ?? null),

  async read_file(query, { needs, may }) {
    const path = needs<string>('path', 'string')
    const file = await query.readFile(path, {
      maxBytes: may('max_bytes', 'number'),
      encoding: may('encoding', 'string'),
    })
    if (!file) throw new Error(`${path} is missing, or may not be read.`)
    return file
  },
  seed_read_state: (query, { needs }) => query.seedReadState(needs('path', 'string'), needs('mtime', 'number')),
  rewind_files: (query, { needs, may }) =>
    query.rewindFiles(needs('user_message_id', 'string'), { dryRun: may('dry_run', 'boolean') }),

  stop_task: (query, { needs }) => query.stopTask(needs('task_id', 'string')),
  background_tasks: async (query, { may }) => ({
    backgrounded: await query.backgroundTasks(may('tool_use_id', 'string')),
  }),
  reload_skills: (query) => query.reloadSkills(),
  reload_plugins: (query, { may }) => query.reloadPlugins({ addPlugins: may('add_plugins', 'object') }),
  reload_output_styles: (query) => query.reloadOutputStyles(),
}

export async function answer(query: Query, request: Fields, servers: ClientServers): Promise<unknown> {
  const subtype = String(request.subtype)
  const handler = Object.hasOwn(HANDLERS, subtype) ? HANDLERS[subtype] : undefined
  if (!handler) throw new Error(`The control request ${subtype} is not supported.`)

  function needs<Value>(name: string, kind: FieldType): Value {
    const value = request[name]
    if (value !== null && typeof value === kind) return value as Value
    throw new Error(`In ${subtype}, ${name} must be of type ${kind}.`)
  }
  function may<Value>(name: string, kind: FieldType): Value | undefined {
    return request[name] === undefined || request[name] === null ? undefined : needs(name, kind)
  }
  return handler(query, { needs, may }, servers)
}
