import { posix } from 'node:path'
import type { Host } from '../../api/host.js'
import { type FlagTable, flags, parseArgs } from './flags.js'
import { HERE, type Operand, type ProgramUsage } from './usage.js'
import { type Arg, spell } from './words.js'

const DIFF = `-Rabpsuwz -CMU? --patch --no-patch --stat? --numstat --shortstat --summary --name-only --name-status --raw
  --unified? --diff-filter= --color? --no-color --word-diff? --check --quiet --exit-code --no-ext-diff --no-textconv
  --find-renames? --no-renames --ignore-all-space --ignore-space-change --function-context`

const HISTORY = `${DIFF} -#i -GSn= --max-count= --skip= --since= --until= --after= --before= --author= --grep= --date=
  --oneline --graph --decorate? --no-decorate --all --branches? --tags? --remotes? --merges --no-merges --first-parent
  --reverse --follow --abbrev-commit --pretty? --format? --left-right --count`

const GREP = `-EFHILPchilnoqvw -ABCe= --cached --line-number --ignore-case --word-regexp --fixed-strings --count --name-only
  --files-with-matches`

const LISTING = '-l --list --sort= --format= --contains --merged --no-merged --points-at'

const SUBCOMMANDS: ReadonlyMap<string, FlagTable> = new Map([
  ['status', flags('-bsz -u? --short --branch --porcelain? --untracked-files? --ignored?')],
  ['diff', flags(`${DIFF} --cached --staged --merge-base`)],
  ['log', flags(HISTORY)],
  ['show', flags(HISTORY)],
  ['rev-list', flags(HISTORY)],
  ['blame', flags('-eflnsw -L= --porcelain --line-porcelain --date=')],
  ['ls-files', flags('-cdmosz --cached --deleted --modified --others --stage --exclude-standard')],
  ['rev-parse', flags('-q --abbrev-ref? --short? --verify --show-toplevel --git-dir --is-inside-work-tree')],
  ['merge-base', flags('--all --is-ancestor --fork-point')],
  ['describe', flags('--all --always --long --tags --abbrev?')],
  ['branch', flags(`${LISTING} -arv --all --remotes --verbose --show-current`)],
  ['tag', flags(`${LISTING} -n?`)],
  ['remote', flags('-v --verbose')],
  ['remote get-url', flags('--push --all')],
  ['grep', flags(GREP)],
  ['cat-file', flags('-epst')],
  ['reflog', flags('-# -n= --oneline --date=')],
  ['ls-tree', flags('-dlrtz --name-only --long')],
  ['shortlog', flags('-ens --summary --numbered --email --all --no-merges --since= --until=')],
  ['check-ignore', flags('-nqv --verbose')],
  ['show-ref', flags('-q --heads --tags --verify')],
  ['stash list', flags('')],
  ['worktree list', flags('--porcelain')],
])

/** Other keys can hold a token, and a second word would set the key. */
const SHOWS_SETTING = /^config (--get )?(user\.(name|email)|core\.(autocrlf|hooksPath)|init\.defaultBranch)$/
/** It becomes the name of a commit or nothing, and may start a range. */
const MERGE_BASE = /^\$\(git merge-base( \w[\w./~^-]*)+\)(\.{2,3}\w[\w/~^-]*)?$/

const GLOBAL_FLAGS = flags('-P --no-pager -Cc= --git-dir= --work-tree= --namespace=')
const PATCH_FLAGS = [
  '-p',
  '-u',
  '-U',
  '-S',
  '-G',
  '--patch',
  '--unified',
  '--word-diff',
  '--function-context',
  '--check',
]
const SUMMARY_FLAGS = [
  '-s',
  '--no-patch',
  '--stat',
  '--numstat',
  '--shortstat',
  '--name-only',
  '--name-status',
  '--quiet',
]

/** The arguments from the subcommand on. */
export function fromSubcommand(args: readonly Arg[]): Arg[] {
  return parseArgs(args, GLOBAL_FLAGS, true).operands
}

export function git(args: readonly Arg[]): ProgramUsage {
  const [flag, folder] = args
  const moves = flag?.value === '-C' && folder?.kind === 'plain' && !folder.pattern
  return moves ? { ...describeSubcommand(args.slice(2)), folder } : describeSubcommand(args)
}

function describeSubcommand(args: readonly Arg[]): ProgramUsage {
  const words = args[0]?.value === '--no-pager' ? args.slice(1) : args
  if (SHOWS_SETTING.test(spell(words)))
    return { known: true, operands: [{ kind: 'read', arg: HERE, listed: true }], git: 'names' }
  const length = SUBCOMMANDS.has(spell(words.slice(0, 2))) ? 2 : 1
  const name = spell(words.slice(0, length))
  const table = SUBCOMMANDS.get(name)
  if (!table) return { known: false, operands: [], git: 'names' }

  const { known, seen, operands } = parseArgs(words.slice(length), table)
  if (name === 'grep' && !seen.has('-e')) operands.shift()
  const lists = name !== 'remote' && (seen.has('-l') || seen.has('--list'))
  const creates = ['branch', 'tag', 'remote', 'reflog'].includes(name) && operands.length > 0 && !lists
  const showsContent =
    PATCH_FLAGS.some((flag) => seen.has(flag) && name !== 'status') ||
    ['show', 'grep', 'cat-file'].includes(name) ||
    (name === 'diff' && !SUMMARY_FLAGS.some((flag) => seen.has(flag)))
  const commits = operands.filter(({ kind, value }) => kind === 'dynamic' && MERGE_BASE.test(value))
  // Revisions cannot be told from paths, so each operand is judged as a path, as is the `x` of `HEAD:x`.
  const files = operands.flatMap((arg) => (commits.includes(arg) ? [] : [arg, ...pathInRevision(arg)]))
  return {
    known: known && !creates,
    operands: [HERE, ...files].map((arg): Operand => ({ kind: 'read', arg, listed: true })),
    git: showsContent ? 'content' : 'names',
    commits,
  }
}

function pathInRevision(arg: Arg): Arg[] {
  const path = arg.value.slice(arg.value.lastIndexOf(':') + 1)
  return path === arg.value || path === '' ? [] : [{ ...arg, value: path }]
}

/**
 * Where git, started in this real folder, finds its repository. A `bare` one is made of ordinary files, so a commit can
 * carry it, with a configuration that names programs to run.
 */
export async function findRepository(start: string, host: Host): Promise<{ top: string; bare: boolean }> {
  for (let top = start; ; top = posix.dirname(top)) {
    const [dotGit, objects, refs, commonDir] = await Promise.all(
      ['.git', 'objects', 'refs', 'commondir'].map((name) => host.stat(posix.join(top, name))),
    )
    if (commonDir || (objects && refs)) return { top, bare: true }
    if (dotGit) return { top, bare: false }
    if (top === '/') return { top: start, bare: false }
  }
}
