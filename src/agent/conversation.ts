// The turns of one query: which messages begin each, and how each is reported.
import type { UUID } from 'node:crypto'
import type { SDKUserMessage } from '../api/index.js'
import type { TurnOutcome } from '../loop/outcome.js'
import { reportStep } from '../loop/record.js'
import { createTurnEnd, settleInterruptedCalls } from '../loop/resume-turn.js'
import { type FirstStep, runTurn } from '../loop/run-turn.js'
import { Turn } from '../loop/turn.js'
import type { Caller, PendingInput } from '../ports/caller.js'
import type { MessageDraft } from '../ports/emit.js'
import { abortScope } from '../util/abort.js'
import { head } from '../util/text.js'
import type { SessionAgent } from './create-agent.js'
import { isNewPrompt, type PromptRecorder } from './prompts.js'
import { createResultMessage, type ResultDraft } from './results.js'
import type { ActiveSession, SessionFactory } from './session.js'
import type { CommandInvocation, SlashCommands } from './slash-commands.js'
import { recordTaskReport, type TaskReport } from './task-reports.js'
import type { TaskManager } from './tasks.js'
import { promptText } from './user-message.js'

const LAST_PROMPT_CHARS = 200

interface ConversationDeps {
  caller: Caller
  input: PendingInput
  sessions: SessionFactory
  commands: SlashCommands
  recorder: PromptRecorder
  tasks: TaskManager
  /** Faults in the user's files, which the next turn takes and reports. */
  notices: string[]
  createInitMessage(agent: SessionAgent): MessageDraft
}

export class Conversation {
  /** The session was opened with a call waiting for its answer. */
  readonly resumesDeferredCall: boolean
  lastResult: ResultDraft | undefined
  readonly #deps: ConversationDeps
  #session: ActiveSession
  /** Present while a turn runs. */
  #abortTurn: (() => void) | undefined
  #isInterruptedEarly = false
  #repliesSincePrompt = 0
  /** The last turn ended with the model's answer, and not with an error, an interrupt or a deferred call. */
  #hasAnswered = false

  constructor(session: ActiveSession, deps: ConversationDeps) {
    this.#session = session
    this.#deps = deps
    this.resumesDeferredCall = session.source !== 'startup' && session.agent.transcript.history.hasDeferredCall
    deps.input.onUrgent = () => this.#abortTurn?.()
  }

  get agent(): SessionAgent {
    return this.#session.agent
  }

  /** Runs turns until the input has ended and no subagent is left to report. */
  async run(): Promise<void> {
    const { caller, input, tasks } = this.#deps
    try {
      await this.#fireSessionStart(this.#session.source)
      if (this.resumesDeferredCall) await this.#resumeDeferredCall()
      for (;;) {
        caller.signal.throwIfAborted()
        if (input.waiting.length > 0 || this.agent.session.reports.some(needsAnswer)) {
          await this.#takeTurn()
          continue
        }
        if (this.#warnOfRunningCommands()) continue
        if (!tasks.hasSubagents) {
          caller.reportState('idle')
          if (!input.isOpen) return
        }
        await input.changed.wait(caller.signal)
      }
    } finally {
      await this.#endSession('other')
    }
  }

  async interrupt(): Promise<void> {
    if (!this.#abortTurn) {
      // If only our own start-up has kept the first prompt waiting, the interrupt is meant for its turn.
      this.#isInterruptedEarly = !this.lastResult && this.#deps.input.waiting.length > 0
      return
    }
    this.#abortTurn()
    await this.agent.hooks.fire('Interrupt', { source: 'user', reason: 'stop', via: 'client' })
  }

  /** The input may end after the turn in which the model chose to wait for a command. */
  #warnOfRunningCommands(): boolean {
    const text = this.#hasAnswered ? this.agent.tasks.takeEndWarning() : undefined
    if (text) this.agent.session.reports.push({ kind: 'ended', taskId: '', text })
    return text !== undefined
  }

