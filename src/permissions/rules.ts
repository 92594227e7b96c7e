import { domainToASCII } from 'node:url'
import { LEGACY_TOOL_NAME_ALIASES } from '../api/constants.js'
import type { PermissionBehavior, PermissionRuleValue } from '../api/permissions.js'
import type { RuleSet } from '../ports/project.js'
import { type CommandPattern, commandPattern } from './command-pattern.js'
import { type Anchors, type PathPattern, pathPattern } from './path-pattern.js'
import { parseRule, splitRules } from './rule-text.js'
import { textPattern } from './wildcard.js'

export type Warn = (text: string) => void

/** What a rule's content narrows it to. A rule with none of these covers every call of its tool. */
interface RuleScope {
  command?: CommandPattern
  path?: PathPattern
  domain?: (hostname: string) => boolean
  subject?: (subject: string) => boolean
}

export interface Rule extends PermissionRuleValue {
  source: string
  scope?: RuleScope
  /** For a name that stands for several tools. */
  family?: (tool: string) => boolean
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

/** The rules of a set that can work. Each of the others gets a warning. */
export function compileRules(set: RuleSet, anchors: Omit<Anchors, 'base'>, warn: Warn): Rule[] {
  const { behavior, source, base } = set
  const rules: Rule[] = []
  const skip = (entry: unknown, fault: string): void => {
    const loss = behavior === 'deny' ? ' This deny rule is NOT in force.' : ''
    warn(`Skipped the ${behavior} rule ${JSON.stringify(entry)} from ${source}: ${fault}.${loss}`)
  }
  for (const entry of set.rules) {
    if (typeof entry !== 'string') {
      skip(entry, 'a rule is a string')
      continue
    }
    for (const text of /\W/.test(entry) ? splitRules(entry) : [entry]) {
      const value = parseRule(text)
      const fault = value ? validateRule(value, behavior) : 'write it as Tool or Tool(content)'
      if (fault) skip(text, fault)
      else if (value) rules.push(compile(value, set, { cwd: anchors.cwd, home: anchors.home, base }))
    }
  }
  return rules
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
    const matches = textPattern(parseDomain(content))
    return { domain: (hostname) => matches(plainHost(hostname)) }
  }
  const [matches, stem] = [textPattern(content), content.replace(/[: ]\*$/, '')]
  return { subject: (subject) => subject === stem || matches(subject) }
}

/** Empty unless the content is `domain:` and a host name. */
function parseDomain(content: string): string {
  const [, host = ''] = /^domain:\s*([^\s/:]+|\[[\da-f:.]+\])$/i.exec(content) ?? []
  return plainHost(host)
}

function plainHost(host: string): string {
  return domainToASCII(host.includes(':') && !host.startsWith('[') ? `[${host}]` : host).replace(/\.$/, '')
}
