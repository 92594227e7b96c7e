import { posix } from 'node:path'
import type { PathFact, ShellPath } from '../ports/facts.js'
import { allow, ask, byMode, byRule, type Decision } from './decision.js'
import { holdsMcpTokens, holdsProcessSecrets, PROTECTED_NAMES } from './guarded-paths.js'
import { isWithin, toPathTarget } from './path-pattern.js'
import type { MeteredPolicy, Policy } from './policy.js'
import type { Rule } from './rules.js'

/** The tool whose path rules govern each kind of access, whichever tool makes it. */
export const RULE_TOOL = { read: 'Read', write: 'Edit' } as const

const DOING = { read: 'reading', write: 'changing' }

export function isInside(path: string, policy: Policy): boolean {
  return policy.directories.some((folder) => isWithin(path, folder))
}

export function acceptsEdits({ mode }: Policy): boolean {
  return mode === 'acceptEdits' || mode === 'auto'
}

export function blocksOutside(kind: PathFact['kind'], policy: Policy): boolean {
  return kind === 'read' ? policy.blockReadsOutside : policy.blockWritesOutside
}

/** A deny or ask rule is matched against both the path as given and the real path. */
export function pathByRule(
  behavior: 'deny' | 'ask',
  fact: PathFact,
  tool: string,
  policy: MeteredPolicy,
): Decision | undefined {
  const governs = ({ toolName }: Rule): boolean =>
    toolName === RULE_TOOL[fact.kind] || toolName === tool || (toolName === 'Read' && behavior === 'deny')
  const targets = pathSpellings(fact).map((name) => toPathTarget(name, policy.directories, policy.budget))
  policy.budget.spend(policy.rules[behavior].length)
  const rule = policy.rules[behavior].find(
    (each) => governs(each) && targets.some((target) => each.scope?.path?.covers(target)),
  )
  return rule && byRule(behavior, rule, `${DOING[fact.kind]} ${fact.path}`, fact.path)
}

export function blockedPath(fact: ShellPath, policy: Policy): Decision | undefined {
  if (holdsProcessSecrets(fact.real)) {
    const message = `${fact.path} could show the keys of a running process, so it is never opened.`
    return { verdict: 'deny', reason: { kind: 'safetyCheck' }, message, blockedPath: fact.path }
  }
  if (holdsMcpTokens(fact.real)) {
    const message = `${fact.path} holds the user's sign-ins to MCP servers, so it is never opened.`
    return { verdict: 'deny', reason: { kind: 'safetyCheck' }, message, blockedPath: fact.path }
  }
  if (!blocksOutside(fact.kind, policy) || fact.below === 'tracked' || isInWorkspace(fact, policy)) return undefined
  if (fact.kind === 'read' && policy.blockReadsExempt?.some((path) => isWithin(fact.real, path))) return undefined
  const message = `${fact.path} is outside the working directories, where ${DOING[fact.kind]} files is blocked.`
  return { verdict: 'deny', reason: { kind: 'workingDir' }, message, blockedPath: fact.path }
}

export function protectedWrite(fact: ShellPath, policy: Policy): Decision | undefined {
  if (fact.kind !== 'write') return undefined
  if (fact.below && [policy.home, ...policy.directories].some((folder) => isWithin(folder, fact.real))) {
    return ask('safetyCheck', `Changing all of ${fact.path} at once needs approval.`, fact.path)
  }
  if (!pathSpellings(fact).some((name) => isProtected(name, policy.cwd))) return undefined
  return ask('safetyCheck', `${fact.path} can make programs run, so changing it needs approval.`, fact.path)
}

/** Decides by the real path, after links are resolved, and never by the path as given. */
export function approvePath(fact: PathFact, policy: MeteredPolicy): Decision {
  const { kind, path, real } = fact
  const inWorkspace = isInWorkspace(fact, policy)
  if (inWorkspace && kind === 'read') return allow('workingDir', `${path} is in a working directory.`)
  if (inWorkspace && acceptsEdits(policy))
    return byMode('allow', policy.mode, 'The mode allows edits in working directories.')

  const target = toPathTarget(real, policy.directories, policy.budget)
  policy.budget.spend(policy.rules.allow.length)
  const rule = policy.rules.allow.find((each) => each.toolName === RULE_TOOL[kind] && each.scope?.path?.covers(target))
  if (rule) return byRule('allow', rule, `${DOING[kind]} ${path}`)
  if (inWorkspace) return ask('other', `Changing ${path} needs approval.`, path)
  const outside = `outside the working directories (${policy.directories.join(', ')})`
  return ask('workingDir', `${path} leads ${outside}, so ${DOING[kind]} it needs approval.`, path)
}

function isInWorkspace({ kind, real }: PathFact, policy: Policy): boolean {
  return isInside(real, policy) || (kind === 'read' && policy.scratch.some((folder) => isWithin(real, folder)))
}

function pathSpellings({ path, real }: PathFact): string[] {
  return path === real ? [real] : [real, posix.resolve(path)]
}

/** Folders above cwd do not count, nor does the `.claude` that holds a worktree, or neither could be edited at all. */
function isProtected(path: string, cwd: string): boolean {
  const part = isWithin(path, cwd) ? path.slice(cwd.lastIndexOf('/')) : path
  return part
    .replace(/\/\.claude\/worktrees(?=\/[^/]+\/[^/])/g, '')
    .split('/')
    .some((name) => name.length < 32 && PROTECTED_NAMES.has(name.normalize('NFKC').toLowerCase()))
}
