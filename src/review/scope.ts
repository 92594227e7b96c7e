// Which files a review is about.
import { createReadStream, type Stats } from 'node:fs'
import { lstat, realpath, stat } from 'node:fs/promises'
import { dirname, join, normalize, relative, resolve } from 'node:path'
import { buffer } from 'node:stream/consumers'
import { encodingOf } from '../util/encoding.js'
import type { Environment } from '../util/objects.js'
import { isWithin } from '../util/paths.js'
import { codeOf } from '../util/text.js'
import { capture, itemsIn } from './capture.js'
import { Repository } from './git.js'

/** Past either of these, the work goes to subagents. */
const LARGE = { files: 30, bytes: 200_000 }

/** As many as git looks at to tell a binary file. */
const SAMPLE_BYTES = 8000

/** Where a project's deny rules come from. The folder itself changes if it is a link. */
const RULE_SOURCES = ['.claude', '.claude/settings.json']

/** A search for any text leaves out what is ignored, binary or empty. */
const LIST_FILES = [
  ...['rg', '--no-config', '--no-messages', '--hidden', '--no-require-git', '--no-ignore-dot', '--null'],
  ...['--files-with-matches', '--glob=!{.git,.hg,.svn,.jj,node_modules}', '--regexp=(?-u)\\S', '--'],
]

export interface Target {
  /** The real path of the project, outside which nothing is read. */
  root: string
  /** From `root`. */
  paths: string[]
}

export interface Scope extends Target {
  files: string[]
  /** Left out, because a deny rule covers them. */
  denied: string[]
  /** Changed, but with no text to review: binary files, submodules and the like. */
  skipped: string[]
  change?: Change
  isLarge: boolean
}

interface Change {
  patch: string
  /** The files whose changed lines are in the patch. */
  patched: string[]
  /** The others, which must be read whole. */
  unpatched: string[]
  /** Whether it touches the settings that deny rules come from. */
  altersRules: boolean
}

export interface Surroundings {
  env: Environment
  signal: AbortSignal
  isDenied(absolutePath: string): boolean
}

/** The project is `cwd`, unless the one path given lies elsewhere. */
export async function targetOf(cwd: string, given: readonly string[]): Promise<Target> {
  let root = await existing(resolve(cwd))
  if (!(await stat(root)).isDirectory()) throw new Error(`${root} is not a folder.`)
  const paths = await Promise.all((given.length > 0 ? given : ['.']).map((path) => existing(resolve(root, path))))

  const outside = paths.findIndex((path) => !isWithin(path, root))
  if (outside >= 0) {
    const [path, named] = [paths[outside] as string, resolve(root, given[outside] as string)]
    if (isWithin(named, root)) throw new Error(`${named} is a link that leads out of the project, to ${path}.`)
    if (paths.length > 1) throw new Error(`${path} is outside ${root}. Name the project's folder with --cwd.`)
    root = (await stat(path)).isDirectory() ? path : dirname(path)
  }
  return { root, paths: paths.map((path) => relative(root, path) || '.') }
}

export async function scopeOfFiles(target: Target, { env, signal, isDenied }: Surroundings): Promise<Scope> {
  const { root, paths } = target
  const argv = [...LIST_FILES, ...paths.map((path) => `./${path}`)]
  const { output } = await capture({ argv, cwd: root, inherited: env }, signal).catch((error) => {
    throw codeOf(error) === 'ENOENT' ? new Error('A review needs ripgrep (rg), which is not installed.') : error
  })
  const all = itemsIn(output).map(normalize)
  if (all.length === 0) {
    const places = paths.map((path) => join(root, path)).join(', ')
    throw new Error(`There is nothing to review in ${places}. Empty, binary and git-ignored files do not count.`)
  }
  const { files, denied } = sorted(root, all, isDenied)
  return { ...target, files, denied, skipped: [], isLarge: await isLarge(root, files, files, 0) }
}

export async function scopeOfChange(target: Target, ref: string, surroundings: Surroundings): Promise<Scope> {
  const { root, paths } = target
  const repository = await Repository.open(root, surroundings.env, surroundings.signal)
  const base = await repository.baseOf(ref)
  const [changed, ofSettings] = await Promise.all([
    changesIn(repository, root, base, paths),
    changesIn(repository, root, base, RULE_SOURCES),
  ])
  const { files: allowed, denied } = sorted(root, [...changed.keys()], surroundings.isDenied)

  const [patched, unpatched, skipped]: [string[], string[], string[]] = [[], [], []]
  for (const file of allowed) {
    const info = await infoOf(root, file)
    if (changed.get(file) && !info?.isDirectory()) patched.push(file)
    else if (info?.isFile() && (await holdsText(join(root, file)))) unpatched.push(file)
    else skipped.push(file)
  }
  const files = [...patched, ...unpatched].sort()
  const patch = await repository.patch(base, paths, denied)
  const change = { patch, patched, unpatched, altersRules: RULE_SOURCES.some((path) => ofSettings.has(path)) }
  return { ...target, files, denied, skipped, change, isLarge: await isLarge(root, files, unpatched, patch.length) }
}

/** Each file that differs from `base`, and whether the patch shows its lines. */
async function changesIn(
  repository: Repository,
  root: string,
  base: string,
  paths: string[],
): Promise<Map<string, boolean>> {
  const [changed, others] = await Promise.all([repository.changed(base, paths), repository.untracked(paths)])
  const infos = await Promise.all(others.map((file) => infoOf(root, file)))
  // The file that the report is redirected to is still empty.
  const added = others.filter((_, index) => infos[index]?.size !== 0).map((file) => ({ file, hasLines: false }))
  return new Map([...changed, ...added].map(({ file, hasLines }) => [file, hasLines]))
}

/** A NUL alone does not make a file binary: UTF-16 is full of them, and a script still runs with one in a comment. */
async function holdsText(path: string): Promise<boolean> {
  try {
    const sample = await buffer(createReadStream(path, { end: SAMPLE_BYTES }))
    if (sample.includes(0)) new TextDecoder(encodingOf(sample), { fatal: true }).decode(sample, { stream: true })
    return true
  } catch {
    return false
  }
}

function sorted(root: string, all: string[], isDenied: Surroundings['isDenied']): Pick<Scope, 'files' | 'denied'> {
  const [files, denied]: [string[], string[]] = [[], []]
  for (const file of [...new Set(all)].sort()) (isDenied(join(root, file)) ? denied : files).push(file)
  return { files, denied }
}

async function isLarge(root: string, files: string[], toRead: string[], patchSize: number): Promise<boolean> {
  if (files.length > LARGE.files) return true
  const infos = await Promise.all(toRead.map((file) => infoOf(root, file)))
  return infos.reduce((sum, info) => sum + (info?.size ?? 0), patchSize) > LARGE.bytes
}

function infoOf(root: string, file: string): Promise<Stats | undefined> {
  return lstat(join(root, file)).catch(() => undefined)
}

function existing(path: string): Promise<string> {
  return realpath(path).catch((error) => {
    throw codeOf(error) === 'ENOENT' ? new Error(`${path} does not exist.`) : error
  })
}
