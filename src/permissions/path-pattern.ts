import { posix } from 'node:path'
import type { Budget } from './budget.js'
import { ANY, matchesWildcard, segmentPattern, type Wildcard } from './wildcard.js'

const STEPS_TO_COMPILE_NAME = 100

/** The content of a `Read(…)` or `Edit(…)` rule. */
export interface PathPattern {
  /** Whether it names this path, or a folder that holds it. */
  covers(target: PathTarget): boolean
  /** Whether it could name something below this folder. */
  reachesInto(target: PathTarget): boolean
  /** What it names, as absolute paths or globs. */
  globs(directories: readonly string[]): string[]
}

/** The folders that `x`, `~/x` and `/x` start from. */
export interface Anchors {
  cwd: string
  home: string
  base: string
}

/** A path, split once for all the patterns that will be tried on it. */
export interface PathTarget {
  names: readonly string[]
  foldedNames: readonly string[]
  /** The folded names of each working directory. */
  directories: readonly (readonly string[])[]
  budget: Budget
}

export function isWithin(path: string, folder: string): boolean {
  return path === folder || path.startsWith(folder.endsWith('/') ? folder : `${folder}/`)
}

/** The paths are absolute and normalised. */
export function toPathTarget(path: string, directories: readonly string[], budget: Budget): PathTarget {
  budget.spend(directories.reduce((sum, folder) => sum + folder.length, path.length) * 2)
  const names = splitPath(path)
  const folders = directories.map((folder) => splitPath(folder).map(foldName))
  return { names, foldedNames: names.map(foldName), directories: folders, budget }
}

/** Normalising a run of combining marks takes quadratic time, and no real name has a long one. */
function foldName(name: string): string {
  return (/^[ -~]*$|\p{M}{31}/u.test(name) ? name : name.normalize('NFC')).toLowerCase()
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
  const fold = restricts ? foldName : (name: string) => name
  const { root, names, relative } = anchor(content.trim(), anchors)
  const isOneName = names.length === 1 || (restricts && names.length === 2 && names[1] === '**')
  const floats = relative && (isOneName || names[0] === '**')
  const wholeNames = floats && names[0] !== '**' ? ['**', ...names] : names
  const ownRoot = [root.map(fold)]
  let compiled: Wildcard | undefined

  function getSteps(budget: Budget): Wildcard {
    if (!compiled) budget.spend(content.length + wholeNames.length * STEPS_TO_COMPILE_NAME)
    compiled ??= [...wholeNames, '**'].map((name) => segmentPattern(fold(name)))
    return compiled
  }

  function leadsInto(below: readonly string[], budget: Budget): boolean {
    const steps = getSteps(budget)
    const depth = Math.min(steps.indexOf(ANY), below.length)
    return matchesWildcard(steps.slice(0, depth), below.slice(0, depth), budget)
  }

  /** Tries `test` on the part of the path below each root. A path above a root has none, and gives `ifAbove`. */
  function testBelowRoots(target: PathTarget, ifAbove: boolean, test: (below: string[]) => boolean): boolean {
    const path = restricts ? target.foldedNames : target.names
    return (floats && restricts ? target.directories : ownRoot).some((from) => {
      target.budget.spend(4 + path.length / 2)
      if (from.some((name, index) => index < path.length && name !== path[index])) return false
      return path.length < from.length ? ifAbove : test(path.slice(from.length))
    })
  }

  return {
    covers: (target) =>
      testBelowRoots(target, false, (below) => matchesWildcard(getSteps(target.budget), below, target.budget)),
    reachesInto: (target) => testBelowRoots(target, true, (below) => leadsInto(below, target.budget)),
    globs: (directories) =>
      (floats ? directories : [`/${root.join('/')}`]).map((from) => posix.join(from, ...wholeNames)),
  }
}

function anchor(pattern: string, anchors: Anchors): { root: string[]; names: string[]; relative: boolean } {
  const [mark = ''] = /^(\/\/|~\/|~$|\/)/.exec(pattern) ?? []
  const start = { '//': '/', '~/': anchors.home, '~': anchors.home, '/': anchors.base }[mark] ?? anchors.cwd
  const root = splitPath(start)
  const names: string[] = []
  let relative = !mark
  for (const name of splitPath(pattern.slice(mark.length))) {
    if (name !== '..') names.push(name)
    else if (names.pop() === undefined) {
      root.pop()
      relative = false
    }
  }
  return { root, names, relative }
}

function splitPath(path: string): string[] {
  return path.split('/').filter((name) => name !== '' && name !== '.')
}
