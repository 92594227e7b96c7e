import { LEGACY_TOOL_NAME_ALIASES } from '../api/constants.js'
import type { HookEvent, HookInput } from '../api/index.js'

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
export function compileMatcher(matcher: string | null | undefined): (subject: string) => boolean {
  if (!matcher || matcher === '*') return () => true
  if (/^[\w\s|,-]+$/.test(matcher)) {
    const names = matcher.split(/[|,]/).map((name) => name.trim())
    const current = names.map((name) => LEGACY_TOOL_NAME_ALIASES[name])
    return (subject) => names.includes(subject) || current.includes(subject)
  }
  const pattern = new RegExp(matcher)
  return (subject) => pattern.test(subject)
}
