import { randomUUID } from 'node:crypto'
import type { BaseHookInput, HookEvent, HookInput, Options, SyncHookJSONOutput } from '../api/index.js'
import type { Emit } from '../ports/emit.js'
import type { HookFields, Hooks, HookVerdict } from '../ports/hooks.js'
import type { HookSet } from '../ports/project.js'
import type { Workspace } from '../ports/tool.js'
import { abortScope, unlessAborted } from '../util/abort.js'
import { LONGEST_TIMER_MS } from '../util/deadline.js'
import { isRecord } from '../util/objects.js'
import { errorMessage } from '../util/text.js'
import { runInSlice } from '../util/time-slice.js'
import { runCommand } from './command.js'
import { matcherSubject } from './matcher.js'
import { HookError, isRestrictive, parseCommandResult, parseOutput, validateOutput, withShortTexts } from './output.js'
import { buildHookTable, type Hook, type HookTable } from './table.js'

const DEFAULT_TIMEOUT_SECONDS = 600
/** The caller's loop waits for these before it ends. */
const SESSION_END_TIMEOUT_SECONDS = 5
const MAX_HOOKS_PER_EVENT = 50
/** If a hook for one of these events gives no answer, the action is blocked. */
const GUARD_EVENTS: readonly HookEvent[] = [
  'PreToolUse',
  'PreSkillShellCommand',
  'UserPromptSubmit',
  'UserPromptExpansion',
]
/** A failed hook never blocks these events: blocking them would prevent nothing, and send the model back to work. */
const UNBLOCKABLE_EVENTS: readonly HookEvent[] = [
  'Stop',
  'SubagentStop',
  'PostToolUse',
  'PostToolUseFailure',
  'PostToolBatch',
]

/** The hooks from front matter that apply to one agent. */
export interface ScopedHooks {
  own: readonly HookSet[]
  /** Those of its ancestors, whose guards it must not escape. */
  inherited: readonly HookSet[]
}

/** The agent that fires an event. */
export interface HookCaller {
  base(): BaseHookInput
  scopedHooks(): ScopedHooks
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
  #table: HookTable = new Map()
  readonly #scopedTables = new WeakMap<HookSet, HookTable>()
  /** Hooks with `once` that have run without failing or blocking. */
  readonly #spent = new WeakSet<Hook>()

  constructor(deps: HookDeps) {
    this.#deps = deps
  }

  /** Replaces all that was registered. */
  load(callbacks: Options['hooks'], sets: readonly HookSet[]): void {
    this.#table = buildHookTable(callbacks, sets, this.#deps.warn)
  }

  /** The hooks as one agent fires them. */
  bind(caller: HookCaller): Hooks {
    return {
      has: (event) => this.#findHooks(event, caller).length > 0,
      fire: (event, fields, signal) => this.#fire(event, fields, caller, signal),
    }
  }

