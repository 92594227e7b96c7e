import type { CommandArgument, WordPart } from 'unbash'

/** One word of a command. */
export interface Arg {
  /** As written. */
  text: string
  /** Without quotes, and with `~` expanded. */
  value: string
  /** Only for a `plain` word is `value` what the program gets. */
  kind: 'plain' | 'glob' | 'dynamic'
  /** Set if a file name pattern gave it. The matches of one pattern share the object. */
  pattern?: object
  /** Its pattern may match further files by the time that the shell expands it. */
  mayGrow?: boolean
  /** It names the output of another command, as `<(sort a)` does. */
  isPipe?: boolean
  /** A wrapper such as `xargs` fills it in. */
  isSupplied?: boolean
}

/** Variables that change how a program talks, and never what it runs. */
const HARMLESS_VARIABLE =
  /^(CI|NODE_ENV|LANG|LC_[A-Z]+|TZ|NO_COLOR|FORCE_COLOR|COLUMNS|RUST_(BACKTRACE|LOG)|PYTHON(UNBUFFERED|DONTWRITEBYTECODE)|GO(OS|ARCH))=[\w.,=-]*$/

/** Stands for the arguments that a wrapper such as `xargs` adds. */
export const UNKNOWN_ARG: Arg = { text: '', value: '', kind: 'dynamic', isSupplied: true }

export function toArg(word: CommandArgument, home: string): Arg {
  const { text } = word
  if (word.type === 'Assignment') {
    const value = word.value.type === 'Word' && !word.index ? toArg(word.value, home) : UNKNOWN_ARG
    if (value.kind !== 'plain' || text.includes('~')) return { text, value: text, kind: 'dynamic' }
    return { text, value: `${word.name}${word.append ? '+=' : '='}${value.value}`, kind: 'plain' }
  }
  const kind = classifyWord(word.parts ?? [])
  const joined = text.replaceAll('\\\n', '')
  if (/^~(\/|$)/.test(joined)) return { text, value: home + word.value.slice(1), kind }
  // Bash also expands `~user`, and a tilde in any word that looks like an assignment.
  return { text, value: word.value, kind: /^(~|\w+(\+?=|\[).*~)/s.test(joined) ? 'dynamic' : kind }
}

function classifyWord(parts: readonly WordPart[]): Arg['kind'] {
  const open = parts.filter((part) => !isFixed(part))
  if (open.length === 0) return 'plain'
  return open.every((part) => part.type === 'Glob' && classifyWord(part.parts ?? []) === 'plain') ? 'glob' : 'dynamic'
}

export function isFixed(part: WordPart): boolean {
  if (part.type === 'DoubleQuoted') return part.parts.every(isFixed)
  // What a numeric escape gives depends on the locale.
  if (part.type === 'AnsiCQuoted') return !/\\[^nrt\\'"]/.test(part.text)
  return part.type === 'Literal' || part.type === 'SingleQuoted'
}

/** Joins the words, with quotes where needed, so that different lists never give the same text. */
export function spell(args: readonly Arg[]): string {
  return args.map(({ value }) => (/^[^\s'"\\]+$/.test(value) ? value : `'${value.replaceAll("'", "'\\''")}'`)).join(' ')
}

export function isHarmlessVariable({ kind, value }: Arg): boolean {
  return kind === 'plain' && HARMLESS_VARIABLE.test(value)
}

/** `rm` for `/bin/rm`. */
export function programName(name: Arg): string {
  return name.value.slice(name.value.lastIndexOf('/') + 1)
}
