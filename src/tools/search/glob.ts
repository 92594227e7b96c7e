import { resolve } from 'node:path'
import type { GlobInput, GlobOutput } from '../../api/tool-io.js'
import { defineTool, type Tool, type ToolContext, ToolError } from '../../ports/tool.js'
import { lazy } from '../../util/lazy.js'
import { absolute, pathFacts } from '../files/paths.js'
import { MAX_PATTERN_CHARS, patternTooLong, stopNotice } from './limits.js'

const WILDCARD = /[*?[{\\]|^!/

const loadRunner = lazy(() => import('./glob-run.js'))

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
  run: async (input, context) => (await loadRunner()).runGlob(input, splitPattern(input, context), context),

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
