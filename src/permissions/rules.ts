import { domainToASCII } from 'node:url'
import { LEGACY_TOOL_NAME_ALIASES } from '../api/constants.js'
import type { PermissionBehavior, PermissionRuleValue } from '../api/permissions.js'
import type { RuleSet } from '../ports/project.js'
import { head } from '../util/text.js'
import type { Budget } from './budget.js'
import { type CommandPattern, commandPattern } from './command-pattern.js'
import { type Anchors, type PathPattern, pathPattern } from './path-pattern.js'
import { parseRule, splitRules } from './rule-text.js'
import { textPattern } from './wildcard.js'

/** For the allow, the ask and the deny rules each, from all sources together. */
const MAX_RULES = 5000
const MAX_TOTAL_CHARS = 500_000
/** A `Bash` rule may spell out a whole line, so it has only the limit above. */
const MAX_RULE_CHARS = 1024
const MAX_QUOTED_CHARS = 200
const MAX_WARNINGS = 20

export type Warn = (text: string) => void

/** What a rule's content narrows it to. A rule with none of these covers every call of its tool. */
interface RuleScope {
  command?: CommandPattern
  path?: PathPattern
  domain?: (hostname: string, budget: Budget) => boolean
  subject?: (subject: string, budget: Budget) => boolean
}

export interface Rule extends PermissionRuleValue {
  source: string
  scope?: RuleScope
  /** For a name that stands for several tools. */
  family?: (tool: string) => boolean
  /** The limit that kept rules from being read. This one stands in for them, and restricts every call. */
  overLimit?: string
}

const PATH_RULE_TOOLS: ReadonlyMap<string, string> = new Map([
  ['Read', 'Read'],
  ['Glob', 'Read'],
  ['Grep', 'Read'],
  ['Edit', 'Edit'],
  ['Write', 'Edit'],
  ['MultiEdit', 'Edit'],
  ['NotebookEdit', 'Edit'],
])

export function namesTool(rule: Rule, tool: string): boolean {
  return rule.toolName === tool || (rule.family?.(tool) ?? false)
}

export function canonicalToolName(toolName: string): string {
  return Object.hasOwn(LEGACY_TOOL_NAME_ALIASES, toolName) ? (LEGACY_TOOL_NAME_ALIASES[toolName] as string) : toolName
}

/** The rules of a set that can work, and fit beside the `earlier` ones. Each of the others gets a warning. */
export function compileRules(
  set: RuleSet,
  anchors: Omit<Anchors, 'base'>,
  earlier: readonly Rule[],
  warn: Warn,
): Rule[] {
  const { behavior, source, base } = set
  const { texts, limit } = takeWithinLimits(set.rules, earlier)
  const rules: Rule[] = []
  const warnings: string[] = []
  let overLimit = limit
  for (const text of texts) {
    const value = typeof text === 'string' ? parseRule(text) : undefined
    if (value && value.toolName !== 'Bash' && String(text).length > MAX_RULE_CHARS) {
      overLimit ??= `${MAX_RULE_CHARS.toLocaleString('en-US')} characters for one rule`
      continue
    }
    const unread = typeof text === 'string' ? 'write it as Tool or Tool(content)' : 'a rule is a string'
    const fault = value ? validateRule(value, behavior) : unread
    if (fault) warnings.push(`rule ${head(String(JSON.stringify(text)), MAX_QUOTED_CHARS)} from ${source}: ${fault}.`)
    else if (value) rules.push(compile(value, set, { cwd: anchors.cwd, home: anchors.home, base }))
  }

  const loss = behavior === 'deny' ? ' This deny rule is NOT in force.' : ''
  for (const warning of warnings.slice(0, MAX_WARNINGS)) warn(`Skipped the ${behavior} ${warning}${loss}`)
  if (warnings.length > MAX_WARNINGS)
    warn(`Skipped ${warnings.length - MAX_WARNINGS} more ${behavior} rules from ${source}.`)
  if (!overLimit) return rules

  const outcome = { allow: 'some are skipped', ask: 'every call needs approval', deny: 'every call is refused' }[
    behavior
  ]
  const message = `The ${behavior} rules from ${source} are past the limit of ${overLimit}, so ${outcome}.`
  warn(message)
  return behavior === 'allow'
    ? rules
    : [...rules, { toolName: '*', source, scope: {}, family: () => true, overLimit: message }]
}