  #resumeDeferredCall(): Promise<void> {
    const { transcript, run } = this.agent
    // The model may have entered plan mode by itself, and must not leave it just because the query is a new one.
    if (transcript.history.openCalls[0]?.name === 'ExitPlanMode') run.permissions.enterPlanMode()
    return this.#takeTurn()
  }

  async #takeTurn(): Promise<void> {
    const { caller, tasks } = this.#deps
    const { prompts, command } = this.#takePrompts()
    if (command?.builtIn?.startsNewSession) await this.#replaceSession()

    const scope = abortScope(caller.signal)
    if (this.#isInterruptedEarly && !this.lastResult) scope.abort()
    const turn = this.#createTurn(prompts, scope.signal)
    const apiMsBefore = turn.agent.run.ledger.totals.apiMs
    this.#abortTurn = () => scope.abort()
    this.#announceTurn()

    try {
      const outcome = await this.#runTurn(turn, prompts, command)
      this.#hasAnswered = outcome.kind === 'done'
      this.#repliesSincePrompt = turn.earlierReplies + turn.replies
      await tasks.waitForStoppedSubagents()
      const last = prompts.at(-1)
      turn.agent.transcript.recordLeaf(createTurnEnd(turn, outcome), last && head(promptText(last), LAST_PROMPT_CHARS))
      await this.#sendResult(createResultMessage(turn, outcome, apiMsBefore), prompts)
    } finally {
      this.#abortTurn = undefined
      scope.release()
    }
  }

  /** Messages that waited through a turn are answered together. A command, and the first message, are alone. */
  #takePrompts(): { prompts: SDKUserMessage[]; command: CommandInvocation | undefined } {
    const { input, commands } = this.#deps
    const [first] = input.waiting
    const command = first && commands.parse(first)
    const isAlone = command !== undefined || this.lastResult === undefined
    const prompts = input.takeWhile((message, index) => index === 0 || (!isAlone && !commands.parse(message)))
    return { prompts, command }
  }

  #createTurn(prompts: readonly SDKUserMessage[], signal: AbortSignal): Turn {
    const { agent } = this
    const { supervisor } = agent.run
    const turn = new Turn(agent, signal)
    if (supervisor && !this.lastResult) turn.replies = supervisor.spent.replies
    if (prompts.length === 0) turn.earlierReplies = this.#repliesSincePrompt
    // What a skill allows, and its model, last for one turn.
    agent.skillModel = undefined
    agent.ownPermissions.skillRules = []
    return turn
  }

  #announceTurn(): void {
    const { caller, notices, createInitMessage } = this.#deps
    caller.reportState('running')
    caller.emit(createInitMessage(this.agent))
    for (const content of notices.splice(0)) {
      caller.emit({ type: 'system', subtype: 'informational', level: 'warning', content })
    }
  }

  #runTurn(turn: Turn, prompts: SDKUserMessage[], command: CommandInvocation | undefined): Promise<TurnOutcome> {
    const [first] = prompts
    if (first && command?.builtIn) {
      const { builtIn, args } = command
      this.#deps.recorder.replay(turn.agent, first, first.uuid)
      return runTurn(turn, { begin: () => this.#deps.commands.run(builtIn, turn, args) })
    }
    return runTurn(turn, {
      begin: () => this.#beginTurn(turn, prompts),
      drainPending: () => this.#drainPendingInput(turn, prompts),
    })
  }

  #beginTurn(turn: Turn, prompts: readonly SDKUserMessage[]): Promise<FirstStep> {
    settleInterruptedCalls(turn.agent)

    const hasReports = this.#recordReports()
    return this.#deps.recorder.recordAll(turn, prompts, this.#session.promptLog, { hasReports })
  }

  /** What comes in during a turn goes to the model with the next results, and joins `prompts` for the result. */
  async #drainPendingInput(turn: Turn, prompts: SDKUserMessage[]): Promise<void> {
    const { input, commands, recorder } = this.#deps
    const { promptLog } = this.#session
    const { supervisor } = turn.agent.run
    const canJoin = (message: SDKUserMessage): boolean => message.priority !== 'later' && !commands.parse(message)
    if (turn.replies > 0) this.#recordReports()
    if (!supervisor && (turn.replies === 0 || input.waiting.length === 0)) return

    for (const message of supervisor ? await supervisor.takePrompts(canJoin) : input.takeWhile(canJoin)) {
      const result = isNewPrompt(message, promptLog) && (await recorder.record(turn, message, promptLog))
      if (message.uuid) reportStep(turn.agent, { kind: 'prompt_recorded', promptId: message.uuid })
      if (!result) continue
      prompts.push(message)
      if (result.kind === 'done' || result.kind === 'stopped') {
        turn.agent.emit({ type: 'system', subtype: 'informational', level: 'warning', content: result.text })
      }
    }
  }

  /** Returns whether any of them needs an answer. */
  #recordReports(): boolean {
    const reports = this.agent.session.reports.splice(0)
    for (const report of reports) recordTaskReport(this.agent, report)
    return reports.some(needsAnswer)
  }

  async #sendResult(result: ResultDraft, prompts: readonly SDKUserMessage[]): Promise<void> {
    const { caller, input } = this.#deps
    await this.agent.transcript.journal.flush()

    const uuids = prompts.flatMap(({ uuid }) => uuid ?? [])
    if (uuids.length > 0) Object.assign(result, { user_message_uuid: uuids[0], user_message_uuids: uuids })
    if (prompts.length === 0 && this.lastResult) result.origin = { kind: 'task-notification' }
    if (input.waiting.length > 0) result.queued_turn_count = input.waiting.length
    this.lastResult = result
    caller.emit(result)
  }

  /** The new session keeps what the program has chosen while the query ran: the model, thinking and effort. */
  async #replaceSession(): Promise<void> {
    const { caller, sessions } = this.#deps
    const { model, thinking, effort, transcript } = this.agent
    await this.#endSession('clear')
    await transcript.journal.close()

    this.#session = await sessions.openNew()
    await this.agent.reminders.loadInstructions('session_start')
    Object.assign(this.agent, { model, thinking, effort })
    caller.emit({ type: 'conversation_reset', new_conversation_id: this.agent.session.id as UUID, trigger: 'clear' })
    await this.#fireSessionStart('clear')
  }

  async #fireSessionStart(source: ActiveSession['source'] | 'clear'): Promise<void> {
    const { hooks, reminders } = this.agent
    const { context } = await hooks.fire('SessionStart', { source }, this.#deps.caller.signal)
    reminders.add(context)
  }

  async #endSession(reason: 'clear' | 'other'): Promise<void> {
    await this.#deps.tasks.stopAll()
    await this.agent.hooks.fire('SessionEnd', { reason })
  }
}

function needsAnswer({ kind }: TaskReport): boolean {
  return kind === 'ended'
}
