import { resolve } from 'node:path'
import type { GlobInput, GlobOutput } from '../../api/tool-io.js'
import { defineTool, type Tool, type ToolContext, ToolError } from '../../ports/tool.js'
import { absolute, pathFacts } from '../files/paths.js'
import { type FileQuery, findLinks, putOwnFirst } from './own-files.js'
import {
  MAX_PATTERN_CHARS,
  nothingToSearch,
  patternTooLong,
  type SearchResult,
  SKIP_VERSION_CONTROL,
  search,
  shownPath,
  stopNotice,
  takeWhatFits,
} from './ripgrep.js'

const MAX_FILES = 500
const WILDCARD = /[*?[{\\]|^!/

export const glob: Tool = defineTool<GlobInput, GlobOutput>({
  spec: {
    name: 'Glob',
    description:
      'List the files whose paths match a pattern, such as "**/*.{ts,tsx}", oldest first. A pattern without "/" ' +
      'matches names at any depth; "./*" lists the files of one directory. Hidden files are included, and ' +
      'git-ignored ones come last. Symbolic links are listed but not followed.',
    input_schema: {
      type: 'object',
      properties: {
        pattern: { type: 'string' },
        path: { type: 'string', description: 'The directory to search. Default: the current one' },
      },
      required: ['pattern'],
      additionalProperties: false,
    },
  },
  concurrent: true,
  prepare: (input, context) => (input.path ? { ...input, path: absolute(input.path, context) } : input),
  facts: (input, context) => pathFacts('read', splitPattern(input, context).folder, context),

  async run(input, context) {
    const began = performance.now()
    const { folder, pattern } = splitPattern(input, context)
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
  },

  present({ filenames, truncated, totalMatches, countIsComplete, timedOut }) {
    if (filenames.length === 0) return 'No files match. A pattern without "/" looks in every directory.'
    const list = filenames.join('\n')
    if (!truncated) return list
    if (countIsComplete === false) return `${list}\n(${stopNotice(timedOut ? 'timeout' : 'enough')})`
    return `${list}\n(${filenames.length} of ${totalMatches} files. Narrow the path or the pattern to see others.)`
  },
})

/** Moves the plain folders at the start of the pattern to the path, which is what permission is asked for. */
function splitPattern(input: GlobInput, context: ToolContext): { folder: string; pattern: string } {
  const base = absolute(input.path ?? '.', context)
  if (input.pattern.trim() === '') throw new ToolError('pattern is empty. Use "*" for every file.')
  if (input.pattern.length > MAX_PATTERN_CHARS) throw patternTooLong()
  const parts = input.pattern.replace(/\/$/, '/**').split('/')
  const wild = parts.findIndex((part) => WILDCARD.test(part))
  const plain = parts.splice(0, wild < 0 ? parts.length - 1 : wild)
  if (plain.length === 0) return { folder: base, pattern: parts.join('/') }
  const start = `${plain.join('/')}/`
  return {
    folder: start.startsWith('~/') ? absolute(start, context) : absolute(resolve(base, start), context),
    pattern: `/${parts.join('/')}`,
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
