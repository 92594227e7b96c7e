import { AgentKernelError } from '../api/errors.js'
import type { PermissionMode, PermissionResult } from '../api/index.js'
import { type Config, resolveFolder, saveUpdate } from '../config/index.js'
import { type Approver, Authority, type AuthoritySetting } from '../loop/authority.js'
import type { McpServers } from '../mcp/servers.js'
import type { Line } from './line.js'

export function authorityFor(config: Config, line: Line, servers: () => McpServers | undefined): Authority {
  const { options, paths, policy } = config
  const barredModes = barredModesOf(config, policy.mode)
  const bar = barredModes[policy.mode]
  if (bar) throw new AgentKernelError('invalid_option', `permissionMode cannot be ${policy.mode}: ${bar}`)

  return new Authority({
    policy,
    barredModes,
    approver: approverOf(config, servers),
    askWithoutVerdict: options.askWhenAutoModeCannotCheck ?? false,
    emit: line.emit,
    warn: line.warn,
    save: (update) => saveUpdate(paths, update),
    realPath: (path) => resolveFolder(paths, path),
    onWaiting: (isWaiting) => line.reportState(isWaiting ? 'requires_action' : 'running'),
  })
}

function barredModesOf({ options, settings }: Config, startingMode: PermissionMode): AuthoritySetting['barredModes'] {
  const { permissions, disableAutoMode } = settings.effective
  const barred: AuthoritySetting['barredModes'] = {}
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
