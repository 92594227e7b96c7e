// No list of the programs that run their arguments can be complete. So the lists here are of those that do not, and any
// other program is taken to be able to run whatever it is given.
import { splitLoosely } from '../command-pattern.js'
import { fromSubcommand } from './git.js'
import { PROGRAMS } from './programs.js'
import type { ProgramUsage } from './usage.js'
import type { Arg } from './words.js'

const RUNS_NOTHING = /^(cd|pushd|type|hash|help|man|info|whatis|whereis|apropos|file|ln|chown|curl|wget|ps|pgrep|tree)$/

/** Of the programs whose use of files is known, these run code. */
const INTERPRETER = /^(awk|node|python3?|source|\.)$/

/** Tools with subcommands of their own, as in `npm rm`, which run a command only after one of `STARTS_COMMAND`. */
const HAS_SUBCOMMANDS =
  /^(npm|docker|podman|docker-compose|kubectl|helm|gh|glab|cargo|go|pip3?|uv|poetry|conda|gem|brew|apt|apt-get|aws|gcloud|gsutil|az|terraform|svn|hg)$/
const STARTS_COMMAND =
  /^(x|exe|exec|run|explore|create|debug|ssh|alias|config|env|tool|sh|--?(\w*exec|script-shell|entrypoint|command)\b.*)$/s

/** These run any first word that is not a subcommand of theirs. */
const PACKAGE_MANAGER = /^(yarn|pnpm|bun)$/
const MANAGES_PACKAGES = /^(add|install|i|remove|rm|uninstall|update|upgrade|why|info|list|ls|link|unlink|test)$/

const GIT_RUNNER = /^(rebase|bisect|submodule|filter-branch|difftool|mergetool|config|for-each-repo|send-email)$/
const GIT_RUNNER_FLAG = /^(-O|--(exec|upload-pack|receive-pack|open-files-in-pager|config)\b|ext::)/

/** Flags whose value is prose or a search. */
const TEXT_FLAG = /^--(message|title|body|description|comment|notes|subject|grep|testNamePattern)(=|$)/

/** Whether this program could run what it reads from its input. */
export function mayRunInput(program: string): boolean {
  return (
    (!PROGRAMS.has(program) || INTERPRETER.test(program)) &&
    !RUNS_NOTHING.test(program) &&
    !/^(gh|glab|read|mapfile)$/.test(program)
  )
}

/** The arguments that could hold a command for this program to run. */
export function findRunnableArgs(program: string, args: readonly Arg[], usage: ProgramUsage): readonly Arg[] {
  if (usage.known || RUNS_NOTHING.test(program)) return []
  if (program === 'git') return findGitRunnableArgs(args)
  if (program === 'sed')
    return args.filter(({ value }) => /(^|[\d$/;{}\s])e\s|[/|#][gipI\d]{0,8}e[gipI\d]*($|[;\s])/.test(value))
  if (program === 'rg' || program === 'sort') return startingAt(args, /^--(pre|hostname-bin|compress)/)
  if (PROGRAMS.has(program) && !INTERPRETER.test(program)) return []
  if (PACKAGE_MANAGER.test(program) && MANAGES_PACKAGES.test(args[0]?.value ?? '')) return []

  const open = args.filter(({ value }, index) => {
    const before = args[index - 1]?.value ?? ''
    return !TEXT_FLAG.test(value) && (!TEXT_FLAG.test(before) || before.includes('='))
  })
  return HAS_SUBCOMMANDS.test(program) ? startingAt(open, STARTS_COMMAND) : open
}

function findGitRunnableArgs(args: readonly Arg[]): readonly Arg[] {
  const own = fromSubcommand(args)
  const subcommand = own[0]?.value ?? ''
  const globals = startingAt(args.slice(0, args.length - own.length), /^-c/)
  if (GIT_RUNNER.test(subcommand)) return [...globals, ...own.slice(1)]
  return [...globals, ...startingAt(own, subcommand === 'clone' ? /^(-[cu]|--|ext::)/ : GIT_RUNNER_FLAG)]
}

function startingAt(args: readonly Arg[], pattern: RegExp): readonly Arg[] {
  const start = args.findIndex(({ value }) => pattern.test(value))
  return start < 0 ? [] : args.slice(start)
}

/**
 * The words of these texts, each between spaces, in two readings: as code of any language, where a quote ends a word,
 * and as shell code, where quotes, a program's folder and git's global flags make no difference.
 */
export function listEmbeddedWords(texts: readonly string[]): string[] {
  if (texts.length === 0) return []
  const asCode = splitLoosely(texts.join(' ').replace(/\\[nt]/g, ' '))
  // A value may be attached to its flag, as in `-c'rm a'`.
  const detached = texts.map((text) => text.replace(/^-[a-zA-Z](?=\S+\s)/, '$& ')).join(' ')
  const words = splitLoosely(detached.replace(/['"\\]/g, '')).map((word) =>
    /^\.{0,2}\/|bin\//.test(word) ? word.slice(word.lastIndexOf('/') + 1) : word,
  )
  return [...new Set([asCode, withoutGitFlags(words)].map((list) => ` ${list.join(' ')} `))]
}

function withoutGitFlags(words: readonly string[]): string[] {
  const kept: string[] = []
  for (let index = 0; index < words.length; index++) {
    const word = words[index] as string
    if (kept.at(-1) !== 'git' || !word.startsWith('-')) kept.push(word)
    else if (word === '-c') index += 2
    else if (/^(-C|--git-dir|--work-tree|--namespace)$/.test(word)) index++
  }
  return kept
}
