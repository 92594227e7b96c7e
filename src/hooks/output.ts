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

/** Whether an answer stops, refuses or questions the action. */
export function isRestrictive(answer: Record<string, unknown>): boolean {
  const permission = getPermissionDecision(answer)
  return answer.decision === 'block' || answer.continue === false || Boolean(permission && permission !== 'allow')
}

function getPermissionDecision({ hookSpecificOutput }: Record<string, unknown>): unknown {
  return isRecord(hookSpecificOutput) ? hookSpecificOutput.permissionDecision : undefined
}

/** A misspelled decision is a failure, or a guard would let everything through in silence. */
export function validateOutput(answer: Record<string, unknown>): SyncHookJSONOutput {
  requireKnownValue('decision', answer.decision, ['approve', 'block'])
  requireKnownValue('permissionDecision', getPermissionDecision(answer), ['allow', 'deny', 'ask', 'defer'])
  return answer
}

function requireKnownValue(field: string, value: unknown, known: readonly unknown[]): void {
  if (value && !known.includes(value)) throw new HookError(`its ${field} is "${value}", not one of ${known.join(', ')}`)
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
