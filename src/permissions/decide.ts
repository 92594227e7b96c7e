import type { PermissionBehavior } from '../api/permissions.js'
import type { ActionFact, Fact, FetchFact, PathFact } from '../ports/facts.js'
import { Budget, BudgetExceededError } from './budget.js'
import { approveCommandLine, commandMightBreakRule, matchCommandRules } from './decide-command.js'
import { approvePath, blockedPath, pathByRule, protectedWrite } from './decide-path.js'
import { allow, ask, byMode, byRule, type Decision, firstDecision, type PermissionQuery } from './decision.js'
import { type MeteredPolicy, type Policy, wholeToolRule } from './policy.js'
import { namesTool, plainHost } from './rules.js'

/** Says what may happen to a call, and why. docs/permissions.md lists the steps; the first that answers wins. */
export function decide(call: PermissionQuery, policy: Policy): Decision {
  const decision = decideWithinBudget(call, { budget: new Budget(), ...policy })
  if (decision.verdict !== 'ask' || policy.mode !== 'dontAsk') return decision
  const message = `${decision.message} In dontAsk mode nobody is asked, so it was refused.${decision.advice ? ` ${decision.advice}` : ''}`
  return { ...decision, ...byMode('deny', policy.mode, message) }
}

function decideWithinBudget(call: PermissionQuery, policy: MeteredPolicy): Decision {
  try {
    return refusal(call, policy) ?? question(call, policy) ?? approval(call, policy)
  } catch (error) {
    if (!(error instanceof BudgetExceededError)) throw error
    const message = `The call could not be checked against the rules. ${error.message} Try it in smaller parts.`
    return { verdict: 'deny', reason: { kind: 'safetyCheck' }, message }
  }
}

/** The checks that deny a call outright, so that no approval can let it run. */
function refusal(call: PermissionQuery, policy: MeteredPolicy): Decision | undefined {
  const refused =
    restriction('deny', call, policy) ?? firstDecision(collectPaths(call), (path) => blockedPath(path, policy))
  if (refused || policy.mode !== 'plan' || !call.facts.some(mayChange)) return refused
  const message = 'Plan mode allows only what is known to change nothing. Have the plan approved first.'
  return byMode('deny', policy.mode, message)
}

/** The checks that require approval in every mode. */
function question(call: PermissionQuery, policy: MeteredPolicy): Decision | undefined {
  const asked = restriction('ask', call, policy)
  if (asked) return asked
  if (call.hook === 'ask') return ask('hook', `A hook requires approval for this use of ${call.tool}.`)
  return firstDecision(call.facts, (fact) => {
    if (fact.kind === 'shell') return commandMightBreakRule(fact, policy)
    const needsUser = fact.kind === 'action' && fact.needs === 'user'
    return needsUser ? ask('other', `${call.tool} needs an answer from the user.`) : undefined
  })
}

function approval(call: PermissionQuery, policy: MeteredPolicy): Decision {
  const { mode } = policy
  if (mode === 'bypassPermissions') return byMode('allow', mode, 'The mode allows whatever no rule restricts.')
  const judgesEveryCommand = mode === 'auto' && policy.autoMode?.classifyAllShell && call.tool === 'Bash'
  if (policy.autoAllowSandboxed && isSandboxed(call) && !judgesEveryCommand)
    return allow('other', 'The command runs in the sandbox.')
  const guarded = firstDecision(collectPaths(call), (path) => protectedWrite(path, policy))
  if (guarded) return guarded
  if (call.hook === 'allow') return allow('hook', `A hook allows this use of ${call.tool}.`)

  // Allowing every command would leave the classifier nothing to judge.
  const rule = mode === 'auto' && call.tool === 'Bash' ? undefined : wholeToolRule(policy, 'allow', call.tool)
  if (rule) return byRule('allow', rule, call.tool)

  const decisions = call.facts.map((fact) => approveFact(fact, call.tool, policy))
  const open = decisions.find(({ verdict }) => verdict !== 'allow')
  if (!open && judgesEveryCommand) return { ...ask('other', 'Every command is judged here.'), verdict: 'classify' }
  if (!open) return decisions[0] ?? allow('other', `${call.tool} needs no approval.`)
  const needsPerson = decisions.find(({ reason }) => reason.kind === 'safetyCheck')
  return needsPerson ?? (mode === 'auto' ? { ...open, verdict: 'classify' } : open)
}

function restriction(
  behavior: 'deny' | 'ask',
  { tool, facts }: PermissionQuery,
  policy: MeteredPolicy,
): Decision | undefined {
  if (policy.rules[behavior].length === 0) return undefined
  const message = policy.rules[behavior].find(({ overLimit }) => overLimit)?.overLimit
  if (message) return { verdict: behavior, reason: { kind: 'safetyCheck' }, message }
  const rule = wholeToolRule(policy, behavior, tool)
  if (rule) return byRule(behavior, rule, `every use of ${tool}`)
  return firstDecision(facts, (fact) => {
    if (fact.kind === 'shell') return matchCommandRules(behavior, fact, policy)
    if (fact.kind === 'fetch' || fact.kind === 'action') return namedByRule(behavior, fact, tool, policy)
    return pathByRule(behavior, fact, tool, policy)
  })
}

function approveFact(fact: Fact, tool: string, policy: MeteredPolicy): Decision {
  switch (fact.kind) {
    case 'shell':
      return approveCommandLine(fact, policy)
    case 'fetch':
      return namedByRule('allow', fact, tool, policy) ?? ask('other', `Fetching from ${fact.hostname} needs approval.`)
    case 'action':
      if (fact.needs === 'nothing') return allow('other', `${tool} needs no approval.`)
      return namedByRule('allow', fact, tool, policy) ?? ask('other', `Using ${tool} needs approval.`)
    default:
      return approvePath(fact, policy)
  }
}

function namedByRule(
  behavior: PermissionBehavior,
  fact: FetchFact | ActionFact,
  tool: string,
  policy: MeteredPolicy,
): Decision | undefined {
  const [test, name] =
    fact.kind === 'fetch' ? (['domain', plainHost(fact.hostname)] as const) : (['subject', fact.subject] as const)
  if (name === undefined) return undefined
  const rule = policy.rules[behavior].find((each) => namesTool(each, tool) && each.scope?.[test]?.(name, policy.budget))
  return rule && byRule(behavior, rule, `${tool} for ${name}`)
}

function collectPaths({ facts }: PermissionQuery): PathFact[] {
  return facts.flatMap((fact) => {
    if (fact.kind === 'shell') return fact.paths
    return fact.kind === 'read' || fact.kind === 'write' ? [fact] : []
  })
}

function isSandboxed({ facts }: PermissionQuery): boolean {
  return facts.length > 0 && facts.every((fact) => fact.kind === 'shell' && fact.sandboxed)
}

function mayChange(fact: Fact): boolean {
  if (fact.kind === 'action') return fact.needs === 'approval' && !fact.readOnly
  if (fact.kind !== 'shell') return fact.kind === 'write'
  if (fact.doubt || fact.hazard) return true
  return fact.commands.some(({ effect }) => effect !== 'reads') || fact.paths.some(mayChange)
}