  #findHooks(event: HookEvent, caller: HookCaller): readonly Hook[] {
    const { own, inherited } = caller.scopedHooks()
    const shared = this.#table.get(event) ?? []
    if (own.length + inherited.length === 0) return shared
    // A subagent's own Stop hooks are about its own end.
    const stops = event === 'SubagentStop' ? own.flatMap((set) => this.#compile(set).get('Stop') ?? []) : []
    return [...shared, ...[...inherited, ...own].flatMap((set) => this.#compile(set).get(event) ?? []), ...stops]
  }

  #compile(set: HookSet): HookTable {
    const table = this.#scopedTables.get(set) ?? buildHookTable(undefined, [set], this.#deps.warn)
    this.#scopedTables.set(set, table)
    return table
  }

  async #fire<Event extends HookEvent>(
    event: Event,
    fields: HookFields<Event>,
    caller: HookCaller,
    signal: AbortSignal | undefined,
  ): Promise<HookVerdict<Event>> {
    const verdict: HookVerdict = { context: [], specific: [] }
    const hooks = this.#findHooks(event, caller)
    if (hooks.length > 0) {
      const input = { ...caller.base(), hook_event_name: event, ...fields } as unknown as HookInput
      const answers = (await this.#selectMatching(hooks, input, signal)).map((hook) => {
        if (!hook.async) return this.#answer(hook, input, caller, signal)
        void this.#answer(hook, input, caller)
        return {}
      })
      for (const answer of await Promise.all(answers)) this.#merge(verdict, answer, event)
    }
    return verdict as unknown as HookVerdict<Event>
  }

  /** A hook whose matcher cannot be judged is kept, as one that cannot run. */
  async #selectMatching(hooks: readonly Hook[], input: HookInput, signal?: AbortSignal): Promise<Hook[]> {
    const subject = matcherSubject(input)
    const selected: Hook[] = []
    let fromFiles = 0
    for (const hook of hooks) {
      signal?.throwIfAborted()
      try {
        if (this.#spent.has(hook) || (subject !== undefined && !(await hook.matches(subject)))) continue
        selected.push(hook)
      } catch (error) {
        selected.push({ ...hook, type: 'unrunnable', problem: errorMessage(error) })
      }
      if (hook.type !== 'callback' && ++fromFiles > MAX_HOOKS_PER_EVENT) {
        const problem = `more than ${MAX_HOOKS_PER_EVENT} hooks from files match at once`
        return [...selected.slice(0, -1), { type: 'unrunnable', problem, matches: hook.matches }]
      }
    }
    return selected
  }

  async #answer(hook: Hook, input: HookInput, caller: HookCaller, signal?: AbortSignal): Promise<SyncHookJSONOutput> {
    const event = input.hook_event_name
    const seconds = hook.timeout ?? (event === 'SessionEnd' ? SESSION_END_TIMEOUT_SECONDS : DEFAULT_TIMEOUT_SECONDS)
    const outer = signal ?? (event === 'SessionEnd' ? undefined : this.#deps.lifetime)
    const scope = abortScope(outer)
    const blocksOnFailure = hook.onFailure === 'block' && !UNBLOCKABLE_EVENTS.includes(event)
    const timer = setTimeout(
      () => scope.abort(new Error(`it gave no answer in ${seconds} s`)),
      Math.min(seconds * 1000, LONGEST_TIMER_MS),
    )
    let hasReturned = false
    try {
      scope.signal.throwIfAborted()
      if (hook.if && !(await caller.isCovered(hook.if, input, scope.signal))) return {}
      const answer = await this.#run(hook, input, scope.signal)
      hasReturned = true
      if (!isRecord(answer) && blocksOnFailure) throw new HookError('it returned nothing')
      const output = isRecord(answer) ? validateOutput(answer) : {}
      if (hook.once && !isRestrictive(output)) this.#spent.add(hook)
      return hook.type === 'callback' ? output : withShortTexts(output)
    } catch (error) {
      signal?.throwIfAborted()
      if (outer?.aborted) return {}
      const reason = `A ${event} hook failed: ${errorMessage(scope.signal.reason ?? error)}`
      this.#deps.warn(reason)
      const isInCallback = hook.type === 'callback' && !hasReturned
      const isUnanswered = isInCallback
        ? scope.signal.aborted
        : !(error instanceof HookError) && hook.onFailure !== 'continue'
      return blocksOnFailure || (isUnanswered && GUARD_EVENTS.includes(event)) ? { decision: 'block', reason } : {}
    } finally {
      clearTimeout(timer)
      scope.release()
    }
  }

  async #run(hook: Hook, input: HookInput, signal: AbortSignal): Promise<unknown> {
    switch (hook.type) {
      case 'callback': {
        const toolUseId = 'tool_use_id' in input ? input.tool_use_id : undefined
        return unlessAborted(hook.callback(input, toolUseId, { signal }), signal)
      }
      case 'command':
        return this.#runCommand(hook, input, signal)
      case 'http': {
        const { postHook } = await import('./http.js')
        const body = await postHook(hook, input, this.#deps.workspace, signal)
        return runInSlice(() => parseOutput(body, input.hook_event_name))
      }
      case 'unrunnable':
        throw new Error(hook.problem)
    }
  }

  async #runCommand(
    hook: Hook & { type: 'command' },
    input: HookInput,
    signal: AbortSignal,
  ): Promise<SyncHookJSONOutput> {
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
    return runInSlice(() => parseCommandResult(result, event))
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
