// Reads what a hook has answered.
import type { HookEvent, SyncHookJSONOutput } from '../api/index.js'
import { JsonScanner } from '../util/json-scanner.js'
import { isRecord, isTooDeep, MAX_DEPTH, tryParseJson } from '../util/objects.js'
import { head } from '../util/text.js'

export const MAX_OUTPUT_CHARS = 1_000_000
const MAX_VALUES = 20_000
const MAX_TEXT_CHARS = 100_000
const MAX_QUOTED_CHARS = 2000
const BLOCKING_EXIT_CODE = 2
/** From here on, the shell says that a program could not be started, was not found, or was killed. */
const FIRST_SHELL_EXIT_CODE = 126
const PERMISSION_DECISION = 'hookSpecificOutput.permissionDecision'
const DECISIONS: Readonly<Record<string, readonly unknown[]>> = {
  decision: ['approve', 'block'],
  [PERMISSION_DECISION]: ['allow', 'deny', 'ask', 'defer'],
}

/** The hook ran, and the mistake is its own. After any other error nobody knows what it would have answered. */
export class HookError extends Error {}

/** Reads a command's result as a callback's answer. Throws if the command failed. */
export function parseCommandResult(
  { stdout, stderr, code }: { stdout: string; stderr: string; code: number | null },
  event: HookEvent,
): SyncHookJSONOutput {
  if (code === 0) return parseOutput(stdout, event)
  if (code === BLOCKING_EXIT_CODE) return { decision: 'block', reason: stderr.trim() }
  const said = head(stderr.trim(), MAX_QUOTED_CHARS)
  if (code === null) throw new Error(`it did not run to its end: ${said}`)
  const message = `it exited with ${code}: ${said}`
  throw code < FIRST_SHELL_EXIT_CODE ? new HookError(message) : new Error(message)
}

/** Reads a command's stdout, or the body of a response. */
export function parseOutput(output: string, event: HookEvent): SyncHookJSONOutput {
  const text = output.trim()
  const takesText = event === 'SessionStart' || event === 'UserPromptSubmit'
  // A script's own start-up files may print before it does. That must not undo a refusal.
  const start = text.search(/^\{/m)
  if (start >= 0 && new JsonScanner().scan(text.slice(start)).values > MAX_VALUES) {
    throw new Error(`its answer holds more than ${MAX_VALUES} values`)
  }
  const json = start < 0 ? undefined : tryParseJson(text.slice(start))
  if (isRecord(json) && (start === 0 || isRestrictive(json))) {
    if (isTooDeep(json)) throw new Error(`its answer is nested more than ${MAX_DEPTH} deep`)
    return json
  }
  if (takesText) return { hookSpecificOutput: { hookEventName: event, additionalContext: text } }
  if (output.length > MAX_OUTPUT_CHARS && start >= 0) {
    throw new Error(`its output is longer than ${MAX_OUTPUT_CHARS} characters`)
  }
  if (start === 0 || (start > 0 && !json && /"(permissionDecision|decision)"/.test(text))) {
    throw new Error('its output looks like JSON, but is not one JSON object')
  }
  return {}
}

/** Whether an answer stops, refuses or questions the action, or may have been meant to. */
export function isRestrictive(answer: Record<string, unknown>): boolean {
  return answer.continue === false || listDecisions(answer).some(({ value }) => !isConsent(value))
}

/** A misspelled decision counts as no answer, so that a guard blocks. One that plainly consents is only a slip. */
export function validateOutput(answer: Record<string, unknown>): SyncHookJSONOutput {
  const slip = listDecisions(answer).find(({ field, value }) => !DECISIONS[field]?.includes(value))
  if (!slip) return answer
  const known = DECISIONS[slip.field]
  const problem = known
    ? `its ${slip.field} is "${slip.value}", not one of ${known.join(', ')}`
    : `its ${slip.field} must be named ${PERMISSION_DECISION}`
  throw isRestrictive(answer) ? new Error(problem) : new HookError(problem)
}

/** The fields that hold a decision, under the right name or in a wrong spelling or place. */
function listDecisions(answer: Record<string, unknown>): { field: string; value: unknown }[] {
  const inner = Object.entries(answer).flatMap(([outer, specific]) =>
    /^hook_?specific_?output$/i.test(outer) && isRecord(specific)
      ? Object.entries(specific).map(([name, value]) => ({ name, field: `${outer}.${name}`, value }))
      : [],
  )
  const all = [...Object.entries(answer).map(([name, value]) => ({ name, field: name, value })), ...inner]
  const found = all.filter(({ name, value }) => /^(permission_?)?decision$/i.test(name) && value)
  // Scripts that serve several programs repeat the decision in each one's form.
  const named = found.filter(({ field }) => field in DECISIONS)
  // An object is a PermissionRequest hook's answer.
  return named.length > 0 ? named : found.filter(({ value }) => !isRecord(value))
}

function isConsent(value: unknown): boolean {
  return typeof value === 'string' && /^(allow(ed)?|approved?|continue)$/i.test(value)
}

/** Cuts the texts that are meant for the model or the user. */
export function withShortTexts(answer: SyncHookJSONOutput): SyncHookJSONOutput {
  const { hookSpecificOutput: specific } = answer
  const hookSpecificOutput = specific && cutFields(specific, ['additionalContext', 'permissionDecisionReason'])
  return { ...cutFields(answer, ['reason', 'stopReason', 'systemMessage']), hookSpecificOutput }
}

function cutFields<Fields extends object>(fields: Fields, names: readonly string[]): Fields {
  const copy = { ...fields } as Record<string, unknown>
  for (const name of names) {
    const text = copy[name]
    if (typeof text !== 'string' || text.length <= MAX_TEXT_CHARS) continue
    copy[name] = `${head(text, MAX_TEXT_CHARS)}\n[Cut at ${MAX_TEXT_CHARS} characters.]`
  }
  return copy as Fields
}
