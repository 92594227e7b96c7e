// The turns of one query: which messages begin each, and how each is reported.
import type { UUID } from 'node:crypto'
import type { Options, SDKUserMessage } from '../api/index.js'
import type { Agent } from '../loop/agent.js'
import { compact } from '../loop/model/compaction.js'
import type { TurnOutcome } from '../loop/outcome.js'
import { recordError, recordNote } from '../loop/record.js'
import { CALL_MODEL, runTurn } from '../loop/run-turn.js'
import { Turn } from '../loop/turn.js'
import { NO_RESULT } from '../transcript/history.js'
import { abortScope, type Scope, unlessAborted } from '../util/abort.js'
import { head } from '../util/text.js'
import { textIn } from './inbox.js'
import { admit, commandIn, isEmpty, replay } from './prompts.js'
import { initOf, type ResultDraft, resultOf } from './results.js'
import type { Runtime } from './runtime.js'
import { connectServers } from './servers.js'
import { type Session, startSession } from './session.js'
import { warnOfUnknownTools } from './tools.js'

const LAST_PROMPT_CHARS = 200

export class Conversation {
  readonly runtime: Runtime
  session!: Session
  lastResult: ResultDraft | undefined
  /** The session was opened with a call waiting for its answer. */
  resumesParkedCall = false
  #repliesSincePrompt = 0
  #isInterruptedEarly = false
  #running: { turn: Turn; scope: Scope; prompts: SDKUserMessage[] } | undefined

  private constructor(runtime: Runtime) {
    this.runtime = runtime
  }

  static async open(runtime: Runtime): Promise<Conversation> {
    const conversation = new Conversation(runtime)
    await conversation.#startSession(runtime.options)
    await unlessAborted(connectServers(runtime, conversation.agent.hooks), runtime.line.lifetime.signal)
    warnOfUnknownTools(runtime)
    const { source, agent } = conversation.session
    conversation.resumesParkedCall = source !== 'startup' && agent.transcript.history.isParked
    runtime.line.inbox.onUrgent = () => conversation.#running?.scope.abort()
    return conversation
  }

  get agent(): Agent {
    return this.session.agent
  }

  /** Runs turns until the input has ended and no subagent is left to report. */
  async converse(): Promise<void> {
    const { line, tasks } = this.runtime
    const { inbox, lifetime } = line
    try {
      await this.#fireSessionStart(this.session.source)
      if (this.resumesParkedCall) await this.#takeTurn()
      for (;;) {
        lifetime.signal.throwIfAborted()
        if (inbox.waiting.length > 0 || this.session.reports.length > 0) {
          await this.#takeTurn()
          continue
        }
        if (!tasks.hasSubagents) line.reportState('idle')
        if (!tasks.hasSubagents && !inbox.isOpen) return
        await inbox.changed.wait(lifetime.signal)
      }
    } finally {
      await this.#endSession('other')
    }
  }

  async interrupt(): Promise<void> {
    if (!this.#running) {
      // The first prompt has been given, and only our own start-up has kept it waiting.
      this.#isInterruptedEarly = !this.lastResult && this.runtime.line.inbox.waiting.length > 0
      return
    }
    this.#running.scope.abort()
    await this.agent.hooks.fire('Interrupt', { source: 'user', reason: 'stop', via: 'client' })
  }

