import type { Config } from '../config/index.js'
import type { AgentPermissions, PermissionManager } from '../loop/tool-call/permission-manager.js'
import type { Tool, Workspace } from '../ports/tool.js'
import { agentTool } from '../tools/agent.js'
import { askUserQuestion } from '../tools/ask-user-question.js'
import { enterPlanMode } from '../tools/enter-plan-mode.js'
import { exitPlanMode } from '../tools/exit-plan-mode.js'
import { edit, notebookEdit, read, write } from '../tools/files/index.js'
import { glob, grep } from '../tools/search/index.js'
import { bashTool, taskOutput, taskStop } from '../tools/shell/index.js'
import { skillTool } from '../tools/skill.js'
import { taskTools } from '../tools/task-list.js'
import { todoWrite } from '../tools/todo-write.js'
import { webFetch, webSearch } from '../tools/web/index.js'
import type { ExtensionRegistry } from './extensions.js'
import { findSkill } from './skill-names.js'
import { MAX_SUBAGENT_DEPTH, useSkill } from './skills.js'

export interface BuiltInToolDeps {
  config: Config
  workspace: Workspace
  permissions: PermissionManager
  ownPermissions: AgentPermissions
  extensions: ExtensionRegistry
  /** 0 for the main agent. */
  depth: number
}

/** One line for each tool, in the order in which the model sees them. */
export function createBuiltInTools(deps: BuiltInToolDeps): Tool[] {
  const { config, workspace, permissions, extensions, depth } = deps
  const { options, provider, variables } = config
  const isMain = depth === 0
  const usesTodos = variables.CLAUDE_CODE_ENABLE_TASKS === false
  const canAsk = permissions.approver !== undefined
  const isRequested = (name: string): boolean => Array.isArray(options.tools) && options.tools.includes(name)
  const canLeavePlan = canAsk || Boolean(options.hooks?.PermissionRequest) || isRequested('ExitPlanMode')

  const tools = [
    read,
    write,
    edit,
    notebookEdit,
    glob,
    grep,
    bashTool(variables, workspace.sandbox?.allowsOptOut),
    taskOutput,
    taskStop,
    webFetch,
    (provider.features.webSearch || isRequested('WebSearch')) && webSearch(provider.features.webSearch),
    depth < MAX_SUBAGENT_DEPTH && agentTool(() => Object.keys(extensions.agents)),
    createSkillTool(deps),
    isMain && (usesTodos || isRequested('TodoWrite')) && todoWrite,
    isMain && !usesTodos && taskTools,
    isMain && canAsk && askUserQuestion(options.toolConfig?.askUserQuestion?.previewFormat),
    isMain && canLeavePlan && createEnterPlanModeTool(permissions),
    isMain && canLeavePlan && createExitPlanModeTool(permissions),
  ]
  return tools.flatMap((tool) => tool || [])
}

function createSkillTool(deps: BuiltInToolDeps): Tool {
  const { extensions, config } = deps
  return skillTool({
    find(name) {
      const skill = findSkill(extensions.found.skills, name)
      return skill && extensions.modelSkills.includes(skill) ? skill : undefined
    },
    isApproved: Array.isArray(config.options.skills) && !config.settings.effective.allowManagedPermissionRulesOnly,
    names: () => extensions.modelSkills.map(({ name }) => name),
    use: (skill, args, context) => useSkill(skill, args, context, deps, 'claude'),
  })
}

function createEnterPlanModeTool(permissions: PermissionManager): Tool {
  return enterPlanMode({ current: () => permissions.policy.mode, enter: () => permissions.enterPlanMode() })
}

function createExitPlanModeTool(permissions: PermissionManager): Tool {
  return exitPlanMode({
    isPlanning: () => permissions.policy.mode === 'plan',
    leave: () => permissions.leavePlanMode(),
  })
}
