import type { PermissionRuleValue } from '../api/permissions.js'

export { formatRule } from '../util/rule-text.js'

const RULE = /^([^\s(),]+)\s*(?:\((.*)\))?$/s
const SEPARATOR = /[\s,]/

/** The rules in a text such as `Read, Bash(git log *) Edit`. */
export function splitRules(text: string): string[] {
  const rules: string[] = []
  let [start, depth] = [0, 0]
  for (let at = 0; at < text.length; at++) {
    const character = text[at] as string
    if (character === '\\') at++
    else if (character === '(') depth++
    else if (character === ')') depth = Math.max(0, depth - 1)
    else if (depth === 0 && SEPARATOR.test(character)) {
      const end = at
      while (SEPARATOR.test(text[at + 1] ?? '')) at++
      // `Bash (ls)` is not split at its space, because `Bash` alone would allow every command.
      if (text[at + 1] === '(') continue
      rules.push(text.slice(start, end))
      start = at + 1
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
