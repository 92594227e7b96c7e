import { posix } from 'node:path'
import { setImmediate } from 'node:timers/promises'
import type { Host } from '../../api/host.js'
import type { ShellFact } from '../../ports/facts.js'
import { FilePatterns } from './file-patterns.js'
import { Findings, type Step } from './findings.js'
import { hasParentSegment, isBadPath, MAX_PATH_CHARS } from './folders.js'
import { findRepository } from './git.js'
import { resolveOperand, type ShellContext } from './resolve.js'
import type { Operand } from './usage.js'
import { ShellWalker } from './walk.js'

const MAX_PATHS = 1000
const LONG_LINE_CHARS = 2000

/** Paths that resolve differently in the shell's process than in ours. */
const PER_PROCESS = /^\/(proc\/(self|thread-self)|dev\/fd)(\/|$)/

export async function analyse(line: string, context: ShellContext): Promise<ShellFact> {
  const { cwd, home, host, sandboxed } = context
  const findings = new Findings(cwd, home)
  const patterns = new FilePatterns(host)
  await new ShellWalker(findings, patterns, context).read(line)
  const { commands, steps } = findings
  if (steps.some((step) => makesPatternMatch(step, patterns, findings.isConcurrent))) {
    findings.doubt ??= 'makes a file that one of its patterns could match'
  }
  const fact: ShellFact = { kind: 'shell', line, commands, paths: [], unnamed: [], doubt: findings.doubt, sandboxed }

  for (const step of steps) {
    // Some operands need no I/O, so nothing else would let the event loop go on.
    if (line.length > LONG_LINE_CHARS) await setImmediate()
    for (const operand of step.operands) await addOperand(fact, operand, step, host)
  }
  await addRepositories(fact, steps, host)
  if (steps.some(removes) && steps.filter(usesFiles).length > 1 && steps.some(goesUp)) {
    fact.doubt ??= 'could replace a link that one of its paths goes through'
  }
  return fact
}

async function addOperand(fact: ShellFact, operand: Operand, { folders }: Step, host: Host): Promise<void> {
  const { kind, value } = operand.arg
  if (isStream(operand)) return
  const isAbsolute = value.startsWith('/')
  const isPerProcess = isAbsolute && PER_PROCESS.test(posix.normalize(value))
  const takesUnnamed = operand.receives?.some((arg) => arg.kind === 'dynamic')
  if (kind !== 'plain' || (folders.lost && !isAbsolute) || isPerProcess || takesUnnamed) addUnnamed(fact, operand)
  if (!operand.nameOnly && [operand.arg, ...(operand.receives ?? [])].some(({ mayGrow }) => mayGrow)) {
    if (!fact.unnamed.includes(operand.kind)) fact.unnamed.push(operand.kind)
  }
  // `mkdir -p a/../b` makes `a` as well.
  if (operand.kind === 'write' && hasParentSegment(value.replace(/^(\.\.?(\/|$))+/, '')))
    fact.doubt ??= 'has a roundabout path'
  // The fixed part of `.git/*` or `/etc/$name` is still worth showing to the rules.
  if (kind !== 'plain' && !/^[\w./-]/.test(value)) return
  if (value.length > MAX_PATH_CHARS) return addUnnamed(fact, operand)

  for (const folder of isAbsolute ? ['/'] : folders.paths) {
    try {
      if (fact.paths.length + (operand.receives?.length ?? 0) >= MAX_PATHS) addUnnamed(fact, operand)
      else fact.paths.push(...(await resolveOperand(operand, folder, host)))
    } catch (error) {
      if (!isBadPath(error)) throw error
      addUnnamed(fact, operand)
    }
  }
}

function addUnnamed(fact: ShellFact, { kind, listed, arg }: Operand): void {
  // Approving `xargs` or `find -exec` approves the reads of what it starts.
  if (!arg.isSupplied || kind === 'write') fact.doubt ??= 'has a path that cannot be followed'
  if (!listed && !fact.unnamed.includes(kind)) fact.unnamed.push(kind)
}

async function addRepositories(fact: ShellFact, steps: readonly Step[], host: Host): Promise<void> {
  const gitSteps = steps.filter((step) => step.git)
  for (const folder of new Set(gitSteps.flatMap(({ folders }) => folders.paths))) {
    const { top, bare } = await findRepository(await host.realPath(folder), host)
    if (bare) fact.hazard = `${top} looks like a bare repository, whose settings could make git run any program.`
    if (gitSteps.some(({ git }) => git === 'content')) {
      fact.paths.push({ kind: 'read', path: top, real: top, below: 'tracked' })
    }
  }
  if (gitSteps.some(({ folders }) => folders.lost)) fact.doubt ??= 'runs git in a folder that is not known'
  const buildsRepository = fact.paths.some(
    ({ kind, real }) => kind === 'write' && /\/(objects|refs|commondir)(\/|$)/i.test(real),
  )
  if (gitSteps.length > 0 && buildsRepository) fact.doubt ??= 'could make the repository that git then uses'
}

function isStream({ kind, arg, removed }: Operand): boolean {
  if (removed) return false
  return arg.isPipe || arg.value === '/dev/null' || (kind === 'write' && /^\/dev\/std(out|err)$/.test(arg.value))
}

/** Patterns are expanded before the line runs, so they miss a file that it makes. */
function makesPatternMatch(
  { operands, patternsAfter = 0 }: Step,
  patterns: FilePatterns,
  isConcurrent: boolean,
): boolean {
  return operands.some((operand) => {
    const { kind, arg, removed, receives = [] } = operand
    if (kind !== 'write' || removed || isStream(operand)) return false
    return [arg, ...receives].some(({ value }) => patterns.couldMatch(value, isConcurrent ? 0 : patternsAfter))
  })
}

function usesFiles({ operands }: Step): boolean {
  return operands.length > 0
}

function removes({ operands }: Step): boolean {
  return operands.some(({ removed }) => removed)
}

function goesUp({ operands, folders }: Step): boolean {
  const isRelative = operands.some(({ arg }) => !arg.value.startsWith('/'))
  return operands.some(({ arg }) => hasParentSegment(arg.value)) || (isRelative && folders.paths.some(hasParentSegment))
}
