// The programs whose use of files we know. A flag that is not listed here makes the command need approval, so leave out
// any that runs a program, follows links while it descends, or takes the names of files from a file.
import { flags, type ParsedArgs, parseArgs } from './flags.js'
import { git } from './git.js'
import { onlyFiltersText } from './sed.js'
import { HERE, type Operand, type Program, type ProgramUsage, UNKNOWN_USAGE } from './usage.js'
import { type Arg, isHarmlessVariable } from './words.js'

type OperandTraits = Omit<Operand, 'arg'>

const READ: OperandTraits = { kind: 'read' }
const LIST: OperandTraits = { kind: 'read', listed: true, nameOnly: true }
const WRITE: OperandTraits = { kind: 'write' }

const each = (args: readonly Arg[], traits: OperandTraits): Operand[] => args.map((arg) => ({ ...traits, arg }))
const orHere = (args: readonly Arg[]): readonly Arg[] => (args.length > 0 ? args : [HERE])
const hasAny = ({ seen }: ParsedArgs, names: string): boolean => names.split(' ').some((name) => seen.has(name))

/** A program with getopt flags. `use` says what becomes of its operands, and may find the form unknown. */
function program(list: string, use: (parsed: ParsedArgs) => Operand[] | ProgramUsage): Program {
  const table = flags(list)
  return (args) => {
    const parsed = parseArgs(args, table)
    const usage = use(parsed)
    const { known, operands } = Array.isArray(usage) ? { known: true, operands: usage } : usage
    const strays = each(parsed.strays, { kind: operands.at(-1)?.kind ?? 'read', listed: true })
    // After a flag that is not known, such as `--files0-from`, a listed file may be read.
    const used = parsed.known ? operands : operands.map((operand) => ({ ...operand, nameOnly: false }))
    return { known: known && parsed.known, operands: [...used, ...parsed.files, ...strays] }
  }
}

const onFiles = (traits: OperandTraits, list = ''): Program => program(list, ({ operands }) => each(operands, traits))
const onFolders = (list: string): Program => program(list, ({ operands }) => each(orHere(operands), LIST))

/** A program that opens no file, when its arguments pass the test. */
function inert(test: (values: string[]) => boolean): Program {
  return (args) => ({ known: test(args.map((arg) => arg.value)), operands: [] })
}

const printsText: Program = () => ({ known: true, operands: [], takesAnyText: true })

/** `-v` and `%n` assign to a variable. */
function printf([format]: readonly Arg[]): ProgramUsage {
  const known = format?.kind === 'plain' && !/^-|%[^a-zA-Z%]*[hjlLtz]*n/.test(format.value)
  return { known, operands: [], takesAnyText: known }
}

/** A program that always needs approval, but whose operands rules should still see. */
function watched(inner: Program): Program {
  return (args) => ({ ...inner(args), known: false })
}

function searcher(list: string, descends: (parsed: ParsedArgs) => boolean): Program {
  return program(list, (parsed) => {
    const files = parsed.operands.slice(hasAny(parsed, '-e --regexp -f --file --files') ? 0 : 1)
    return descends(parsed) ? each(orHere(files), { kind: 'read', recursive: true }) : each(files, READ)
  })
}

const SEARCH_FLAGS = `-FHPabciloqnsvwx -ABCem= -f< --file< --regexp= --after-context= --before-context= --context=
  --max-count= --fixed-strings --ignore-case --invert-match --word-regexp --line-regexp --count --line-number --quiet
  --files-with-matches --files-without-match --only-matching --with-filename --no-filename --text --null --line-buffered`

const grep = searcher(
  `${SEARCH_FLAGS} -#EGILhrz --recursive --extended-regexp --perl-regexp --include= --exclude= --exclude-dir= --color?`,
  (parsed) => hasAny(parsed, '-r -R -d --recursive --dereference-recursive --directories'),
)

const ripgrep = searcher(
  `${SEARCH_FLAGS} -INSUu -MTgt= --glob= --iglob= --type= --type-not= --max-depth= --color= --sort= --smart-case
  --hidden --no-ignore --files --heading --no-heading --multiline --json --column --vimgrep`,
  () => true,
)

const sed = program('-Enr -e= -f< -i? --in-place? --quiet --expression=', (parsed) => {
  const scriptIsOperand = !hasAny(parsed, '-e -f --expression')
  const edits = hasAny(parsed, '-i --in-place')
  const prints = onlyFiltersText(parsed.operands[0]?.value ?? '')
  const operands = each(parsed.operands.slice(scriptIsOperand ? 1 : 0), edits ? WRITE : READ)
  return { known: scriptIsOperand && prints && !edits, operands }
})

const FIND_WORDS = /^([()!]|-(a|and|o|or|not|print0?|ls|prune|quit|empty|depth|xdev|readable|writable|executable))$/
const FIND_TESTS = /^-(i?(name|path|regex|wholename)|type|(max|min)depth|size|[acm](time|min)|perm|user|group|printf)$/

