import type { PermissionBehavior, PermissionMode, PermissionRuleValue } from '../api/permissions.js'
import type { Fact } from '../ports/facts.js'
import { formatRule } from './rule-text.js'
import type { Rule } from './rules.js'

export interface PermissionQuery {
  tool: string
  facts: readonly Fact[]
  /** The decision of the PreToolUse hooks. A call that they deny never gets here. */
  hook?: 'allow' | 'ask'
}

type SourcedRule = PermissionRuleValue & { source: string }

export interface Decision {
  /** `classify` is `auto` mode's question to a model. */
  verdict: 'allow' | 'ask' | 'deny' | 'classify'
  reason:
    | { kind: 'rule'; rule: SourcedRule }
    | { kind: 'mode'; mode: PermissionMode }
    | { kind: 'hook' | 'workingDir' | 'safetyCheck' | 'other' }
  /** Why, for the model and the user alike. */
  message: string
  /** What the model can do by itself, if nobody is there to ask. */
  advice?: string
  blockedPath?: string
  askRule?: SourcedRule
}

type PlainReason = 'hook' | 'workingDir' | 'safetyCheck' | 'other'

export function allow(kind: PlainReason, message: string): Decision {
  return { verdict: 'allow', reason: { kind }, message }
}

export function ask(kind: PlainReason, message: string, blockedPath?: string): Decision {
  return { verdict: 'ask', reason: { kind }, message, ...(blockedPath && { blockedPath }) }
}

export function byMode(verdict: PermissionBehavior, mode: PermissionMode, message: string): Decision {
  return { verdict, reason: { kind: 'mode', mode }, message }
}

const VERBS = { allow: 'allows', ask: 'requires approval for', deny: 'forbids' }

export function byRule(verdict: PermissionBehavior, matched: Rule, what: string, blockedPath?: string): Decision {
  const { source, toolName, ruleContent } = matched
  const rule = { source, toolName, ...(ruleContent !== undefined && { ruleContent }) }
  return {
    verdict,
    reason: { kind: 'rule', rule },
    message: `The rule ${formatRule(rule)} ${VERBS[verdict]} ${what}.`,
    ...(blockedPath && { blockedPath }),
    ...(verdict === 'ask' && { askRule: rule }),
  }
}

/** Returns the first decision that `judge` gives for any of the items. */
export function firstDecision<Item>(
  items: readonly Item[],
  judge: (item: Item) => Decision | undefined,
): Decision | undefined {
  for (const item of items) {
    const decision = judge(item)
    if (decision) return decision
  }
  return undefined
}
