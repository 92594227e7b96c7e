// Calls an agent's function, and checks what the worker itself reads of the result.
import { AgentKernelError } from '../api/errors.js'
import type { Options } from '../api/index.js'
import { isRecord } from '../util/objects.js'
import type { WorkerAgent, WorkerAgentContext, WorkerAgentOptions } from './types.js'

const RESERVED: Record<Exclude<keyof Options, keyof WorkerAgentOptions>, true> = {
  abortController: true,
  continue: true,
  forkSession: true,
  persistSession: true,
  projectKey: true,
  resume: true,
  resumeSessionAt: true,
  sessionId: true,
  sessionStore: true,
}

export async function loadAgentOptions(
  agents: Record<string, WorkerAgent>,
  agent: string,
  context: WorkerAgentContext,
): Promise<WorkerAgentOptions> {
  if (!Object.hasOwn(agents, agent)) {
    refuse(`The worker has no agent named ${agent}. It has: ${Object.keys(agents).join(', ')}.`)
  }
  const options: unknown = await agents[agent]?.(context)
  if (!isRecord(options)) refuse(`The agent ${agent} must return an object of options.`)
  const reserved = Object.keys(RESERVED).find((name) => options[name])
  if (reserved) refuse(`The agent ${agent} may not set ${reserved}: the worker does.`)

  const { externalTools = [] } = options
  if (!Array.isArray(externalTools) || !externalTools.every(isExternalTool)) {
    const name = 'a name of 1 to 128 letters, digits, hyphens and underscores'
    refuse(`Each of the externalTools of ${agent} needs ${name}, a description and an inputSchema.`)
  }
  return options
}

function isExternalTool(tool: unknown): boolean {
  if (!isRecord(tool)) return false
  const { name, description, inputSchema } = tool
  const hasName = typeof name === 'string' && /^[\w-]{1,128}$/.test(name)
  return hasName && typeof description === 'string' && isRecord(inputSchema)
}

function refuse(message: string): never {
  throw new AgentKernelError('invalid_option', message)
}
