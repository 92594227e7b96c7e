import { posix } from 'node:path'
import { ANY, matchesWildcard, segmentPattern, type Wildcard } from './wildcard.js'

/** The content of a `Read(…)` or `Edit(…)` rule. Paths are absolute and normalised; `directories` has cwd first. */
export interface PathPattern {
  /** Whether it names this path, or a folder that holds it. */
  covers(path: string, directories: readonly string[]): boolean
  /** Whether it could name something below this folder. */
  reachesInto(folder: string, directories: readonly string[]): boolean
  /** What it names, as absolute paths or globs. */
  globs(directories: readonly string[]): string[]
}

/** The folders that `x`, `~/x` and `/x` start from. */
export interface Anchors {
  cwd: string
  home: string
  base: string
}

export function isWithin(path: string, folder: string): boolean {
  return path === folder || path.startsWith(folder.endsWith('/') ? folder : `${folder}/`)
}

/** The pattern that covers this absolute path and what is below it, and nothing else. */
export function toLiteralPattern(path: string): string {
  return `/${path.replace(/[\\*?[{]|\s$/g, (character) => (character === '\\' ? '\\\\' : `[${character}]`))}`
}

/**
 * Compiles a pattern in the style of gitignore. One that `restricts` errs towards matching: it ignores letter case, as
 * some file systems do, and a name without a folder is looked for in every working directory.
 */
export function pathPattern(content: string, anchors: Anchors, restricts: boolean): PathPattern {
  const fold = restricts ? (text: string) => text.normalize('NFC').toLowerCase() : (text: string) => text
  const { root, names, relative } = anchor(content.trim(), anchors)
  const isOneName = names.length === 1 || (restricts && names.length === 2 && names[1] === '**')
  const floats = relative && (isOneName || names[0] === '**')
  const wholeNames = floats && names[0] !== '**' ? ['**', ...names] : names
  const steps: Wildcard<string> = [...wholeNames, '**'].map((name) => segmentPattern(fold(name)))
  const ownRoot = [fold(root)]
  const searchRoots = (directories: readonly string[]): string[] =>
    floats && restricts ? directories.map(fold) : ownRoot

  function leadsTo(folder: string, from: string): boolean {
    if (!isWithin(folder, from)) return isWithin(from, folder)
    const fixed = steps.slice(0, steps.indexOf(ANY))
    const below = splitPath(folder.slice(from.length)).slice(0, fixed.length)
    return matchesWildcard(fixed.slice(0, below.length), below)
  }

  return {
    covers(path, directories) {
      const folded = fold(path)
      return searchRoots(directories).some(
        (from) => isWithin(folded, from) && matchesWildcard(steps, splitPath(folded.slice(from.length))),
      )
    },
    reachesInto: (folder, directories) => searchRoots(directories).some((from) => leadsTo(fold(folder), from)),
    globs: (directories) => (floats ? directories : [root]).map((from) => posix.join(from, ...wholeNames)),
  }
}

function anchor(pattern: string, anchors: Anchors): { root: string; names: string[]; relative: boolean } {
  const [mark = ''] = /^(\/\/|~\/|~$|\/)/.exec(pattern) ?? []
  const start = { '//': '/', '~/': anchors.home, '~': anchors.home, '/': anchors.base }[mark] ?? anchors.cwd
  const all = splitPath(posix.normalize(`./${pattern.slice(mark.length)}`))
  const ups = all.filter((name) => name === '..')
  return { root: posix.resolve(start, ...ups), names: all.slice(ups.length), relative: !mark && ups.length === 0 }
}

function splitPath(path: string): string[] {
  return path.split('/').filter((name) => name !== '' && name !== '.')
}