  async #startSession(options: Options): Promise<void> {
    this.session = await startSession(this.runtime, options)
    await this.agent.reminders.loadInstructions('session_start')
  }

  async #fireSessionStart(source: Session['source'] | 'clear'): Promise<void> {
    const { hooks, reminders } = this.agent
    reminders.add((await hooks.fire('SessionStart', { source }, this.runtime.line.lifetime.signal)).context)
  }

  async #endSession(reason: 'clear' | 'other'): Promise<void> {
    await this.runtime.tasks.stopAll()
    await this.agent.hooks.fire('SessionEnd', { reason })
  }

  async #takeTurn(): Promise<void> {
    const { runtime } = this
    const { line } = runtime
    // Messages that waited through a turn are answered together. A command is always alone.
    const [first] = line.inbox.waiting
    const command = first && commandIn(runtime, first)
    const isAlone = command !== undefined || this.lastResult === undefined
    const prompts = line.inbox.takeWhile((message, index) => index === 0 || (!isAlone && !commandIn(runtime, message)))
    if (command?.name === 'clear') await this.#clear()

    const scope = abortScope(line.lifetime.signal)
    const turn = new Turn(this.agent, scope.signal)
    if (line.supervisor && !this.lastResult) turn.replies = line.supervisor.spent.replies
    if (this.#isInterruptedEarly && !this.lastResult) scope.abort()
    if (prompts.length === 0) turn.earlierReplies = this.#repliesSincePrompt
    const apiMsBefore = runtime.run.ledger.totals.apiMs
    this.#running = { turn, scope, prompts }
    this.agent.ownPermissions.skillRules = []
    line.reportState('running')
    line.emit(initOf(runtime, this.agent))
    for (const content of runtime.notices.splice(0))
      line.emit({ type: 'system', subtype: 'informational', level: 'warning', content })

    try {
      const isBuiltIn = command?.name === 'clear' || command?.name === 'compact'
      if (first && isBuiltIn) replay(runtime, turn, first, first.uuid)
      const outcome = await runTurn(turn, {
        begin: async () =>
          (await (isBuiltIn ? runBuiltIn(turn, command.name, command.args) : this.#begin(turn, [...prompts]))) ??
          CALL_MODEL,
        drainPending: async () => this.#takeNews(),
      })
      this.#repliesSincePrompt = turn.earlierReplies + turn.replies
      await runtime.tasks.foregroundEnded()
      await this.#conclude(resultOf(turn, outcome, apiMsBefore), prompts)
    } finally {
      this.#running = undefined
      scope.release()
    }
  }

  /** Records what the turn is to answer. With nothing new, it goes on with a turn that was left unfinished. */
  async #begin(turn: Turn, prompts: readonly SDKUserMessage[]): Promise<TurnOutcome | undefined> {
    const { agent } = turn
    const { isParked, openCalls } = agent.transcript.history
    if (!isParked) for (const call of openCalls) recordError(agent, call, NO_RESULT)

    let isAsked = this.#takeReports()
    let refusal: TurnOutcome | undefined
    for (const prompt of prompts) {
      if (isEmpty(prompt) || this.#isRecorded(prompt)) continue
      const refused = await this.#admit(turn, prompt)
      if (refused?.kind === 'stopped') return refused
      refusal ??= refused
      isAsked ||= !refused && prompt.shouldQuery !== false
    }
    if (isAsked) return undefined
    if (refusal || prompts.some(({ shouldQuery }) => shouldQuery === false))
      return refusal ?? { kind: 'done', text: '' }
    if (!agent.transcript.history.isAnswered) return undefined
    if (agent.transcript.chain.length > 0) return { kind: 'done', text: agent.transcript.history.lastAnswer }
    return { kind: 'failed', error: 'invalid_request', reason: 'turn_setup_failed', message: 'The prompt is empty.' }
  }

  /** A message that is delivered twice enters the conversation once. */
  #isRecorded({ uuid }: SDKUserMessage): boolean {
    return uuid !== undefined && this.session.prompts.get(uuid) === 'heard'
  }

  async #admit(turn: Turn, message: SDKUserMessage): Promise<TurnOutcome | undefined> {
    const { prompts } = this.session
    const { uuid } = message
    // No two entries of a transcript may share a uuid.
    const refusal = await admit(
      this.runtime,
      turn,
      uuid && prompts.has(uuid) ? { ...message, uuid: undefined } : message,
    )
    if (uuid && !refusal) prompts.set(uuid, 'heard')
    return refusal
  }

  #takeReports(): boolean {
    const reports = this.session.reports.splice(0)
    for (const report of reports) recordNote(this.agent, report)
    return reports.length > 0
  }

  /** What comes in during a turn goes to the model with the next results, and has no result of its own. */
  #takeNews(): Promise<void> | undefined {
    const { inbox } = this.runtime.line
    if (!this.#running || this.#running.turn.replies === 0) return undefined
    this.#takeReports()
    if (inbox.waiting.length === 0) return undefined
    return this.#admitAll(
      this.#running,
      inbox.takeWhile((message) => message.priority !== 'later' && !commandIn(this.runtime, message)),
    )
  }

  async #admitAll(
    { turn, prompts }: { turn: Turn; prompts: SDKUserMessage[] },
    messages: SDKUserMessage[],
  ): Promise<void> {
    for (const message of messages) {
      if (isEmpty(message) || this.#isRecorded(message)) continue
      prompts.push(message)
      const refused = await this.#admit(turn, message)
      if (refused && 'text' in refused)
        turn.agent.emit({ type: 'system', subtype: 'informational', level: 'warning', content: refused.text })
    }
  }

  async #conclude(result: ResultDraft, prompts: readonly SDKUserMessage[]): Promise<void> {
    const { line } = this.runtime
    const { id: sessionId } = this.session
    const { journal, position } = this.agent.transcript
    if (position.leaf) {
      const last = prompts.at(-1)
      journal.append({
        type: 'last-prompt',
        sessionId,
        leafUuid: position.leaf,
        lastPrompt: last && head(textIn(last), LAST_PROMPT_CHARS),
      })
    }
    await journal.flush()

    const uuids = prompts.flatMap(({ uuid }) => uuid ?? [])
    if (uuids.length > 0) Object.assign(result, { user_message_uuid: uuids[0], user_message_uuids: uuids })
    if (prompts.length === 0 && this.lastResult) result.origin = { kind: 'task-notification' }
    if (line.inbox.waiting.length > 0) result.queued_turn_count = line.inbox.waiting.length
    this.lastResult = result
    line.emit(result)
  }

  async #clear(): Promise<void> {
    const { line, options } = this.runtime
    const { model, thinking, effort, transcript } = this.agent
    await this.#endSession('clear')
    await transcript.journal.close()
    const fresh = {
      resume: undefined,
      continue: false,
      forkSession: false,
      resumeSessionAt: undefined,
      sessionId: undefined,
      title: undefined,
    }
    await this.#startSession({ ...options, ...fresh })
    Object.assign(this.agent, { model, thinking, effort })
    line.emit({ type: 'conversation_reset', new_conversation_id: this.session.id as UUID, trigger: 'clear' })
    await this.#fireSessionStart('clear')
  }
}

async function runBuiltIn(turn: Turn, name: string, args: string): Promise<TurnOutcome> {
  if (name === 'clear') return { kind: 'done', text: '' }
  const failure = turn.agent.transcript.history.isParked
    ? 'a call is waiting for approval.'
    : await compact(turn, 'manual', args || undefined)
  const text = failure ? `Not compacted: ${failure}` : ''
  if (text) turn.agent.emit({ type: 'system', subtype: 'local_command_output', content: text })
  return { kind: 'done', text }
}
