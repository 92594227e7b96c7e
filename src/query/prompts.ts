// How a user's message enters the conversation.
import { randomUUID } from 'node:crypto'
import type { SDKUserMessage } from '../api/index.js'
import type { TurnOutcome } from '../loop/outcome.js'
import { recordPrompt } from '../loop/record.js'
import { createToolContext } from '../loop/tool-call/context.js'
import type { Turn } from '../loop/turn.js'
import { messageOf } from '../util/text.js'
import { textIn } from './inbox.js'
import type { Runtime } from './runtime.js'
import { skillsOf, useSkill } from './skills.js'

type Content = SDKUserMessage['message']['content']

export interface Command {
  name: string
  args: string
}

/** `/name args`, if that names a command. Any other text that starts with a slash, such as a path, is just text. */
export function commandIn(runtime: Runtime, message: SDKUserMessage): Command | undefined {
  if (runtime.options.verbatimPrompts || message.client_composed) return undefined
  const [, name, args = ''] = /^\/(\S+)(?:\s+([\s\S]*))?$/.exec(textIn(message).trim()) ?? []
  if (name === undefined) return undefined
  const exists =
    name === 'clear' || name === 'compact' || skillsOf(runtime).some((skill) => skill.forUser && skill.name === name)
  return exists ? { name, args } : undefined
}

/** Records a message, or returns how the turn ends if a hook keeps it out. */
export async function admit(runtime: Runtime, turn: Turn, message: SDKUserMessage): Promise<TurnOutcome | undefined> {
  const { agent, signal } = turn
  const { blocked, stopped, context } = await agent.hooks.fire('UserPromptSubmit', { prompt: textIn(message) }, signal)
  if (stopped) return { kind: 'stopped', text: stopped, reason: 'hook_stopped' }
  if (blocked) return { kind: 'done', text: `A hook blocked the prompt: ${blocked}` }

  const command = commandIn(runtime, message)
  const expansion = command && (await expand(runtime, turn, message, command))
  if (expansion && 'kind' in expansion) return expansion

  agent.reminders.add(context)
  agent.reminders.flush()
  const uuid = recordPrompt(agent, expansion ?? message.message.content, message.uuid)
  runtime.workspace.checkpoints?.mark(uuid)
  replay(runtime, turn, message, uuid)
  return undefined
}

export function replay(
  { options }: Runtime,
  { agent }: Turn,
  { message }: SDKUserMessage,
  uuid: string = randomUUID(),
): void {
  if (options.extraArgs?.['replay-user-messages'] === undefined) return
  agent.emit({ type: 'user', message, parent_tool_use_id: null, isReplay: true, uuid })
}

async function expand(
  runtime: Runtime,
  turn: Turn,
  message: SDKUserMessage,
  { name, args }: Command,
): Promise<TurnOutcome | Exclude<Content, string> | undefined> {
  const { agent, signal } = turn
  const skill = skillsOf(runtime).find((each) => each.name === name)
  if (!skill) return undefined
  const expansion_type = name.startsWith('mcp__') ? 'mcp_prompt' : 'slash_command'
  const fields = { expansion_type, command_name: name, command_args: args, prompt: textIn(message) } as const
  const { blocked, context } = await agent.hooks.fire('UserPromptExpansion', fields, signal)
  if (blocked) return { kind: 'done', text: `A hook blocked /${name}: ${blocked}` }
  agent.reminders.add(context)

  try {
    const text = await useSkill(agent, skill, args, createToolContext(turn, randomUUID()), 'user')
    const { content } = message.message
    return [
      ...(typeof content === 'string' ? [] : content.filter(({ type }) => type !== 'text')),
      { type: 'text', text: text.trim() || `/${name}` },
    ]
  } catch (error) {
    signal.throwIfAborted()
    return {
      kind: 'failed',
      error: 'invalid_request',
      reason: 'turn_setup_failed',
      message: `/${name} failed: ${messageOf(error)}`,
    }
  }
}

export function isEmpty(message: SDKUserMessage): boolean {
  const { content } = message.message
  return !/\S/.test(textIn(message)) && (typeof content === 'string' || content.every(({ type }) => type === 'text'))
}
