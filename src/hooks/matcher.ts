import { type Context, createContext, Script } from 'node:vm'
import { LEGACY_TOOL_NAME_ALIASES } from '../api/constants.js'
import type { HookEvent, HookInput } from '../api/index.js'
import { errorCode } from '../util/text.js'
import { runInSlice } from '../util/time-slice.js'

const MAX_PATTERN_CHARS = 4096
const MAX_MATCH_MS = 40
/** The limit is on the clock, so a busy machine can make a harmless pattern miss it. */
const MATCH_ATTEMPTS = 4
const MAX_REMEMBERED = 256

/** Rejects if it cannot be told whether the subject matches. */
export type Matcher = (subject: string) => boolean | Promise<boolean>

/** Process-wide, and made on first use. Only a script can be stopped in the middle of a regular expression. */
let runner: { script: Script; context: Context } | undefined

/** The field of each event's input that a matcher is compared with. Other events ignore the matcher. */
const MATCHED_FIELDS: Partial<Record<HookEvent, string>> = {
  PreToolUse: 'tool_name',
  PostToolUse: 'tool_name',
  PostToolUseFailure: 'tool_name',
  PermissionRequest: 'tool_name',
  PermissionDenied: 'tool_name',
  PreSkillShellCommand: 'tool_name',
  UserPromptExpansion: 'command_name',
  Notification: 'notification_type',
  SessionStart: 'source',
  SessionEnd: 'reason',
  StopFailure: 'error',
  SubagentStart: 'agent_type',
  SubagentStop: 'agent_type',
  PreCompact: 'trigger',
  PostCompact: 'trigger',
  InstructionsLoaded: 'load_reason',
  Elicitation: 'mcp_server_name',
  ElicitationResult: 'mcp_server_name',
}

export function matcherSubject(input: HookInput): string | undefined {
  const field = MATCHED_FIELDS[input.hook_event_name]
  return field && String((input as Record<string, unknown>)[field])
}

/** Names parted by `|` or `,` are an exact list; anything else is a regular expression. Throws if that is broken. */
export function compileMatcher(matcher: string | null | undefined): Matcher {
  if (!matcher || matcher === '*') return () => true
  if (matcher.length > MAX_PATTERN_CHARS) throw new Error(`it is longer than ${MAX_PATTERN_CHARS} characters`)
  if (/^[\w\s|,-]+$/.test(matcher)) {
    const names = matcher.split(/[|,]/).map((name) => name.trim())
    const current = names.map((name) => LEGACY_TOOL_NAME_ALIASES[name])
    return (subject) => names.includes(subject) || current.includes(subject)
  }
  const pattern = new RegExp(matcher)
  const answers = new Map<string, Promise<boolean>>()
  return (subject) => {
    if (answers.size >= MAX_REMEMBERED) answers.clear()
    const answer = answers.get(subject) ?? testPattern(pattern, subject)
    answers.set(subject, answer)
    return answer
  }
}

/** A pattern such as `(.*)*!` takes exponential time. */
async function testPattern(pattern: RegExp, subject: string): Promise<boolean> {
  runner ??= { script: new Script('test()'), context: createContext() }
  const { script, context } = runner
  for (let attempt = 0; attempt < MATCH_ATTEMPTS; attempt++) {
    try {
      return await runInSlice(() => {
        context.test = (): boolean => pattern.test(subject)
        return script.runInContext(context, { timeout: MAX_MATCH_MS })
      })
    } catch (error) {
      if (errorCode(error) !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw error
    }
  }
  throw new Error(`its matcher takes more than ${MAX_MATCH_MS} ms to test`)
}
