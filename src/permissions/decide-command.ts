import type { PathFact, ShellCommand, ShellFact, ShellPath } from '../ports/facts.js'
import { head } from '../util/text.js'
import { acceptsEdits, approvePath, blocksOutside, isInside, pathByRule, RULE_TOOL } from './decide-path.js'
import { allow, ask, byRule, type Decision, firstDecision } from './decision.js'
import { isWithin, toPathTarget } from './path-pattern.js'
import type { MeteredPolicy } from './policy.js'
import { formatRule } from './rule-text.js'
import type { Rule } from './rules.js'

const MAX_QUOTED_CHARS = 200
const RESPELL =
  'It may pass in another spelling: try again with plain commands and literal arguments, in several calls if need be.'
const DROP_VARIABLES =
  'A variable that is set before a command needs an approval of its own. If the command can do without, try that.'

/** The deny or ask rule that names the line, one of its commands or one of its paths. */
export function matchCommandRules(
  behavior: 'deny' | 'ask',
  fact: ShellFact,
  policy: MeteredPolicy,
): Decision | undefined {
  const line = fact.line.trim()
  const byCommand = firstDecision(policy.rules[behavior], (rule) => {
    const pattern = rule.scope?.command
    if (!pattern) return undefined
    if (pattern.isLine(line)) return byRule(behavior, rule, 'this command')
    const command = fact.commands.find((each) => pattern.catches(each, policy.budget))
    return command && byRule(behavior, rule, quoted(command))
  })
  return (
    byCommand ??
    firstDecision(fact.paths, (path) => (path.nameOnly ? undefined : pathByRule(behavior, path, 'Bash', policy)))
  )
}

/** Asks for approval if a part of the line that is unknown until it runs could match a deny or ask rule. */
export function commandMightBreakRule(fact: ShellFact, policy: MeteredPolicy): Decision | undefined {
  if (ruleForLine(fact, policy)) return undefined
  const { budget } = policy
  const rule = restrictions(policy).find(
    ({ scope }) => scope?.command && fact.commands.some((command) => scope.command?.mightCatch(command, budget)),
  )
  if (rule) {
    const risk = `The line ${fact.doubt ?? 'takes arguments from its input'}, so it could run what ${formatRule(rule)} restricts`
    return withAdvice(ask('safetyCheck', `${risk}. Write the command out plainly, or have it approved.`))
  }
  return (
    firstDecision(fact.commands, (command) => embeddedMightBreakRule(command, policy)) ??
    firstDecision(fact.unnamed, (kind) => unnamedMightBreakRule(kind, policy)) ??
    firstDecision(fact.paths, (path) =>
      path.kind === 'read' && path.below === 'all' ? ruleBelow(path, policy) : undefined,
    )
  )
}

/** Every command must be allowed or harmless, and every path too. */
export function approveCommandLine(fact: ShellFact, policy: MeteredPolicy): Decision {
  if (fact.hazard) return ask('safetyCheck', fact.hazard)
  const exact = ruleForLine(fact, policy)
  if (exact) return byRule('allow', exact, 'this command')
  if (fact.doubt) return withAdvice(ask('other', `The line ${fact.doubt}, so it needs approval.`))

  const commands = fact.commands.filter((command) => !command.wrapped)
  const commandRules = policy.rules.allow.filter(({ scope }) => scope?.command)
  const rules = commands.map((command) =>
    commandRules.find(({ scope }) => scope?.command?.approves(command, policy.budget)),
  )
  const unruled = commands.filter((_, index) => !rules[index])
  const unapproved = unruled.find(({ effect }) => effect === 'unknown' || (effect === 'edits' && !acceptsEdits(policy)))
  if (unapproved) {
    const question = ask('other', `Running ${quoted(unapproved)} needs approval.`)
    const [text = ''] = unapproved.spellings
    if (/^\w+=/.test(text)) return { ...question, advice: DROP_VARIABLES }
    // It asks only for a folder that is not spelled out.
    return text.startsWith('cd ') ? withAdvice(question) : question
  }

  const pathQuestion =
    firstDecision(fact.paths, (path) => questionAbout(path, policy)) ??
    (unruled.length > 0
      ? firstDecision(fact.paths, (path) => (path.below ? ruleBelow(path, policy) : undefined))
      : undefined)
  if (pathQuestion) return pathQuestion
  const rule = rules.find((each) => each !== undefined)
  return rule ? byRule('allow', rule, 'this command') : allow('other', 'The line touches only what it may.')
}

