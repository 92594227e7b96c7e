import { AgentKernelError } from '../api/errors.js'
import type { PermissionMode, PermissionResult } from '../api/index.js'
import { type Config, resolveFolder, saveUpdate } from '../config/index.js'
import { type Approver, PermissionManager } from '../loop/tool-call/permission-manager.js'
import type { Caller } from '../ports/caller.js'
import type { McpServerManager } from './servers.js'

export function createPermissionManager(config: Config, servers: McpServerManager, caller: Caller): PermissionManager {
  const { options, paths, policy } = config
  checkStartingMode(config)
  return new PermissionManager({
    policy,
    forbiddenModes: findForbiddenModes(config),
    approver: chooseApprover(config, servers),
    asksWhenClassifierFails: options.askWhenAutoModeCannotCheck ?? false,
    emit: caller.emit,
    warn: caller.warn,
    save: (update) => saveUpdate(paths, update),
    realPath: (path) => resolveFolder(paths, path),
    onWaiting: (isWaiting) => caller.reportState(isWaiting ? 'requires_action' : 'running'),
  })
}

/** Throws if the settings forbid the mode that the query is to start in. */
export function checkStartingMode(config: Config): void {
  const { mode } = config.policy
  const reason = findForbiddenModes(config)[mode]
  if (reason) throw new AgentKernelError('invalid_option', `permissionMode cannot be ${mode}: ${reason}`)
}

/** Each with the reason why. */
function findForbiddenModes({ options, settings, policy }: Config): Partial<Record<PermissionMode, string>> {
  const { permissions, disableAutoMode } = settings.effective
  const forbidden: Partial<Record<PermissionMode, string>> = {}
  if (!options.allowDangerouslySkipPermissions && policy.mode !== 'bypassPermissions') {
    forbidden.bypassPermissions = 'the query was not started with allowDangerouslySkipPermissions.'
  }
  if (permissions?.disableBypassPermissionsMode) {
    forbidden.bypassPermissions = 'the setting disableBypassPermissionsMode forbids it.'
  }
  if (disableAutoMode ?? permissions?.disableAutoMode) forbidden.auto = 'the setting disableAutoMode forbids it.'
  return forbidden
}

function chooseApprover({ options, settings }: Config, servers: McpServerManager): Approver | undefined {
  const { canUseTool, permissionPromptToolName, permissionPrompts } = options
  if (canUseTool && permissionPromptToolName) {
    throw new AgentKernelError('invalid_option', 'Set either canUseTool or permissionPromptToolName, not both.')
  }
  if (permissionPrompts === 'none' || settings.effective.permissions?.denyInsteadOfPrompting) return undefined
  if (permissionPromptToolName) return createToolApprover(permissionPromptToolName, servers)
  // The fourth argument is ours, and is kept from the program.
  return canUseTool && ((name, input, details) => canUseTool(name, input, details))
}

/** Asks an MCP tool, which answers with a `PermissionResult` as JSON text. */
function createToolApprover(toolName: string, servers: McpServerManager): Approver {
  return async (tool_name, input, { toolUseID }, context) => {
    const tool = servers.shared?.tools.find(({ spec }) => spec.name === toolName)
    if (!tool) throw new Error(`permissionPromptToolName names ${toolName}, which no MCP server has`)
    const question = { tool_name, input, tool_use_id: toolUseID }
    const answer = tool.present(await tool.run(question, context), question)
    const text = typeof answer === 'string' ? answer : answer.find((block) => block.type === 'text')?.text
    return JSON.parse(text ?? '') as PermissionResult
  }
}
