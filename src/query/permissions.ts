import { AgentKernelError } from '../api/errors.js'
import type { PermissionMode, PermissionResult } from '../api/index.js'
import { type Config, resolveFolder, saveUpdate } from '../config/index.js'
import {
  type Approver,
  PermissionManager,
  type PermissionManagerOptions,
} from '../loop/tool-call/permission-manager.js'
import type { McpServers } from '../mcp/servers.js'
import type { Line } from './line.js'

export function authorityFor(config: Config, line: Line, servers: () => McpServers | undefined): PermissionManager {
  const { options, paths, policy } = config
  const forbiddenModes = barredModesOf(config, policy.mode)
  const bar = forbiddenModes[policy.mode]
  if (bar) throw new AgentKernelError('invalid_option', `permissionMode cannot be ${policy.mode}: ${bar}`)

  return new PermissionManager({
    policy,
    forbiddenModes,
    approver: approverOf(config, servers),
    asksWhenClassifierFails: options.askWhenAutoModeCannotCheck ?? false,
    emit: line.emit,
    warn: line.warn,
    save: (update) => saveUpdate(paths, update),
    realPath: (path) => resolveFolder(paths, path),
    onWaiting: (isWaiting) => line.reportState(isWaiting ? 'requires_action' : 'running'),
  })
}

function barredModesOf(
  { options, settings }: Config,
  startingMode: PermissionMode,
): PermissionManagerOptions['forbiddenModes'] {
  const { permissions, disableAutoMode } = settings.effective
  const barred: PermissionManagerOptions['forbiddenModes'] = {}
  if (!options.allowDangerouslySkipPermissions && startingMode !== 'bypassPermissions') {
    barred.bypassPermissions = 'the query was not started with allowDangerouslySkipPermissions.'
  }
  if (permissions?.disableBypassPermissionsMode)
    barred.bypassPermissions = 'the setting disableBypassPermissionsMode forbids it.'
  if (disableAutoMode ?? permissions?.disableAutoMode) barred.auto = 'the setting disableAutoMode forbids it.'
  return barred
}

function approverOf({ options, settings }: Config, servers: () => McpServers | undefined): Approver | undefined {
  const { canUseTool, permissionPromptToolName: toolName, permissionPrompts } = options
  if (canUseTool && toolName) {
    throw new AgentKernelError('invalid_option', 'Set either canUseTool or permissionPromptToolName, not both.')
  }
  if (permissionPrompts === 'none' || settings.effective.permissions?.denyInsteadOfPrompting) return undefined
  if (!toolName) return canUseTool && ((name, input, about) => canUseTool(name, input, about))

  return async (tool_name, input, { toolUseID }, context) => {
    const tool = servers()?.tools.find(({ spec }) => spec.name === toolName)
    if (!tool) throw new Error(`permissionPromptToolName names ${toolName}, which no MCP server has`)
    const question = { tool_name, input, tool_use_id: toolUseID }
    const answer = tool.present(await tool.run(question, context), question)
    const text = typeof answer === 'string' ? answer : answer.find((block) => block.type === 'text')?.text
    return JSON.parse(text ?? '') as PermissionResult
  }
}