function questionAbout(path: ShellPath, policy: MeteredPolicy): Decision | undefined {
  // A project is often one folder of a larger repository, and git must still work there.
  if (path.below === 'tracked' && !policy.blockReadsOutside) return undefined
  if (path.below === 'all' && policy.tokenFolder && isWithin(policy.tokenFolder, path.real)) {
    return ask(
      'safetyCheck',
      `The user's sign-ins to MCP servers are below ${path.path}. Use the Grep or Read tool.`,
      path.path,
    )
  }
  // Approving a command approves what it does to its operands in the working directories.
  if (!path.redirect && isInside(path.real, policy)) return undefined
  const decision = approvePath(path, policy)
  return decision.verdict === 'allow' ? undefined : decision
}

function embeddedMightBreakRule(command: ShellCommand, policy: MeteredPolicy): Decision | undefined {
  if (!command.embedded?.length) return undefined
  const rule = restrictions(policy).find(({ scope }) => scope?.command?.catchesEmbedded(command, policy.budget))
  if (!rule) return undefined
  const risk = `${quoted(command)} is given a command that ${formatRule(rule)} restricts, and might run it`
  return ask('safetyCheck', `${risk}, so it needs approval.`)
}

function unnamedMightBreakRule(kind: PathFact['kind'], policy: MeteredPolicy): Decision | undefined {
  const [rule] = pathRestrictions(kind, policy)
  if (!rule && !blocksOutside(kind, policy)) return undefined
  const target = rule ? `one that ${formatRule(rule)} restricts` : 'one outside the working directories'
  const risk = `The line would ${kind} files that it does not name, which could include ${target}`
  return withAdvice(ask('safetyCheck', `${risk}. Name each file, or have it approved.`))
}

function ruleBelow({ kind, path, real }: ShellPath, policy: MeteredPolicy): Decision | undefined {
  const target = toPathTarget(real, policy.directories, policy.budget)
  const rule = pathRestrictions(kind, policy).find(({ scope }) => scope?.path?.reachesInto(target))
  if (!rule) return undefined
  const advice = kind === 'read' ? 'Use the Grep or Read tool' : 'Name each file'
  const risk = `The line would ${kind} files below ${path}, where ${formatRule(rule)} may restrict some`
  return ask('safetyCheck', `${risk}. ${advice}, or have it approved.`, path)
}

/** For a line that asks because of how it is written. */
function withAdvice(decision: Decision): Decision {
  return { ...decision, advice: RESPELL }
}

function ruleForLine({ line }: ShellFact, policy: MeteredPolicy): Rule | undefined {
  const trimmed = line.trim()
  return policy.rules.allow.find(({ scope }) => scope?.command?.isLine(trimmed))
}

function restrictions({ rules, budget }: MeteredPolicy): Rule[] {
  budget.spend(2 * (rules.deny.length + rules.ask.length))
  return [...rules.deny, ...rules.ask]
}

function pathRestrictions(kind: PathFact['kind'], policy: MeteredPolicy): Rule[] {
  return restrictions(policy).filter(({ toolName, scope }) => toolName === RULE_TOOL[kind] && scope?.path)
}

function quoted({ spellings: [text = ''] }: ShellCommand): string {
  return `\`${head(text, MAX_QUOTED_CHARS)}${text.length > MAX_QUOTED_CHARS ? '…' : ''}\``
}
