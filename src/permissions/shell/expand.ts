// What the shell makes of a word before a program gets it.
import type { ParsedScript, Word, WordPart } from 'unbash'
import { escapePattern } from './file-patterns.js'
import type { Variables, VariableValue } from './variables.js'
import { type Arg, isFixed, toArg } from './words.js'

const MAX_BRACE_WORDS = 256
const MAX_WORD_CHARS = 100_000

const CHOICES = /^\{[\w./+=@:%-]*(,[\w./+=@:%-]*)+\}$/
const RANGE = /^\{(0|[1-9]\d{0,3})\.\.(0|[1-9]\d{0,3})\}$/
const SEQUENCE = /^\$\(seq (?:(\d+) )?(\d+)\)$/
/** What a range of letters holds depends on the locale. */
const WILDCARD = /^(\*+|\?|\[[!^]?(\d-\d|[\w.])+\])$/
/** Commands whose output is one name or number, in which the shell finds nothing to expand. */
const PRINTS_NAME =
  /^(nproc|pwd|whoami|(date|id|uname|git (rev-parse|merge-base|branch --show-current))( [\w%+:./~^@-]+)*)$/

/** A word with its braces and variables expanded. */
export interface ExpandedWord {
  value: string
  /** Set if it is a file name pattern. */
  pattern?: string
  /** A part of it is known only when the line runs. */
  isOpen?: boolean
}

interface Piece extends ExpandedWord {
  pattern: string
  isWildcard?: boolean
}

/** `undefined` if the word could become anything. Without `splits`, the word stands where it stays one text. */
export function expandWord(word: Word, variables: Variables, home: string, splits = true): ExpandedWord[] | undefined {
  const [, from = '1', to] = SEQUENCE.exec(word.text) ?? []
  if (to && splits) return expandBraces(`{${from}..${to}}`)?.map((value) => ({ value }))
  const parts = word.parts ?? []
  const tilde = /^~\//.test(word.text) ? home : undefined
  if (!tilde && /^(~|\w+(\+?=|\[).*~)/s.test(word.text)) return undefined
  const hasBraces = parts.some(({ type }) => type === 'BraceExpansion')
  // Braces are expanded first, so they can change the name of a variable.
  if (hasBraces && (!splits || word.text.includes('$'))) return undefined

  let words: Piece[] = [toPiece('')]
  for (const part of parts) {
    const pieces = expandPart(part, variables, !splits)
    if (!pieces || pieces.length * words.length > MAX_BRACE_WORDS) return undefined
    words = words.flatMap((start) => pieces.map((piece) => join(start, piece)))
    if ((words[0]?.value.length ?? 0) * words.length > MAX_WORD_CHARS) return undefined
  }
  if (words.some(({ value, isOpen, isWildcard }) => (isOpen && isWildcard) || (hasBraces && value === '')))
    return undefined
  return words.map(({ value, pattern, isOpen, isWildcard }) => ({
    value: tilde ? tilde + value.slice(1) : value,
    pattern: isWildcard ? (tilde ? escapePattern(tilde) + pattern.slice(1) : pattern) : undefined,
    isOpen,
  }))
}

/** The word as one argument, where the shell expands no pattern or this check does not. */
export function expandToOne(word: Word, variables: Variables, home: string, splits = true): Arg | undefined {
  const arg = toArg(word, home)
  if (arg.kind === 'plain') return arg
  const [only, other] = expandWord(word, variables, home, splits) ?? []
  if (!only || other || only.pattern) return undefined
  return { text: word.text, value: only.value, kind: only.isOpen ? 'dynamic' : 'plain' }
}

/** For `$name`, `${name}`, `${name:-word}` or `${PIPESTATUS[0]}`. Other forms can assign, or evaluate a subscript. */
export function lookUpVariable(text: string, variables: Variables): VariableValue | undefined {
  const [, name] = /^\$\{(\w+):?-[\w ./-]*\}$/.exec(text) ?? []
  if (name) return variables.get(name) && 'unknown'
  const match = /^\$(?:(\w+|[?$#!])|\{(\w+|\?)\}|\{(PIPESTATUS)\[[\d@*]\]\})$/.exec(text)
  return variables.get(match?.[1] ?? match?.[2] ?? match?.[3] ?? '')
}

/** The texts that a part may become: several only for braces. */
function expandPart(part: WordPart, variables: Variables, isQuoted: boolean): Piece[] | undefined {
  if (part.type === 'DoubleQuoted') {
    const pieces = part.parts.map((inner) => expandPart(inner, variables, true)?.[0])
    return pieces.every((piece) => piece !== undefined) ? [pieces.reduce(join, toPiece(''))] : undefined
  }
  // Bash may read a bracket or a brace together with what the parser took for another part.
  if (part.type === 'Literal' && !isQuoted && /[[\]{}]/.test(part.text)) return undefined
  if (isFixed(part) && 'value' in part) return [toPiece(part.value)]
  switch (part.type) {
    case 'Glob':
      if (!WILDCARD.test(part.text)) return undefined
      return [isQuoted ? toPiece(part.text) : { value: part.text, pattern: part.text, isWildcard: true }]
    case 'BraceExpansion':
      return expandBraces(part.text)?.map(toPiece)
    case 'SimpleExpansion':
    case 'ParameterExpansion':
      return expandValue(lookUpVariable(part.text, variables), part.text, isQuoted)
    case 'CommandExpansion':
      return expandValue(part.script && predictOutput(part.script, part.text), part.text, isQuoted)
    default:
      return undefined
  }
}

/** Outside quotes a value is split at spaces, and taken for a pattern. */
function expandValue(value: VariableValue | undefined, text: string, isQuoted: boolean): Piece[] | undefined {
  if (value === undefined || (value === 'unknown' && !isQuoted)) return undefined
  if (typeof value === 'string') return [{ ...toPiece(text), isOpen: true }]
  return isQuoted || /^[^\s*?[\]\\(]+$/.test(value.text) ? [toPiece(value.text)] : undefined
}

function predictOutput({ commands: [statement, other] }: ParsedScript, text: string): VariableValue {
  if (PRINTS_NAME.test(text.slice(text.startsWith('$') ? 2 : 1, -1).trim())) return 'public'
  const command = other || statement?.background ? undefined : statement?.command
  if (command?.type !== 'Command' || command.name?.text !== 'cat' || command.prefix.length > 0) return 'unknown'
  const [input, more] = command.suffix
  const isLiteral = input?.type === 'HereDoc' && input.operator === '<<' && input.delimiter?.quoted && !input.descriptor
  if (!isLiteral || more || !text.startsWith('$')) return 'unknown'
  return { text: input.body.text.replace(/(?<!\n)\n+$/, '') }
}

function expandBraces(text: string): string[] | undefined {
  if (CHOICES.test(text)) return text.slice(1, -1).split(',')
  const [from = 1, to = 0] = RANGE.exec(text)?.slice(1).map(Number) ?? []
  if (from > to || to - from >= MAX_BRACE_WORDS) return undefined
  return Array.from({ length: to - from + 1 }, (_, index) => String(from + index))
}

function toPiece(value: string): Piece {
  return { value, pattern: escapePattern(value) }
}

function join(start: Piece, end: Piece): Piece {
  return {
    value: start.value + end.value,
    pattern: start.pattern + end.pattern,
    isOpen: start.isOpen || end.isOpen,
    isWildcard: start.isWildcard || end.isWildcard,
  }
}