function find(args: readonly Arg[]): ProgramUsage {
  const start = args.findIndex(({ value }) => /^(-|[(!]$)/.test(value))
  const roots = orHere(start < 0 ? args : args.slice(0, start))
  let known = true
  for (let index = start < 0 ? args.length : start; index < args.length; index++) {
    const { value } = args[index] as Arg
    if (FIND_TESTS.test(value)) index++
    else known &&= FIND_WORDS.test(value)
  }
  return { known, operands: each(roots, LIST) }
}

const COMPARISON = /^(==?|!=|-(eq|ne|[gl][et]))$/
/** A status, or a text in double quotes. Anything else that is not known could be split into further operators. */
const ONE_WORD = /^(\$\?|\$[a-z]\w*|"[^"]*")$/

/** Other forms of `test` evaluate array subscripts, which can run commands. */
function test(args: readonly Arg[]): ProgramUsage {
  const words = args[0]?.value === '!' ? args.slice(1) : args
  const [first = '', second = ''] = words.map(({ value }) => value)
  if (words.length === 2 && /^-[defrswxL]$/.test(first)) return { known: true, operands: each(words.slice(1), LIST) }
  const compares = words.length === 2 ? /^-[nz]$/.test(first) : words.length === 3 && COMPARISON.test(second)
  const keepsShape = words.every(({ kind, text, pattern }) => (kind === 'plain' ? !pattern : ONE_WORD.test(text)))
  return compares && keepsShape ? { known: true, operands: [], takesAnyText: true } : UNKNOWN_USAGE
}

function transfer(list: string, source: (parsed: ParsedArgs) => OperandTraits[]): Program {
  return program(list, (parsed) => {
    const sources = parsed.operands.slice(0, -1)
    const target = each(parsed.operands.slice(-1), { kind: 'write', receives: sources })
    return [...source(parsed).flatMap((traits) => each(sources, traits)), ...target]
  })
}

const isRecursive = (parsed: ParsedArgs): boolean => hasAny(parsed, '-r -R -a --recursive --archive')
const afterFirst = (traits: OperandTraits, list = ''): Program =>
  program(list, ({ operands }) => each(operands.slice(1), traits))
const showsVersion = inert((values) => values.length === 1 && values[0] === '--version')

function named(names: string, entry: Program): [string, Program][] {
  return names.split(' ').map((name) => [name, entry])
}

export const PROGRAMS: ReadonlyMap<string, Program> = new Map([
  ...named(': true false echo pwd sleep seq tr basename dirname whoami id uname nproc which', printsText),
  ...named('exit break continue type', printsText),
  ['printf', printf],
  [
    'set',
    inert(
      (values) =>
        /^([-+][eux]+ |[-+][eux]*o (pipefail|errexit|nounset) )+$/.test(`${values.join(' ')} `) &&
        !values.some((value) => value.includes(' ')),
    ),
  ],
  ['export', (args) => ({ known: args.length > 0 && args.every(isHarmlessVariable), operands: [] })],
  ['date', inert((values) => values.every((value) => /^(\+|-[uR]$|-I[a-z]*$|--utc$)/.test(value)))],
  ['node', inert((values) => values.length === 1 && /^(-v|--version)$/.test(values[0] as string))],
  ...named('python python3', showsVersion),
  ['test', test],
  ['[', (args) => test(args.slice(0, -1))],

  ['ls', onFolders('-1AFRSUacdfghilnoprstu --all --almost-all --human-readable --color? --group-directories-first')],
  ['du', onFolders('-achkmsx -d= --max-depth= --summarize --human-readable')],
  ['find', find],
  ['stat', onFiles(LIST, '-c= --format=')],
  ['wc', onFiles(LIST, '-Lclmw --bytes --chars --lines --words')],
  ...named('realpath readlink', onFiles(LIST, '-efm')),

  ['cat', onFiles(READ, '-AETbenstv --number')],
  ...named('head tail', onFiles(READ, '-#qv -cn= --bytes= --lines=')),
  ['nl', onFiles(READ, '-bnsvw=')],
  ...named('tac rev cmp comm md5sum sha1sum sha256sum', onFiles(READ)),
  ['od', onFiles(READ, '-abcx -ANjt=')],
  ['column', onFiles(READ, '-t -s=')],
  ['cut', onFiles(READ, '-s -bcdf= --delimiter= --fields= --characters=')],
  ['sort', onFiles(READ, '-MVbdfghnrsuz -kt= -o> --output> --key= --reverse --unique --numeric-sort')],
  [
    'uniq',
    program('-cdiu -fs= --count', ({ operands }) => [
      ...each(operands.slice(0, 1), READ),
      ...each(operands.slice(1), WRITE),
    ]),
  ],
  ...named('grep egrep fgrep', grep),
  ['rg', ripgrep],
  ['sed', sed],
  ['git', git],

  ['touch', onFiles(WRITE, '-acm')],
  ['mkdir', onFiles(WRITE, '-pv --parents')],
  ['tee', onFiles(WRITE, '-a --append')],
  ['rmdir', onFiles({ kind: 'write', removed: true }, '-v')],
  [
    'rm',
    program('-Rdfrv --force --recursive', (parsed) =>
      each(parsed.operands, { kind: 'write', removed: true, recursive: isRecursive(parsed) }),
    ),
  ],
  // Without `-r`: a tree can hold links and protected names.
  ['cp', transfer('-fnpv', (parsed) => [{ kind: 'read', recursive: isRecursive(parsed) }])],

  ['mv', watched(transfer('', () => [{ kind: 'write', removed: true, recursive: true }]))],
  ['chmod', watched(afterFirst(WRITE))],
  ['diff', watched(onFiles({ kind: 'read', recursive: true }, '-CU='))],
  ...named('awk jq', watched(afterFirst(READ, '-Fv='))),
  ...named('less more base64 xxd hexdump strings paste source .', watched(onFiles(READ))),
])
