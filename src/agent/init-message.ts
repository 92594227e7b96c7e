import type { ApiKeySource } from '../api/index.js'
import type { Agent } from '../loop/agent.js'
import type { MessageDraft } from '../ports/emit.js'
import { VERSION } from '../util/version.js'
import type { ExtensionRegistry } from './extensions.js'
import type { McpServerManager } from './servers.js'
import type { SlashCommands } from './slash-commands.js'

interface InitMessageDeps {
  extensions: ExtensionRegistry
  servers: McpServerManager
  commands: SlashCommands
  apiKeySource: ApiKeySource
}

/** The message that opens each turn, and tells the program what the agent has to work with. */
export function createInitMessage(agent: Agent, deps: InitMessageDeps): MessageDraft {
  const { extensions, servers, commands, apiKeySource } = deps
  const { skills, plugins, pluginErrors } = extensions.found
  return {
    type: 'system',
    subtype: 'init',
    cwd: agent.run.workspace.root,
    model: agent.model.id,
    permissionMode: agent.run.permissions.policy.mode,
    tools: agent.tools.all.map(({ spec }) => spec.name),
    mcp_servers: servers.status().map(({ name, status, source }) => ({ name, status, source })),
    agents: Object.keys(extensions.agents),
    slash_commands: commands.list().map(({ name }) => name),
    skills: skills.filter(({ kind }) => kind === 'skill').map(({ name }) => name),
    plugins,
    ...(pluginErrors.length > 0 && { plugin_errors: pluginErrors }),
    apiKeySource,
    claude_code_version: VERSION,
    output_style: extensions.outputStyle.name,
  }
}
