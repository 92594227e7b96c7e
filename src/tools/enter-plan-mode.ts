import type { PermissionMode } from '../api/index.js'
import type { EnterPlanModeOutput } from '../api/tool-io.js'
import { defineTool, type Tool, ToolError } from '../ports/tool.js'

interface ModeSwitch {
  current(): PermissionMode
  enter(): void
}

const spec = {
  name: 'EnterPlanMode',
  description:
    'Switch to plan mode, in which you only read and then submit a plan for approval. Use it when the user asks for ' +
    'a plan first, or before a large change whose approach they should choose. Not for small or well-specified work.',
  input_schema: { type: 'object', properties: {} },
}

export function enterPlanMode(mode: ModeSwitch): Tool {
  return defineTool<object, EnterPlanModeOutput>({
    spec,
    concurrent: false,
    prepare(input) {
      if (mode.current() === 'dontAsk') throw new ToolError('Nobody can approve a plan now. Go on with the work.')
      return input
    },
    facts: () => [{ kind: 'action', needs: 'nothing', readOnly: true }],
    async run() {
      mode.enter()
      return { message: 'You are in plan mode.' }
    },
    present: ({ message }) => message,
  })
}
