import { randomUUID } from 'node:crypto'
import type { OngoingWork } from '../loop/agent.js'
import type { AgentPermissions, PermissionManager } from '../loop/tool-call/permission-manager.js'
import type { RuleSet, Skill } from '../ports/project.js'
import type { SubagentJob } from '../ports/tasks.js'
import { type SessionValues, type ToolContext, ToolError } from '../ports/tool.js'
import { DEFAULT_AGENT } from '../prompt/agents.js'
import { errorMessage } from '../util/text.js'
import type { ExtensionRegistry } from './extensions.js'

/** The main agent's subagents may have subagents, and those may not. */
export const MAX_SUBAGENT_DEPTH = 2
/** Stored in transcripts. A skill's text stays in the history after a resume, so its guards must too. */
const SKILLS_WITH_HOOKS = 'skillsWithHooks'
/** Stored too: the names, the latest first. Each text has a key of its own, so that a use stores one and not all. */
const SKILLS_IN_USE = 'skillsInUse'
const MAX_SKILLS_IN_USE = 10
/** Stored too, so that a resume does not take a skill's model for the session's own. */
export const BORROWED_MODEL = 'borrowedModel'

type SkillInvoker = 'user' | 'claude'

/** The agent that uses a skill. */
interface SkillUser {
  extensions: ExtensionRegistry
  permissions: PermissionManager
  ownPermissions: AgentPermissions
  depth: number
}

/** Resolves to the skill's text or, if it has `context: fork`, to the report of the subagent that has followed it. */
export async function useSkill(
  skill: Skill,
  args: string,
  context: ToolContext,
  user: SkillUser,
  invoker: SkillInvoker,
): Promise<string> {
  const { ownPermissions } = user
  if (!skill.fork) {
    activateSkill(skill, ownPermissions, context)
    const text = await renderSkill(skill, args, context, invoker)
    if (skill.model) context.useModel(skill.model)
    return keepSkill(skill, text, context.state)
  }

  const subagent_type = chooseForkAgent(skill, user)
  // The rules are the subagent's. Its parent has them only for the skill's `!` commands.
  const rulesBefore = ownPermissions.skillRules
  ownPermissions.skillRules = [...rulesBefore, ...toRuleSets(skill, context)]
  const text = await renderSkill(skill, args, context, invoker).finally(() => {
    ownPermissions.skillRules = rulesBefore
  })
  const model = skill.fork.model as SubagentJob['model']
  const job = { subagent_type, model, skill, description: skill.name, prompt: text.trim() || skill.name }
  const output = await context.spawn({ ...job, run_in_background: false })
  if (output.status === 'completed') return output.content.map(({ text }) => text).join('\n')
  return `The skill goes on in the background as ${output.agentId}. Its report will follow.`
}

/** Throws rather than run the skill with other tools than its author chose. */
function chooseForkAgent({ name, fork }: Skill, { extensions, permissions, ownPermissions, depth }: SkillUser): string {
  if (depth >= MAX_SUBAGENT_DEPTH) throw new ToolError(`The skill ${name} needs a subagent, and you cannot start one.`)
  const wanted = fork?.agent ?? DEFAULT_AGENT
  const types = Object.keys(extensions.agents)
  // A plugin's skill may name one of the plugin's agents without the prefix.
  const candidates = [`${name.split(':')[0]}:${wanted}`, wanted]
  const type =
    candidates.find((each) => types.includes(each)) ?? types.find((each) => each.toLowerCase() === wanted.toLowerCase())
  if (!type) throw new ToolError(`The skill ${name} runs in the agent ${wanted}, which does not exist.`)

  const fact = { kind: 'action', subject: type, needs: 'nothing', readOnly: true } as const
  const { verdict, message } = permissions.decide({ tool: 'Agent', facts: [fact] }, ownPermissions)
  if (verdict !== 'allow') throw new ToolError(`The skill ${name} runs in the agent ${type}. ${message}`)
  return type
}

/** Lets the agent make the calls that a skill allows for the rest of the turn, and puts it under the skill's hooks. */
export function activateSkill(skill: Skill, permissions: AgentPermissions, context: ToolContext): void {
  permissions.skillRules.push(...toRuleSets(skill, context))
  const names = listSkillsWithHooks(context.state)
  if (skill.hookSet && !names.includes(skill.name)) context.state.set(SKILLS_WITH_HOOKS, [...names, skill.name])
}

/** The names of the skills that an agent has used, of those that have hooks. */
export function listSkillsWithHooks(state: SessionValues): string[] {
  return state.get<string[]>(SKILLS_WITH_HOOKS) ?? []
}

/** Saves the text that the agent is given, for after a compaction. Rendering it again would run its commands again. */
export function keepSkill({ name }: Skill, text: string, state: SessionValues): string {
  const others = (state.get<string[]>(SKILLS_IN_USE) ?? []).filter((other) => other !== name)
  state.set(`${SKILLS_IN_USE}.${name}`, text)
  state.set(SKILLS_IN_USE, [name, ...others].slice(0, MAX_SKILLS_IN_USE))
  return text
}

export function listSkillsInUse(state: SessionValues): OngoingWork['skills'] {
  const names = state.get<string[]>(SKILLS_IN_USE) ?? []
  return names.map((name) => ({ name, text: state.get<string>(`${SKILLS_IN_USE}.${name}`) ?? '' }))
}

function toRuleSets({ allowedTools: rules }: Skill, { workspace }: ToolContext): RuleSet[] {
  return rules.length > 0 ? [{ behavior: 'allow', rules, source: 'command', base: workspace.root }] : []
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

  const { sessionId, effort = 'default' } = context
  const variables = { CLAUDE_SESSION_ID: sessionId, CLAUDE_CODE_SESSION_ID: sessionId, CLAUDE_EFFORT: effort }
  return skill.render(args, { variables, shell, read })
}
