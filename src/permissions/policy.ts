import { posix } from 'node:path'
import type { PermissionBehavior, PermissionMode, PermissionUpdate } from '../api/permissions.js'
import type { Settings } from '../api/settings.js'
import type { RuleSet } from '../ports/project.js'
import { Budget } from './budget.js'
import { holdsMcpTokens, holdsProcessSecrets } from './guarded-paths.js'
import { toPathTarget } from './path-pattern.js'
import { formatRule } from './rule-text.js'
import { canonicalToolName, compileRules, namesTool, type Rule, type Warn } from './rules.js'

/** All that a decision depends on besides the call. It never changes: each update gives a new one. */
export interface Policy {
  readonly mode: PermissionMode
  readonly cwd: string
  readonly home: string
  /** The working directories, cwd first. */
  readonly directories: readonly string[]
  /** Folders of our own spill files. */
  readonly scratch: readonly string[]
  readonly rules: Readonly<Record<PermissionBehavior, readonly Rule[]>>
  readonly blockReadsOutside: boolean
  /** Real paths that `blockReadsOutside` leaves to the rules and the mode. */
  readonly blockReadsExempt?: readonly string[]
  /** The folder of the user's MCP tokens, if it exists in a working directory. */
  readonly tokenFolder?: string
  readonly blockWritesOutside: boolean
  readonly autoAllowSandboxed?: boolean
  readonly autoMode?: Settings['autoMode']
}

/** A policy while it decides one call. */
export interface MeteredPolicy extends Policy {
  readonly budget: Budget
}

type PolicyInput = Omit<Policy, 'rules' | 'scratch'> & { rules: readonly RuleSet[] }
type RuleListUpdate = Extract<PermissionUpdate, { rules: unknown }>

/** `cwd` and `directories` are real paths. */
export function createPolicy(input: PolicyInput, warn: Warn): Policy {
  const rules: Record<PermissionBehavior, Rule[]> = { allow: [], ask: [], deny: [] }
  for (const set of input.rules) rules[set.behavior].push(...compileRules(set, input, rules[set.behavior], warn))
  return { scratch: [], ...input, directories: [...new Set([input.cwd, ...input.directories])], rules }
}

export function withMode(policy: Policy, mode: PermissionMode): Policy {
  return { ...policy, mode }
}

export function withRules(policy: Policy, set: RuleSet, warn: Warn): Policy {
  const earlier = policy.rules[set.behavior]
  const rules = [...earlier, ...compileRules(set, policy, earlier, warn)]
  return { ...policy, rules: { ...policy.rules, [set.behavior]: rules } }
}

/** Allows reading a folder of our own temporary files without approval. `folder` is a real path. */
export function withScratch(policy: Policy, folder: string): Policy {
  return { ...policy, scratch: [...policy.scratch, folder] }
}

/** The caller resolves links in added directories, and checks that the mode may be entered. */
export function applyUpdate(policy: Policy, update: PermissionUpdate, warn: Warn): Policy {
  const absolute = (folder: string): string =>
    posix.resolve(
      policy.cwd,
      folder.replace(/^~(?=\/|$)/, () => policy.home),
    )
  switch (update.type) {
    case 'setMode':
      return withMode(policy, update.mode)
    case 'addDirectories':
      return { ...policy, directories: [...new Set([...policy.directories, ...update.directories.map(absolute)])] }
    case 'removeDirectories': {
      const gone = update.directories.map(absolute)
      return {
        ...policy,
        directories: policy.directories.filter((each) => each === policy.cwd || !gone.includes(each)),
      }
    }
    case 'addRules':
    case 'replaceRules':
    case 'removeRules':
      if (Object.hasOwn(policy.rules, update.behavior) && Array.isArray(update.rules)) {
        return updateRules(policy, update, warn)
      }
  }
  warn(`Skipped a permission update that is not understood: ${JSON.stringify(update)}`)
  return policy
}

/** An update replaces or removes only the rules of its own destination. */
function updateRules(policy: Policy, { type, behavior, destination, rules }: RuleListUpdate, warn: Warn): Policy {
  const texts = rules.map((rule) => formatRule({ ...rule, toolName: canonicalToolName(rule.toolName) }))
  const named = new Set(texts)
  const kept = policy.rules[behavior].filter(
    (rule) => rule.source !== destination || (type !== 'replaceRules' && !named.has(formatRule(rule))),
  )
  const rest = { ...policy, rules: { ...policy.rules, [behavior]: kept } }
  if (type === 'removeRules') return rest
  return withRules(rest, { behavior, rules: texts, source: destination, base: policy.cwd }, warn)
}

/** The rule that covers every call of a tool. */
export function wholeToolRule(policy: Policy, behavior: PermissionBehavior, tool: string): Rule | undefined {
  return policy.rules[behavior].find((rule) => !rule.scope && namesTool(rule, tool))
}

/** Whether a deny rule takes the whole tool away. */
export function isRemoved(policy: Policy, toolName: string): boolean {
  return wholeToolRule(policy, 'deny', toolName) !== undefined
}

/** Whether a search must leave this path out. Throws if the rules take too long to say. */
export function isHidden(policy: Policy, absolutePath: string): boolean {
  if (holdsProcessSecrets(absolutePath) || holdsMcpTokens(absolutePath)) return true
  if (policy.rules.deny.length === 0) return false
  const target = toPathTarget(absolutePath, policy.directories, new Budget())
  return policy.rules.deny.some(
    (rule) => rule.overLimit || (rule.toolName === 'Read' && rule.scope?.path?.covers(target)),
  )
}

/** What a sandbox must deny, as absolute paths or globs. It takes `/` for all outside the working directories. */
export function deniedPaths(policy: Policy): { read: string[]; write: string[]; exempt: readonly string[] } {
  const { rules, directories, blockReadsOutside, blockReadsExempt = [] } = policy
  const deniedGlobs = (tools: string[]): string[] =>
    rules.deny.flatMap(({ toolName, scope }) => (tools.includes(toolName) && scope?.path?.globs(directories)) || [])
  return {
    exempt: blockReadsOutside ? blockReadsExempt : [],
    read: [...deniedGlobs(['Read']), ...(blockReadsOutside ? ['/'] : [])],
    write: deniedGlobs(['Edit', 'Write']),
  }
}

/** The single tools that rules mention: no patterns, and no servers. */
export function namedTools({ rules }: Policy): string[] {
  const all = [...rules.allow, ...rules.ask, ...rules.deny]
  return [...new Set(all.filter((rule) => !rule.family).map((rule) => rule.toolName))]
}
