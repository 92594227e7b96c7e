import { randomUUID } from 'node:crypto'
import type { AgentPermissions } from '../loop/tool-call/permission-manager.js'
import type { Skill } from '../ports/project.js'
import type { ToolContext } from '../ports/tool.js'
import { errorMessage } from '../util/text.js'

type SkillInvoker = 'user' | 'claude'

/** Lets the agent make the calls that a skill allows, for the rest of the turn. */
export function grantSkillRules({ allowedTools }: Skill, permissions: AgentPermissions, root: string): void {
  if (allowedTools.length === 0) return
  permissions.skillRules.push({ behavior: 'allow', rules: allowedTools, source: 'command', base: root })
}

/** The skill's text. Its `@` files and `!` commands pass the same rules and hooks as the model's own calls. */
export function renderSkill(skill: Skill, args: string, context: ToolContext, invoker: SkillInvoker): Promise<string> {
  async function shell(command: string): Promise<string> {
    const fields = {
      tool_name: 'Bash',
      tool_input: { command },
      tool_use_id: randomUUID(),
      command_name: skill.name,
      invoked_by: invoker,
    }
    const { blocked, specific } = await context.hooks.fire('PreSkillShellCommand', fields, context.signal)
    const denial = specific.find(({ permissionDecision }) => permissionDecision && permissionDecision !== 'allow')
    if (blocked || denial) return `Not run: ${blocked ?? denial?.permissionDecisionReason ?? 'a hook refused it.'}`

    const input = specific.findLast((answer) => answer.updatedInput)?.updatedInput ?? { command }
    return context.call('Bash', input).catch(errorMessage)
  }

  function read(file_path: string): Promise<string | undefined> {
    return context.call('Read', { file_path }).catch(() => undefined)
  }

  return skill.render(args, { shell, read })
}
