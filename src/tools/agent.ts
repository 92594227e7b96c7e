import type { SubagentJob, SubagentOutput } from '../ports/tasks.js'
import { defineTool, type Tool, ToolError } from '../ports/tool.js'
import { DEFAULT_AGENT } from '../prompt/agents.js'

const spec = {
  name: 'Agent',
  description:
    'Hand a task to a subagent, and get its final report. It starts with an empty context and sees only your prompt, so state the goal, what you already know, and what to report. Use it for broad searches and independent jobs, not for what a call or two would do. Several Agent calls in one reply run in parallel.',
  input_schema: {
    type: 'object',
    properties: {
      description: { type: 'string', description: 'The task in a few words' },
      prompt: { type: 'string' },
      subagent_type: { type: 'string', description: `One of the listed types. Default: ${DEFAULT_AGENT}` },
      model: { type: 'string', description: 'haiku, sonnet or opus. Usually left out' },
      run_in_background: { type: 'boolean', description: 'Go on meanwhile. You are told when it ends' },
    },
    required: ['description', 'prompt'],
  },
}

export function agentTool(listTypes: () => string[]): Tool {
  return defineTool<SubagentJob, SubagentOutput>({
    spec,
    concurrent: true,
    prepare({ subagent_type = DEFAULT_AGENT, ...job }) {
      const types = listTypes()
      const findType = (name: string): string | undefined =>
        types.find((each) => each === name || each.toLowerCase() === name)
      const ofPlugins = types.filter((each) => each.endsWith(`:${subagent_type}`))
      const type =
        findType(subagent_type) ?? findType(subagent_type.toLowerCase()) ?? (ofPlugins.length === 1 && ofPlugins[0])
      if (!type) throw new ToolError(`There is no subagent_type ${subagent_type}. Use one of: ${types.join(', ')}.`)
      if (!job.prompt.trim()) throw new ToolError('The prompt is empty. Describe the whole task in it.')
      return { ...job, subagent_type: type }
    },
    facts: (job) => [{ kind: 'action', subject: job.subagent_type, needs: 'nothing', readOnly: true }],
    run: (job, context) => context.spawn({ ...job, skill: undefined }),
    present: (output) =>
      output.status === 'completed'
        ? output.content.map(({ text }) => text).join('\n')
        : `Started in the background as ${output.agentId}. Its report will come to you, so do not wait or poll. TaskStop ends it.`,
  })
}
