// What Glob needs beside ripgrep's own list, in which a pattern overrides every ignore file and links are left out.
import { dirname, join } from 'node:path'
import { Globs, type PathTest } from '../../config/project/glob.js'
import type { ToolContext } from '../../ports/tool.js'
import { errorCode } from '../../util/text.js'
import { forEachInSlices } from '../../util/time-slice.js'
import { runProgram } from '../shell/program.js'
import {
  createPathResolver,
  MAX_RECORDS,
  type SearchHit,
  type SearchResult,
  SKIP_VERSION_CONTROL,
  search,
  VERSION_CONTROL_FOLDERS,
} from './ripgrep.js'

export interface FileQuery {
  folder: string
  pattern: string
  /** How deep the pattern can reach. Absent if there is no limit. */
  depth: number | undefined
}

/** Moves what an ignore file covers to the end. A link counts as ignored unless its folder has a file that is not. */
export async function putOwnFirst(
  files: SearchResult,
  links: SearchResult,
  query: FileQuery,
  context: ToolContext,
): Promise<SearchHit[]> {
  const own = await findOwnFiles(query, context)
  const ownPaths = new Set(own.found.map(({ path }) => path))
  const first = new Set([
    ...files.found.filter(({ path }) => ownPaths.has(path)),
    ...links.found.filter(({ path }) => own.folders.has(dirname(path))),
  ])
  // A search that was stopped among dependencies may never have reached the project's files.
  const listed = new Set(files.found.map(({ path }) => path))
  const missed = files.stopped ? own.found.filter(({ path }) => !listed.has(path)) : []
  return [...first, ...missed, ...[...files.found, ...links.found].filter((hit) => !first.has(hit))]
}

/** The matches that no ignore file covers, and the folders that hold any such file, whether it matches or not. */
async function findOwnFiles(
  { folder, pattern, depth }: FileQuery,
  context: ToolContext,
): Promise<{ found: SearchHit[]; folders: Set<string> }> {
  const matches = compilePattern(pattern)
  const folders = new Set([folder])
  const keep = (name: string): boolean => {
    for (let parent = dirname(join(folder, name)); !folders.has(parent); parent = dirname(parent)) folders.add(parent)
    return matches(name)
  }
  const flags = ['--files', '--no-require-git', SKIP_VERSION_CONTROL, ...(depth ? [`--max-depth=${depth}`] : [])]
  const { found } = await search({ folder, target: '.', flags, hasLines: false, keep }, context)
  return { found, folders }
}

/** The links that match. ripgrep lists links only if it may follow them, which would lead it out of the folder. */
export async function findLinks({ folder, pattern, depth }: FileQuery, context: ToolContext): Promise<SearchResult> {
  const matches = compilePattern(pattern)
  const real = await context.realPath(folder)
  const resolvePath = createPathResolver(folder, real, context)
  const found: SearchHit[] = []
  let unread = ''
  const take = async (text: string): Promise<boolean> => {
    const names = (unread + text).split('\0')
    unread = names.pop() ?? ''
    await forEachInSlices(names, (name) => {
      const path = matches(name) && resolvePath(name)
      if (path) found.push({ path, rest: '' })
    })
    return found.length < MAX_RECORDS
  }
  const skipped = VERSION_CONTROL_FOLDERS.flatMap((name) => ['-name', name, '-prune', '-o'])
  const argv = ['find', '.', ...(depth ? ['-maxdepth', String(depth)] : []), ...skipped, '-type', 'l', '-print0']
  const end = await runProgram(argv, real, context, take).catch((error) => {
    if (errorCode(error) !== 'ENOENT') throw error
  })
  found.sort((a, b) => (a.path < b.path ? -1 : 1))
  return end && end.kind !== 'exit' ? { found, stopped: end.kind } : { found }
}

/** Reads a pattern as ripgrep does. One with too many alternatives to hold matches nothing. */
function compilePattern(pattern: string): PathTest {
  const positive = pattern.replace(/^!/, '')
  try {
    const matches = new Globs().compileExact(positive.includes('/') ? positive : `**/${positive}`)
    return (path) => matches(path) === (positive === pattern)
  } catch {
    return () => false
  }
}
