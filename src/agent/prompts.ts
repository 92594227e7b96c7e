// How the user's messages enter the conversation: hooks, the expansion of a command, and the record.
import { randomUUID } from 'node:crypto'
import type { SDKUserMessage } from '../api/index.js'
import type { Agent, AgentScope } from '../loop/agent.js'
import { EndTurnError, type TurnOutcome } from '../loop/outcome.js'
import { recordAnswer, recordPrompt } from '../loop/record.js'
import { resumeTurn } from '../loop/resume-turn.js'
import { CALL_MODEL, type FirstStep } from '../loop/run-turn.js'
import { createToolContext } from '../loop/tool-call/context.js'
import type { Turn } from '../loop/turn.js'
import { quotedReport } from '../prompt/reminders.js'
import { errorMessage } from '../util/text.js'
import type { ExtensionRegistry } from './extensions.js'
import { readMentions, recordMentions } from './mentions.js'
import { fitPromptImages } from './prompt-images.js'
import type { PromptLog } from './session-state.js'
import { useSkill } from './skills.js'
import type { SlashCommands } from './slash-commands.js'
import { isEmptyPrompt, lastText, promptText } from './user-message.js'
import type { QueryWorkspace } from './workspace.js'

interface PromptRecorderDeps {
  commands: SlashCommands
  extensions: ExtensionRegistry
  workspace: QueryWorkspace
  /** Whether the caller wants each of its messages back once it is recorded. */
  replaysPrompts: boolean
}

/** A prompt that is ready for the record, or how the turn ends because it was kept out. */
type PreparedPrompt = AcceptedPrompt | TurnOutcome

interface AcceptedPrompt {
  kind: 'accepted'
  content: SDKUserMessage['message']['content']
  /** The report of the subagent that has carried out the prompt's skill. */
  report?: string
  /** The `/name args` that a skill's text has replaced. */
  typedCommand?: string
}

export class PromptRecorder {
  readonly #deps: PromptRecorderDeps

  constructor(deps: PromptRecorderDeps) {
    this.#deps = deps
  }

  /** Records the prompts that begin a turn, and says whether there is anything for the model to answer. */
  async recordAll(
    turn: Turn,
    prompts: readonly SDKUserMessage[],
    log: PromptLog,
    { hasReports }: { hasReports: boolean },
  ): Promise<FirstStep> {
    let needsAnswer = hasReports
    let firstRefusal: TurnOutcome | undefined
    for (const prompt of prompts) {
      if (!isNewPrompt(prompt, log)) continue
      const result = await this.record(turn, prompt, log)
      if (result.kind === 'stopped') return result
      if (result.kind !== 'accepted') firstRefusal ??= result
      else if (prompt.shouldQuery !== false) needsAnswer = true
    }

    if (needsAnswer) return CALL_MODEL
    if (firstRefusal) return firstRefusal
    if (prompts.some(({ shouldQuery }) => shouldQuery === false)) return { kind: 'done', text: '' }
    return turn.agent.transcript.chain.length > 0 ? resumeTurn(turn) : setupFailure('The prompt is empty.')
  }

  /** Records one message, unless a hook keeps it out or its command fails. */
  async record(scope: AgentScope, message: SDKUserMessage, log: PromptLog): Promise<PreparedPrompt> {
    const { agent, signal } = scope
    const fields = { prompt: promptText(message) }
    const { blocked, stopped, context } = await agent.hooks.fire('UserPromptSubmit', fields, signal)
    if (stopped) return { kind: 'stopped', text: stopped, reason: 'hook_stopped' }
    if (blocked) return { kind: 'done', text: `A hook blocked the prompt: ${blocked}` }

    // No two entries may share a uuid, so a prompt that was dropped and is sent again gets a new one.
    const uuid = message.uuid && !log.has(message.uuid) ? message.uuid : randomUUID()
    const prepared = await this.#expandCommand(scope, message, uuid)
    if (prepared.kind !== 'accepted') return prepared

    const content = await fitPromptImages(prepared.content, scope)
    const isPlain = !this.#deps.commands.isVerbatim(message) && !this.#deps.commands.parse(message)
    const mentioned = isPlain ? await readMentions(scope, lastText(message)) : []
    agent.reminders.add(context)
    agent.reminders.flush()
    await recordMentions(agent, mentioned)
    recordPrompt(agent, content, uuid, prepared.typedCommand)
    if (message.uuid) log.set(message.uuid, 'recorded')
    this.#deps.workspace.checkpoints?.mark(uuid)
    this.replay(agent, message, uuid)
    // Only the main agent can put a report into the form that `outputFormat` asks for.
    if (prepared.report === undefined || agent.tools.has('StructuredOutput')) return prepared
    recordAnswer(agent, prepared.report)
    return { kind: 'done', text: prepared.report }
  }

  replay(agent: Agent, { message }: SDKUserMessage, uuid: string = randomUUID()): void {
    if (!this.#deps.replaysPrompts) return
    agent.emit({ type: 'user', message, parent_tool_use_id: null, isReplay: true, uuid })
  }

  /** Replaces `/name args` with the text of that skill. Any other message stays as it is. */
  async #expandCommand(scope: AgentScope, message: SDKUserMessage, uuid: string): Promise<PreparedPrompt> {
    const { commands, extensions, workspace } = this.#deps
    const { agent, signal } = scope
    const { content } = message.message
    const command = commands.parse(message)
    const skill = command && extensions.skills.find(({ name }) => name === command.name)
    if (!skill) return { kind: 'accepted', content }

    const { name, args } = command
    const expansion_type = name.startsWith('mcp__') ? 'mcp_prompt' : 'slash_command'
    const fields = { expansion_type, command_name: name, command_args: args, prompt: promptText(message) } as const
    const { blocked, context } = await agent.hooks.fire('UserPromptExpansion', fields, signal)
    if (blocked) return { kind: 'done', text: `A hook blocked /${name}: ${blocked}` }
    agent.reminders.add(context)

    try {
      // A forked skill does its work before the prompt is recorded, so that a run that is cut short repeats it whole.
      if (skill.fork) workspace.checkpoints?.mark(uuid)
      const user = { extensions, permissions: agent.run.permissions, ownPermissions: agent.ownPermissions, depth: 0 }
      const text = await useSkill(skill, args, createToolContext(scope, randomUUID()), user, 'user')
      if (skill.fork) {
        if (agent.tools.has('StructuredOutput')) agent.reminders.add([quotedReport(text)])
        return { kind: 'accepted', content, report: text }
      }
      const body = { type: 'text', text: text.trim() || `/${name}` } as const
      return { kind: 'accepted', content: [...command.otherBlocks, body], typedCommand: `/${name} ${args}`.trim() }
    } catch (error) {
      signal.throwIfAborted()
      if (error instanceof EndTurnError) return error.outcome
      return setupFailure(`/${name} failed: ${errorMessage(error)}`)
    }
  }
}

/** A message that is delivered twice enters the conversation once, and an empty one never does. */
export function isNewPrompt(message: SDKUserMessage, log: PromptLog): boolean {
  const isRecorded = message.uuid !== undefined && log.get(message.uuid) === 'recorded'
  return !isRecorded && !isEmptyPrompt(message)
}

function setupFailure(message: string): TurnOutcome {
  return { kind: 'failed', error: 'invalid_request', reason: 'turn_setup_failed', message }
}
