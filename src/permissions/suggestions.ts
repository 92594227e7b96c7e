import { posix } from 'node:path'
import type { PermissionUpdate, PermissionUpdateDestination } from '../api/permissions.js'
import type { Fact } from '../ports/facts.js'
import { decide } from './decide.js'
import { isInside } from './decide-path.js'
import type { PermissionQuery } from './decision.js'
import { isWithin, toLiteralPattern } from './path-pattern.js'
import { applyUpdate, type Policy } from './policy.js'
import { escapeWildcards } from './wildcard.js'

/** Updates that, applied together, let this call run unasked. None if nothing can, as under an ask rule. */
export function suggestUpdates(call: PermissionQuery, policy: Policy): PermissionUpdate[] {
  const updates: PermissionUpdate[] = []
  let updated = policy
  for (const fact of call.facts) {
    if (decide({ ...call, facts: [fact] }, updated).verdict === 'allow') continue
    const update = suggestUpdate(fact, call.tool, updated)
    updates.push(update)
    // Warnings are ignored: if an update is skipped, the final check below fails.
    updated = applyUpdate(updated, update, () => {})
  }
  return decide(call, updated).verdict === 'allow' ? updates : []
}

function suggestUpdate(fact: Fact, tool: string, policy: Policy): PermissionUpdate {
  switch (fact.kind) {
    case 'shell':
      return allowRule('localSettings', tool, escapeWildcards(fact.line.trim()))
    case 'fetch':
      return allowRule('localSettings', tool, `domain:${escapeWildcards(fact.hostname)}`)
    case 'action':
      return allowRule('localSettings', tool, fact.subject && escapeWildcards(fact.subject))
    case 'read':
      return allowRule('session', 'Read', readPattern(fact.real, tool, policy))
    case 'write':
      return policy.mode === 'default' && isInside(fact.real, policy)
        ? { type: 'setMode', mode: 'acceptEdits', destination: 'session' }
        : allowRule('session', 'Edit', toLiteralPattern(fact.real))
  }
}

/** A file's neighbours are usually read next, but one file is no reason to open all of home or all around the project. */
function readPattern(path: string, tool: string, { home, cwd }: Policy): string {
  const folder = posix.dirname(path)
  const isBroad = isWithin(home, folder) || isWithin(cwd, folder)
  return tool === 'Read' && !isBroad ? `${toLiteralPattern(folder)}/**` : toLiteralPattern(path)
}

function allowRule(destination: PermissionUpdateDestination, toolName: string, ruleContent?: string): PermissionUpdate {
  const rule = ruleContent === undefined ? { toolName } : { toolName, ruleContent }
  return { type: 'addRules', behavior: 'allow', rules: [rule], destination }
}
