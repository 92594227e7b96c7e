import type { TaskOutputInput, TaskOutputOutput } from '../../api/tool-io.js'
import { defineTool, type Tool, ToolError } from '../../ports/tool.js'

const DEFAULT_WAIT_MS = 120_000
const MAX_WAIT_MS = 600_000

export const taskOutput: Tool = defineTool<TaskOutputInput, TaskOutputOutput>({
  spec: {
    name: 'TaskOutput',
    description:
      'Wait for a background command to end, and get its status and what it has printed since you last asked.',
    input_schema: {
      type: 'object',
      properties: {
        task_id: { type: 'string' },
        block: { type: 'boolean', description: 'false returns at once' },
        timeout: {
          type: 'number',
          minimum: 0,
          description: `The longest wait in ms; the command goes on. Default ${DEFAULT_WAIT_MS}, at most ${MAX_WAIT_MS}`,
        },
      },
      required: ['task_id'],
      additionalProperties: false,
    },
  },
  concurrent: false,
  facts: () => [{ kind: 'action', needs: 'nothing', readOnly: true }],

  async run({ task_id, block = true, timeout = DEFAULT_WAIT_MS }, context) {
    const found = await context.tasks.wait(task_id, block ? Math.min(timeout, MAX_WAIT_MS) : 0, context.signal)
    if (!found) {
      throw new ToolError(`You have no background command with the id "${task_id}". An agent reports by itself.`)
    }
    const { readNewOutput } = await import('./background.js')
    const { status, summary } = found.end ?? { status: 'running', summary: `Task ${task_id} is still running.` }
    return { task_id, status, summary, output: await readNewOutput(found.task, context) }
  },

  present: ({ summary, output }) => `${summary}\n${output || '(No new output)'}`,
})
