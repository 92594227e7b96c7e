import type { Skill } from '../ports/project.js'
import { defineTool, type Tool, type ToolContext, ToolError } from '../ports/tool.js'
import { nearest } from '../util/text.js'

/** The skills that the model may use. */
export interface SkillCatalog {
  find(name: string): Skill | undefined
  names(): string[]
  /** The program has named them all, which approves them. */
  isApproved: boolean
  /** Resolves to the skill's text, or to the report of the subagent that it runs in. */
  use(skill: Skill, args: string, context: ToolContext): Promise<string>
}

interface SkillOutput {
  success: boolean
  commandName: string
  status?: 'forked'
  /** The report of the subagent that the skill ran in. */
  result?: string
}

const spec = {
  name: 'Skill',
  description:
    'Load one of the listed skills. When one fits the task, load it before you start and follow its instructions.',
  input_schema: {
    type: 'object',
    properties: { skill: { type: 'string', description: 'Its name' }, args: { type: 'string' } },
    required: ['skill'],
  },
}

export function skillTool(skills: SkillCatalog): Tool {
  function skillNamed(name: string): Skill {
    const skill = skills.find(name)
    if (skill?.forModel) return skill
    if (skill) throw new ToolError(`Only the user can run the skill ${name}.`)
    const sharing = skills.names().filter((each) => each.endsWith(`:${name}`))
    const meant = sharing.join(' or ') || nearest(name, skills.names())
    throw new ToolError(`There is no skill named ${name}. ${meant ? `Did you mean ${meant}?` : 'Use a listed one.'}`)
  }

  return defineTool<{ skill: string; args?: string }, SkillOutput>({
    spec,
    concurrent: false,
    prepare: (input) => ({ ...input, skill: skillNamed(input.skill.trim().replace(/^\//, '')).name }),
    facts({ skill }) {
      const { allowedTools, aliases = [] } = skillNamed(skill)
      const needs = allowedTools.length > 0 && !skills.isApproved ? 'approval' : 'nothing'
      // A deny or ask rule holds under any of its names.
      const others = aliases.map((subject) => ({ kind: 'action', subject, needs: 'nothing', readOnly: true }) as const)
      return [{ kind: 'action', subject: skill, needs, readOnly: true }, ...others]
    },
    async run({ skill, args = '' }, context) {
      const found = skillNamed(skill)
      const text = await skills.use(found, args, context)
      if (found.fork) return { success: true, commandName: skill, status: 'forked', result: text }
      context.note(text)
      return { success: true, commandName: skill }
    },
    present: ({ commandName, result }) => result ?? `Loaded ${commandName}. Its instructions follow.`,
  })
}