/** Splits a set's entries into single rules, and stops at the first limit that they reach. */
function takeWithinLimits(entries: readonly unknown[], earlier: readonly Rule[]): { texts: unknown[]; limit?: string } {
  const texts: unknown[] = []
  let chars = earlier.reduce((sum, rule) => sum + rule.toolName.length + (rule.ruleContent?.length ?? 0), 0)
  for (const entry of entries) {
    chars += typeof entry === 'string' ? entry.length : 0
    if (chars > MAX_TOTAL_CHARS) return { texts, limit: `${MAX_TOTAL_CHARS.toLocaleString('en-US')} characters in all` }
    for (const text of typeof entry === 'string' && /\W/.test(entry) ? splitRules(entry) : [entry]) {
      if (earlier.length + texts.length >= MAX_RULES)
        return { texts, limit: `${MAX_RULES.toLocaleString('en-US')} rules` }
      texts.push(text)
    }
  }
  return { texts }
}

function validateRule(
  { toolName, ruleContent }: PermissionRuleValue,
  behavior: PermissionBehavior,
): string | undefined {
  if (behavior === 'allow' && toolName.includes('*') && !/^mcp__[^*]+__/.test(toolName)) {
    return 'in an allow rule, * may stand only for the tools of one server, as in mcp__server__*'
  }
  const content = ruleContent?.trim()
  if (content === undefined) return undefined
  if (content.includes('\ufffd')) return 'it has a character that could not be decoded, so save its file as UTF-8'
  const pathRule = PATH_RULE_TOOLS.get(toolName)
  if (pathRule) {
    if (behavior === 'allow' && pathRule !== toolName) return `paths are allowed with ${pathRule}(${content})`
    if (content.startsWith('!')) return 'a path cannot be negated'
    return /(?<![\\[])\{[^{}]*,/.test(content) ? 'write one rule for each choice in the braces' : undefined
  }
  if (content === '*') return undefined
  if (toolName === 'WebFetch' && !parseDomain(content))
    return 'write it as WebFetch(domain:example.com), with no port or path'
  return toolName.startsWith('mcp__') ? 'a rule for an MCP tool takes no content' : undefined
}

function compile(value: PermissionRuleValue, { behavior, source }: RuleSet, anchors: Anchors): Rule {
  const toolName = canonicalToolName(value.toolName)
  const scope = compileScope(toolName, value.ruleContent?.trim(), anchors, behavior !== 'allow')
  return { toolName, ruleContent: value.ruleContent, source, scope, family: compileToolPattern(toolName) }
}

function compileToolPattern(toolName: string): Rule['family'] {
  if (toolName.includes('*')) return textPattern(toolName)
  const isServer = toolName.startsWith('mcp__') && !toolName.includes('__', 'mcp__'.length)
  return isServer ? (tool) => tool.startsWith(`${toolName}__`) : undefined
}

function compileScope(
  tool: string,
  content: string | undefined,
  anchors: Anchors,
  restricts: boolean,
): RuleScope | undefined {
  if (content === undefined) return undefined
  if (PATH_RULE_TOOLS.has(tool)) return { path: pathPattern(content, anchors, restricts) }
  if (content === '*') return undefined
  if (tool === 'Bash') return { command: commandPattern(content) }
  if (tool === 'WebFetch') {
    return { domain: textPattern(parseDomain(content)) }
  }
  const [matches, stem] = [textPattern(content), content.replace(/[: ]\*$/, '')]
  return { subject: (subject, budget) => subject === stem || matches(subject, budget) }
}

/** Empty unless the content is `domain:` and a host name. */
function parseDomain(content: string): string {
  const [, host = ''] = /^domain:\s*([^\s/:]{1,255}|\[[\da-f:.]+\])$/i.exec(content) ?? []
  return plainHost(host)
}

export function plainHost(host: string): string {
  return domainToASCII(host.includes(':') && !host.startsWith('[') ? `[${host}]` : host).replace(/\.$/, '')
}
