import { basename, dirname, join, relative } from 'node:path'
import picomatch from 'picomatch'

export type PathMatcher = (path: string) => boolean

/**
 * A glob as in `.gitignore`, and with braces: one without a slash matches at any depth, and one that matches a folder
 * covers all that is in it. `folder` is where it starts, seen from the project's root.
 */
export function compileGlob(glob: string, folder = '.', pathPrefix = ''): PathMatcher {
  const bare = glob.trim().replace(/\/+$/, '')
  const anchored = bare.includes('/') ? bare.replace(/^\.?\//, '') : `**/${bare}`
  return from(folder, pathPrefix, picomatch([anchored, `${anchored}/**`], { dot: true, nonegate: true }))
}

/** A pattern of `.gitattributes`, which has no braces and matches only files. */
export function compileAttributePattern(pattern: string, folder: string, pathPrefix: string): PathMatcher {
  const options = { dot: true, nobrace: true, noextglob: true, nonegate: true }
  const matches = picomatch(pattern.replace(/^\//, '') || '/', options)
  return from(folder, pathPrefix, pattern.includes('/') ? matches : (path) => matches(basename(path)))
}

/** The folders from the repository's root down to the project's, seen from the latter. */
export function listOuterFolders(pathPrefix: string): string[] {
  const depth = pathPrefix.split('/').length - 1
  return Array.from({ length: depth + 1 }, (_, index) => join('.', '../'.repeat(depth - index), '.'))
}

/** The folders between the project's root and a file, the outermost first. */
export function listInnerFolders(path: string): string[] {
  const folder = dirname(path)
  return folder === '.' ? [] : [...listInnerFolders(folder), folder]
}

function from(folder: string, pathPrefix: string, matches: PathMatcher): PathMatcher {
  if (folder === '.') return matches
  const start = join('/', pathPrefix, folder)
  return (path) => matches(relative(start, join('/', pathPrefix, path)))
}
