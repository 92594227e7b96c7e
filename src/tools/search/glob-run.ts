import type { GlobInput, GlobOutput } from '../../api/tool-io.js'
import { type ToolContext, ToolError } from '../../ports/tool.js'
import { absolute } from '../files/paths.js'
import { type FileQuery, findLinks, putOwnFirst } from './own-files.js'
import { nothingToSearch, type SearchResult, SKIP_VERSION_CONTROL, search, shownPath, takeWhatFits } from './ripgrep.js'

const MAX_FILES = 500

export async function runGlob(
  input: GlobInput,
  { folder, pattern }: Omit<FileQuery, 'depth'>,
  context: ToolContext,
): Promise<GlobOutput> {
  const began = performance.now()
  const { found, stopped } = (await canSearch(folder, input, context))
    ? await findMatches({ folder, pattern, depth: findDepth(pattern) }, context)
    : { found: [] }
  const listed = found.slice(0, MAX_FILES).map(({ path }) => shownPath(path, context))
  const filenames = takeWhatFits(listed, context)
  return {
    filenames,
    numFiles: filenames.length,
    truncated: filenames.length < found.length || stopped !== undefined,
    totalMatches: found.length,
    countIsComplete: stopped === undefined,
    ...(stopped === 'timeout' && { timedOut: true }),
    durationMs: Math.round(performance.now() - began),
  }
}

/** A folder named by `path` must exist; one named in the pattern need not. */
async function canSearch(folder: string, input: GlobInput, context: ToolContext): Promise<boolean> {
  const { host } = context.workspace
  if ((await host.stat(folder))?.kind === 'folder') return true
  const base = absolute(input.path ?? '.', context)
  const info = await host.stat(base)
  if (!info) throw nothingToSearch(base, context)
  if (info.kind !== 'folder') throw new ToolError(`${base} is not a directory. Give its directory as path.`)
  return false
}

async function findMatches(query: FileQuery, context: ToolContext): Promise<SearchResult> {
  const [files, links] = await Promise.all([
    search({ folder: query.folder, target: '.', flags: buildFlags(query), hasLines: false }, context),
    findLinks(query, context),
  ])
  const stopped = files.stopped ?? links.stopped
  const all = [...files.found, ...links.found]
  return { found: all.length < 2 && !stopped ? all : await putOwnFirst(files, links, query, context), stopped }
}

function buildFlags({ pattern, depth }: FileQuery): string[] {
  const flags = ['--files', '--no-ignore', '--sort=modified', `--glob=${pattern}`]
  if (!/\.git\b/.test(pattern)) flags.push(SKIP_VERSION_CONTROL)
  return depth ? [...flags, `--max-depth=${depth}`] : flags
}

function findDepth(pattern: string): number | undefined {
  const isBounded = pattern.includes('/') && !pattern.includes('**') && !pattern.startsWith('!')
  return isBounded ? pattern.split('/').filter(Boolean).length : undefined
}
