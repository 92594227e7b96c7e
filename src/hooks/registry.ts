import { randomUUID } from 'node:crypto'
import type { BaseHookInput, HookCallback, HookEvent, HookInput, Options, SyncHookJSONOutput } from '../api/index.js'
import type { Emit } from '../ports/emit.js'
import type { HookFields, Hooks, HookVerdict } from '../ports/hooks.js'
import type { CommandHook, CommandHookSet } from '../ports/project.js'
import type { Workspace } from '../ports/tool.js'
import { abortScope, unlessAborted } from '../util/abort.js'
import { LONGEST_TIMER_MS } from '../util/deadline.js'
import { isRecord } from '../util/objects.js'
import { errorMessage } from '../util/text.js'
import { runCommand, toHookOutput } from './command.js'
import { compileMatcher, matcherSubject } from './matcher.js'

const DEFAULT_TIMEOUT_SECONDS = 600
/** The caller's loop waits for these before it ends. */
const SESSION_END_TIMEOUT_SECONDS = 5
/** If a callback for one of these events times out, the action is blocked. */
const GUARD_EVENTS: readonly HookEvent[] = ['PreToolUse', 'PreSkillShellCommand', 'UserPromptSubmit']
/** A failed hook never blocks these events: blocking them would prevent nothing, and send the model back to work. */
const UNBLOCKABLE_EVENTS: readonly HookEvent[] = [
  'Stop',
  'SubagentStop',
  'PostToolUse',
  'PostToolUseFailure',
  'PostToolBatch',
]

type CommandAction = CommandHook & Pick<CommandHookSet, 'env'>
type Action = CommandAction | ({ callback: HookCallback } & Pick<CommandHook, 'timeout' | 'onFailure'>)
type Hook = Action & { matches(subject: string): boolean }

/** The agent that fires an event. */
export interface HookCaller {
  base(): BaseHookInput
  isCovered(rule: string, input: HookInput, signal: AbortSignal): Promise<boolean>
}

export interface HookDeps {
  workspace: Workspace
  includeHookEvents: boolean
  /** Aborts when the query ends. Only SessionEnd hooks run after that. */
  lifetime: AbortSignal
  emit: Emit
  warn(text: string): void
}

/** All the hooks of one query. */
export class HookRegistry {
  readonly #deps: HookDeps
  readonly #hooks = new Map<string, Hook[]>()

  constructor(deps: HookDeps) {
    this.#deps = deps
  }

  /** Replaces all that was registered. */
  load(callbacks: Options['hooks'], commands: readonly CommandHookSet[]): void {
    this.#hooks.clear()
    for (const [event, groups] of Object.entries(callbacks ?? {})) {
      for (const { matcher, hooks, timeout, onFailure } of groups ?? []) {
        for (const callback of hooks) this.#register(event, matcher, { callback, timeout, onFailure })
      }
    }
    for (const { hooks: byEvent, env } of commands) {
      for (const [event, groups] of Object.entries(byEvent)) {
        for (const { matcher, hooks } of groups ?? []) {
          for (const hook of hooks) this.#register(event, matcher, { ...hook, env })
        }
      }
    }
  }

  /** The hooks as one agent fires them. */
  bind(firer: HookCaller): Hooks {
    return {
      has: (event) => this.#hooks.has(event),
      fire: (event, fields, signal) => this.#fire(event, fields, firer, signal),
    }
  }

