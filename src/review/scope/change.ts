import { lstat, readlink } from 'node:fs/promises'
import { join, relative } from 'node:path'
import { decodeText } from '../../util/encoding.js'
import { type Blob, type ChangedFile, MODES, Repository } from './git.js'
import { computeHunks } from './hunks.js'
import { NotText, readText, type SourceFile, splitLines, TooLarge, toText } from './source.js'
import type { ReviewedChange, ScopeContext, Subject } from './subject.js'
import { isUnder, type Target } from './target.js'

/** All that differs from the commit at which the checkout parted from `ref`. The checkout must hold `expectedHead`. */
export async function openChange(
  target: Target,
  ref: string,
  surroundings: ScopeContext,
  expectedHead?: string,
): Promise<Subject> {
  const { root, paths, missing } = target
  const repository = await Repository.open(root, surroundings.env, surroundings.signal)
  const { base, head } = await repository.findCommits(ref)
  // A checkout of the base branch has no changes, and would pass.
  if (expectedHead && !(await repository.contains(expectedHead)))
    throw new Error(`The checkout does not hold the pull request's head, ${expectedHead}. Check that commit out.`)
  const [all, messages] = await Promise.all([repository.listChanges(base), repository.listMessages(base)])

  const touched: ReviewedChange['touched'] = new Map()
  const changes = new Map<string, ChangedFile>()
  for (const file of all) {
    const [path, basePath] = [file.path, file.basePath].map((each) => relative(root, join(repository.top, each))) as [
      string,
      string,
    ]
    for (const each of [path, basePath]) touched.set(each, { isTracked: file.mode !== undefined })
    const isWanted = (each: string): boolean => !each.startsWith('../') && paths.some((named) => isUnder(each, named))
    // The old text of a file that was moved from where the model may not read stays unread.
    const isBaseHidden = basePath.startsWith('../') || surroundings.isDenied(join(root, basePath))
    if (isWanted(path)) changes.set(path, { ...file, path, basePath, ...(isBaseHidden && { baseMode: MODES.absent }) })
    else if (isWanted(basePath)) changes.set(basePath, { ...file, path: basePath, basePath, mode: MODES.absent })
  }
  const unknown = missing.find((named) => ![...touched.keys()].some((path) => isUnder(path, named)))
  if (unknown) throw new Error(`${join(root, unknown)} does not exist.`)

  const below = relative(repository.top, root)
  return {
    pathPrefix: below && `${below}/`,
    paths: [...changes.keys()],
    shortfalls: [],
    change: { base, head, messages, touched },
    async readTrusted(wanted) {
      const name = (path: string): string => `${base}:${join(below, path)}`
      const blobs = await repository.readBlobs(wanted.map(name))
      const texts = new Map<string, string>()
      for (const path of wanted) {
        const blob = blobs.get(name(path))
        if (blob === 'too large') throw new Error(`${path} cannot be read: ${new TooLarge().message}.`)
        if (blob) texts.set(path, decodeText(blob))
      }
      return texts
    },
    async open(wanted) {
      const files = wanted.map((path) => changes.get(path) as ChangedFile)
      const blobs = await repository.readBlobs(files.filter(hasBase).map(({ baseBlob }) => baseBlob))
      return (path) => readChange(root, changes.get(path) as ChangedFile, blobs)
    },
  }
}

function hasBase({ baseMode }: ChangedFile): boolean {
  return baseMode !== MODES.absent
}

async function readChange(root: string, file: ChangedFile, blobs: Map<string, Blob>): Promise<SourceFile | undefined> {
  const { path, basePath, mode, baseMode } = file
  const isDeleted = mode === MODES.absent
  if ((isDeleted ? baseMode : mode) === MODES.submodule) throw new NotText()

  const isLink = !isDeleted && (await lstat(join(root, path))).isSymbolicLink()
  const text = isDeleted ? '' : await (isLink ? readlink(join(root, path)) : readText(join(root, path)))
  // The file that the report is redirected to is still empty.
  if (!text && mode === undefined && !hasBase(file)) return undefined

  const lines = splitLines(text)
  const before = hasBase(file) && baseMode !== MODES.submodule ? readBase(blobs.get(file.baseBlob), isDeleted) : []
  const hunks = computeHunks(before, lines)
  const status = isDeleted ? 'deleted' : hasBase(file) ? 'modified' : 'added'
  const notes = []
  if (isLink) notes.push('a symbolic link, shown as its target')
  if (status === 'modified') {
    if (basePath !== path) notes.push(`renamed from ${basePath}`)
    if (mode && mode !== baseMode) notes.push(`its mode went from ${baseMode} to ${mode}`)
    if (hunks.length === 0 && notes.length === 0) notes.push('only line ends or the encoding changed')
  }
  return { path, lines, change: { status, notes, baseLines: before, hunks } }
}

function readBase(blob: Blob | undefined, isDeleted: boolean): string[] {
  if (!blob) throw new Error('git does not have its old text')
  if (blob === 'too large') throw new TooLarge()
  try {
    return splitLines(toText(blob))
  } catch (error) {
    // A binary file that has become text is reviewed whole.
    if (isDeleted) throw error
    return []
  }
}
