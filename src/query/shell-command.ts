import { randomUUID } from 'node:crypto'
import { AgentKernelError } from '../api/errors.js'
import type { ShellCommandOptions, ShellCommandResult } from '../api/index.js'
import { createToolContext } from '../loop/tool-call/context.js'
import { resultText } from '../loop/tool-call/result-size.js'
import { ToolError } from '../ports/tool.js'
import { LONGEST_TIMER_MS } from '../util/deadline.js'
import { errorMessage } from '../util/text.js'
import type { QueryParts } from './build.js'

/** The caller has chosen the command, so nobody is asked and no mode applies. A deny rule holds for everybody. */
export async function runShellCommand(
  { conversation: { agent }, permissions }: QueryParts,
  command: string,
  { signal: given, onOutput }: ShellCommandOptions = {},
): Promise<ShellCommandResult> {
  const bash = agent.tools.find('Bash')
  if (!bash) throw new AgentKernelError('invalid_argument', 'This session has no Bash tool to run the command with.')
  const signal = AbortSignal.any(given ? [agent.lifetime, given] : [agent.lifetime])
  signal.throwIfAborted()
  function reportOutput(end: string): void {
    try {
      onOutput?.(end)
    } catch (error) {
      agent.run.warn(`onOutput failed: ${errorMessage(error)}`)
    }
  }
  const context = { ...createToolContext({ agent, model: agent.model, signal }, randomUUID()), reportOutput }
  // The tool lowers the timeout to the longest that it allows.
  const input = { command, timeout: LONGEST_TIMER_MS }

  try {
    await bash.prepare?.(input, context)
    const facts = await bash.facts(input, context)
    const { verdict, reason, message } = permissions.decide({ tool: 'Bash', facts }, agent.ownPermissions)
    if (verdict === 'deny' && reason.kind === 'rule') return { output: message, isError: true }
    return { output: resultText(bash.present(await bash.run(input, context), input)), isError: false }
  } catch (error) {
    if (error instanceof ToolError) return { output: error.message, isError: true }
    throw error
  }
}
