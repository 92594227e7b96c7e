import { posix } from 'node:path'
import { errorCode } from '../../util/text.js'
import type { Arg } from './words.js'

const MAX_FOLDERS = 16
/** No system opens a longer path. */
export const MAX_PATH_CHARS = 4096

/** Where the shell may be at some point of a line. There are several, because a `cd` can fail or be skipped. */
export interface PossibleCwds {
  paths: readonly string[]
  /** True if the shell may also be in a folder that is not in `paths`. */
  lost: boolean
}

/** Leaves `..` in place, for the host to resolve after the links before it. */
export function joinUnresolved(folder: string, path: string): string {
  if (path === '.') return folder
  return path.startsWith('/') ? path : `${folder === '/' ? '' : folder}/${path}`
}

export function either(one: PossibleCwds, other: PossibleCwds): PossibleCwds {
  return one === other ? one : capped([...one.paths, ...other.paths], one.lost || other.lost)
}

/** Where a `cd` that succeeds leads. Bash drops `name/..` as text first, and follows links if that fails. */
export function afterCd(from: PossibleCwds, target: Arg): PossibleCwds {
  const paths = from.paths.flatMap((folder) => [
    posix.resolve(folder, target.value),
    ...(hasParentSegment(target.value) ? [joinUnresolved(folder, target.value)] : []),
  ])
  return capped(paths, from.lost && !target.value.startsWith('/'))
}

export function hasParentSegment(path: string): boolean {
  return /(^|\/)\.\.(\/|$)/.test(path)
}

/** Whether the path itself caused this failure. Any other means that the host is in trouble. */
export function isBadPath(error: unknown): boolean {
  return /^(ELOOP|ENAMETOOLONG|ENOTDIR|EACCES|EPERM|EINVAL|ERR_INVALID_ARG_VALUE)$/.test(errorCode(error) ?? '')
}

function capped(paths: readonly string[], lost: boolean): PossibleCwds {
  const distinct = [...new Set(paths)]
  const kept = distinct.filter((path) => path.length <= MAX_PATH_CHARS).slice(0, MAX_FOLDERS)
  return { paths: kept, lost: lost || kept.length < distinct.length }
}
