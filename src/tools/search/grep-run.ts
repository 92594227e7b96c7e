import { basename, dirname } from 'node:path'
import type { GrepInput, GrepOutput } from '../../api/tool-io.js'
import { type ToolContext, ToolError } from '../../ports/tool.js'
import { absolute, requireRegularFile } from '../files/paths.js'
import { formatLines, LINE_FLAGS } from './grep-lines.js'
import { MAX_PATTERN_CHARS, patternTooLong } from './limits.js'
import { nothingToSearch, type SearchHit, SKIP_VERSION_CONTROL, search, shownPath, takeWhatFits } from './ripgrep.js'

const DEFAULT_LIMIT = 250
/** No result has room for more. */
const MAX_LIMIT = 5000
/** With more files than this, the list is sorted by name, which saves a `stat` call for each. */
const MAX_DATED_FILES = 1000
const MODE_FLAGS = { files_with_matches: ['--files-with-matches'], count: ['--count'], content: LINE_FLAGS }

export type GrepResult = GrepOutput & { stoppedEarly?: boolean; wasNarrowed?: boolean }

export async function runGrep(input: GrepInput, context: ToolContext): Promise<GrepResult> {
  const path = absolute(input.path ?? '.', context)
  const real = await context.realPath(path)
  const info = await context.workspace.host.stat(real)
  if (!info) throw nothingToSearch(path, context)
  const isFolder = info.kind === 'folder'
  if (!isFolder) requireRegularFile(path, info)
  const mode = input.output_mode ?? 'files_with_matches'
  const place = isFolder ? { folder: path, target: '.' } : { folder: dirname(real), target: `./${basename(real)}` }
  const flags = [...MODE_FLAGS[mode], ...buildFlags(input), ...(isFolder ? [] : ['--text'])]
  const { found, stopped } = await search({ ...place, flags, hasLines: mode !== 'files_with_matches' }, context)
  if (!isFolder) for (const hit of found) hit.path = path

  // ripgrep's threads finish in any order, and paging needs the same order each time.
  found.sort((a, b) => Number(a.path > b.path) - Number(a.path < b.path))
  const output: GrepResult = await paginate(found, { ...input, path, output_mode: mode }, isFolder, context)
  if (found.length === 0 && (input.glob || input.type)) output.wasNarrowed = true
  if (stopped) output[stopped === 'timeout' ? 'timedOut' : 'stoppedEarly'] = true
  return output
}

function buildFlags(input: GrepInput): string[] {
  if (input.pattern.includes('\0')) throw new ToolError('Write a NUL in the pattern as \\x00.')
  const flags = ['--with-filename', '--engine=auto', '--crlf', `--regexp=${input.pattern}`]
  if (input['-i']) flags.push('--ignore-case')
  // Without --mmap, ripgrep would read each file into memory whole.
  if (input.multiline) flags.push('--multiline', '--multiline-dotall', '--mmap')
  if (input.type) flags.push(`--type=${input.type}`)
  if (input.glob) flags.push(...splitGlobs(input.glob).map((glob) => `--glob=${glob.replace(/^(!?)\.\//, '$1/')}`))
  if (input.output_mode === 'content') {
    const { before, after } = contextLines(input)
    flags.push(`--before-context=${before}`, `--after-context=${after}`)
    if (input['-o']) flags.push('--only-matching')
  }
  return [...flags, SKIP_VERSION_CONTROL]
}

/** Models list patterns with commas or spaces. Exclusions go last, because the last that matches decides. */
function splitGlobs(list: string): string[] {
  if (list.length > MAX_PATTERN_CHARS) throw patternTooLong()
  const globs = (list.match(/(?:\\.|\{[^{}]*\}|\[[^[\]]*\]|[^,])+/g) ?? []).flatMap((item) => {
    const words = item.trim().split(/\s+/)
    return words.every((word) => word.includes('*')) ? words : item.trim() || []
  })
  const excluded = globs.filter((glob) => glob.startsWith('!'))
  // The comma may also be part of a name.
  const whole = globs.length > 1 && excluded.length === 0 ? [list] : []
  return [...whole, ...globs.filter((glob) => !glob.startsWith('!')), ...excluded]
}

function contextLines(input: GrepInput): { before: number; after: number } {
  const both = input.context ?? input['-C'] ?? 0
  return { before: input['-B'] ?? both, after: input['-A'] ?? both }
}

async function paginate(
  found: SearchHit[],
  input: GrepInput & { path: string },
  isFolder: boolean,
  context: ToolContext,
): Promise<GrepOutput> {
  const { output_mode: mode, offset = 0 } = input
  const limit = Math.min((input.head_limit ?? DEFAULT_LIMIT) || MAX_LIMIT, MAX_LIMIT)
  const page = (mode === 'files_with_matches' ? await newestFirst(found, context) : found).slice(offset, offset + limit)
  const paging = (shown: number): Partial<GrepOutput> => ({
    ...(offset + shown < found.length && { appliedLimit: shown }),
    ...(offset > 0 && { appliedOffset: offset }),
  })

  if (mode === 'content') {
    const { before, after } = contextLines(input)
    const style = {
      paths: isFolder,
      numbers: input['-n'] ?? true,
      groups: before + after > 0,
      onlyMatches: !!input['-o'],
    }
    const lines = takeWhatFits(await formatLines(page, input.path, style, context), context)
    const numFiles = new Set(page.slice(0, lines.length).map(({ path }) => path)).size
    const content = lines.join('\n')
    return {
      mode,
      filenames: [],
      numFiles,
      content,
      numLines: lines.length,
      totalLines: found.length,
      ...paging(lines.length),
    }
  }

  const named = page.map(({ path, rest }) => shownPath(path, context) + (mode === 'count' ? `:${rest.trim()}` : ''))
  const lines = takeWhatFits(named, context)
  const files = { mode, numFiles: lines.length, totalFiles: found.length, ...paging(lines.length) }
  if (mode !== 'count') return { ...files, filenames: lines }
  const numMatches = page.slice(0, lines.length).reduce((sum, { rest }) => sum + Number(rest), 0)
  return { ...files, filenames: [], content: lines.join('\n'), numMatches }
}

async function newestFirst(found: SearchHit[], { workspace }: ToolContext): Promise<SearchHit[]> {
  if (found.length < 2 || found.length > MAX_DATED_FILES) return found
  const dated = await Promise.all(
    found.map(async (file) => ({ file, time: (await workspace.host.stat(file.path))?.modifiedMs ?? 0 })),
  )
  return dated.sort((a, b) => b.time - a.time).map(({ file }) => file)
}
