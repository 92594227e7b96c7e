import { randomUUID } from 'node:crypto'
import type { Agent } from '../loop/agent.js'
import type { Skill, SkillTools } from '../ports/project.js'
import type { ToolContext } from '../ports/tool.js'
import { messageOf } from '../util/text.js'
import type { Runtime } from './runtime.js'

export function skillsOf({ extensions, mcp }: Runtime): readonly Skill[] {
  return mcp ? [...extensions.skills, ...mcp.prompts()] : extensions.skills
}

export function skillsForModel({ extensions, options: { skills: only } }: Runtime): Skill[] {
  return extensions.skills.filter(({ name, forModel }) => forModel && (!Array.isArray(only) || only.includes(name)))
}

/** AgentPermissions a skill's rules for the rest of the turn, and returns its text. */
export function useSkill(
  agent: Agent,
  skill: Skill,
  args: string,
  context: ToolContext,
  by: 'user' | 'claude',
): Promise<string> {
  if (skill.allowedTools.length > 0) {
    agent.ownPermissions.skillRules.push({
      behavior: 'allow',
      rules: skill.allowedTools,
      source: 'command',
      base: agent.run.workspace.root,
    })
  }
  const tools: SkillTools = {
    read: (file_path) => context.call('Read', { file_path }).catch(() => undefined),
    async shell(command) {
      const fields = {
        tool_name: 'Bash',
        tool_input: { command },
        tool_use_id: randomUUID(),
        command_name: skill.name,
        invoked_by: by,
      }
      const { blocked, specific } = await context.hooks.fire('PreSkillShellCommand', fields, context.signal)
      const denial = specific.find(({ permissionDecision }) => permissionDecision && permissionDecision !== 'allow')
      if (blocked || denial) return `Not run: ${blocked ?? denial?.permissionDecisionReason ?? 'a hook refused it.'}`
      return context
        .call('Bash', specific.findLast((answer) => answer.updatedInput)?.updatedInput ?? { command })
        .catch(messageOf)
    },
  }
  return skill.render(args, tools)
}
