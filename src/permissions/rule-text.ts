import type { PermissionRuleValue } from '../api/permissions.js'

const RULE = /^([^\s(),]+)\s*(?:\((.*)\))?$/s

/** The rules in a text such as `Read, Bash(git log *) Edit`. */
export function splitRules(text: string): string[] {
  const rules: string[] = []
  let [start, depth] = [0, 0]
  for (const { 0: token, index } of text.matchAll(/\\.|[()]|[\s,]+/gs)) {
    if (token === '(') depth++
    else if (token === ')') depth = Math.max(0, depth - 1)
    // `Bash (ls)` is not split at its space, because `Bash` alone would allow every command.
    else if (depth === 0 && token[0] !== '\\' && text[index + token.length] !== '(') {
      rules.push(text.slice(start, index))
      start = index + token.length
    }
  }
  return [...rules, text.slice(start)].filter((rule) => rule !== '')
}

/** Reads `Tool` or `Tool(content)`, in which `\(`, `\)` and `\\` stand for the character itself. */
export function parseRule(text: string): PermissionRuleValue | undefined {
  const [, toolName, content] = RULE.exec(text.trim()) ?? []
  if (toolName === undefined) return undefined
  if (content === undefined) return { toolName }
  return content.trim() === '' ? undefined : { toolName, ruleContent: content.replace(/\\([\\()])/g, '$1') }
}

/** The text that `parseRule` reads back as this rule. */
export function formatRule({ toolName, ruleContent }: PermissionRuleValue): string {
  return ruleContent === undefined ? toolName : `${toolName}(${ruleContent.replace(/[\\()]/g, '\\$&')})`
}