  #register(event: string, matcher: string | undefined, hook: Action): void {
    try {
      this.#hooks.set(event, [...(this.#hooks.get(event) ?? []), { ...hook, matches: compileMatcher(matcher) }])
    } catch (error) {
      this.#deps.warn(`A ${event} hook will never run, because its matcher is broken: ${errorMessage(error)}`)
    }
  }

  async #fire<Event extends HookEvent>(
    event: Event,
    fields: HookFields<Event>,
    firer: HookCaller,
    signal: AbortSignal | undefined,
  ): Promise<HookVerdict<Event>> {
    const verdict: HookVerdict = { context: [], specific: [] }
    const hooks = this.#hooks.get(event)
    if (hooks) {
      const input = { ...firer.base(), hook_event_name: event, ...fields } as unknown as HookInput
      const subject = matcherSubject(input)
      const answers = hooks
        .filter((hook) => subject === undefined || hook.matches(subject))
        .map((hook) => {
          if (!('command' in hook && hook.async)) return this.#answer(hook, input, firer, signal)
          void this.#answer(hook, input, firer)
          return {}
        })
      for (const answer of await Promise.all(answers)) this.#merge(verdict, answer, event)
    }
    return verdict as unknown as HookVerdict<Event>
  }

  async #answer(hook: Hook, input: HookInput, firer: HookCaller, signal?: AbortSignal): Promise<SyncHookJSONOutput> {
    const event = input.hook_event_name
    const seconds = hook.timeout ?? (event === 'SessionEnd' ? SESSION_END_TIMEOUT_SECONDS : DEFAULT_TIMEOUT_SECONDS)
    const outer = signal ?? (event === 'SessionEnd' ? undefined : this.#deps.lifetime)
    const scope = abortScope(outer)
    const blocksOnFailure = hook.onFailure === 'block' && !UNBLOCKABLE_EVENTS.includes(event)
    const timer = setTimeout(
      () => scope.abort(new Error(`it gave no answer in ${seconds} s`)),
      Math.min(seconds * 1000, LONGEST_TIMER_MS),
    )
    try {
      scope.signal.throwIfAborted()
      if ('command' in hook && hook.if && !(await firer.isCovered(hook.if, input, scope.signal))) return {}
      const toolUseId = 'tool_use_id' in input ? input.tool_use_id : undefined
      const answer = await ('callback' in hook
        ? unlessAborted(hook.callback(input, toolUseId, { signal: scope.signal }), scope.signal)
        : this.#runCommand(hook, input, scope.signal))
      if (isRecord(answer)) return validateOutput(answer)
      if (blocksOnFailure) throw new Error('it returned nothing')
      return {}
    } catch (error) {
      signal?.throwIfAborted()
      if (outer?.aborted) return {}
      const reason = `A ${event} hook failed: ${errorMessage(error)}`
      this.#deps.warn(reason)
      const isLateGuard = scope.signal.aborted && 'callback' in hook && GUARD_EVENTS.includes(event)
      return blocksOnFailure || isLateGuard ? { decision: 'block', reason } : {}
    } finally {
      clearTimeout(timer)
      scope.release()
    }
  }

  async #runCommand(hook: CommandAction, input: HookInput, signal: AbortSignal): Promise<SyncHookJSONOutput> {
    const { workspace, includeHookEvents, emit } = this.#deps

    const event = input.hook_event_name
    const subject = matcherSubject(input)
    const isReported = includeHookEvents || event === 'SessionStart'
    const about = { hook_id: randomUUID(), hook_name: subject ? `${event}:${subject}` : event, hook_event: event }

    if (isReported) emit({ type: 'system', subtype: 'hook_started', ...about })
    const result = await runCommand(hook, input, workspace, signal, ({ stdout, stderr }) => {
      if (isReported)
        emit({ type: 'system', subtype: 'hook_progress', ...about, stdout, stderr, output: stdout + stderr })
    })
    if (isReported) {
      const { stdout, stderr, code } = result
      const exitOutcome = code === 0 ? 'success' : 'error'
      const outcome = signal.aborted ? 'cancelled' : exitOutcome
      const ending = { stdout, stderr, output: stdout + stderr, exit_code: code ?? undefined, outcome } as const
      emit({ type: 'system', subtype: 'hook_response', ...about, ...ending })
    }
    signal.throwIfAborted()
    return toHookOutput(result, input)
  }

  #merge(verdict: HookVerdict, answer: SyncHookJSONOutput, event: HookEvent): void {
    const { decision, reason, systemMessage, hookSpecificOutput: specific } = answer
    if (decision === 'block') {
      const because = reason || `A ${event} hook blocked this.`
      verdict.blocked = verdict.blocked ? `${verdict.blocked}\n${because}` : because
    }
    if (decision === 'approve' && event === 'PreToolUse') {
      verdict.specific.push({ hookEventName: event, permissionDecision: 'allow' })
    }
    if (answer.continue === false) verdict.stopped ??= answer.stopReason || `A ${event} hook ended the run.`
    if (systemMessage) {
      this.#deps.emit({ type: 'system', subtype: 'informational', level: 'info', content: systemMessage })
    }
    if (!isRecord(specific)) return
    verdict.specific.push(specific)
    if ('additionalContext' in specific && specific.additionalContext) {
      verdict.context.push(String(specific.additionalContext))
    }
  }
}

/** A misspelled decision is a failure, or a guard would let everything through in silence. */
function validateOutput(answer: Record<string, unknown>): SyncHookJSONOutput {
  const specific = answer.hookSpecificOutput
  const permissionDecision = isRecord(specific) ? specific.permissionDecision : undefined
  requireKnownValue('decision', answer.decision, ['approve', 'block'])
  requireKnownValue('permissionDecision', permissionDecision, ['allow', 'deny', 'ask', 'defer'])
  return answer
}

function requireKnownValue(field: string, value: unknown, known: readonly unknown[]): void {
  if (value && !known.includes(value)) throw new Error(`its ${field} is "${value}", not one of ${known.join(', ')}`)
}
