import type { GrepInput } from '../../api/tool-io.js'
import { defineTool, type Tool } from '../../ports/tool.js'
import { lazy } from '../../util/lazy.js'
import { absolute, pathFacts } from '../files/paths.js'
import type { GrepResult } from './grep-run.js'
import { stopNotice } from './limits.js'

const loadRunner = lazy(() => import('./grep-run.js'))

const count = (description: string): object => ({ type: 'integer', minimum: 0, description })
const flag = (description: string): object => ({ type: 'boolean', description })

export const grep: Tool = defineTool<GrepInput, GrepResult>({
  spec: {
    name: 'Grep',
    description:
      'Search the text of files with a regular expression (ripgrep: escape literal braces, brackets and dots). ' +
      'Skips git-ignored and binary files. By default it lists the files that match, newest first; ' +
      'set output_mode to "content" to see the lines, as PATH:LINE:TEXT.',
    input_schema: {
      type: 'object',
      properties: {
        pattern: { type: 'string' },
        path: { type: 'string', description: 'A file or directory. Default: the current directory' },
        glob: { type: 'string', description: 'Only files that match, such as "*.ts,*.js"; "!" in front excludes' },
        type: { type: 'string', description: 'Only files of this ripgrep type, such as "py"' },
        output_mode: { type: 'string', enum: ['files_with_matches', 'content', 'count'] },
        '-i': flag('Ignore case'),
        '-n': flag('Line numbers. Default: true'),
        '-o': flag('Show only the matched text'),
        '-A': count('Lines to show after each match'),
        '-B': count('Lines before'),
        '-C': count('Lines before and after'),
        context: count('Same as -C'),
        multiline: flag('Let a match span lines'),
        head_limit: count('Most lines or files to show. Default 250; 0 for all that fit'),
        offset: count('How many to skip first'),
      },
      required: ['pattern'],
      additionalProperties: false,
    },
  },
  concurrent: true,
  prepare: (input, context) => (input.path ? { ...input, path: absolute(input.path, context) } : input),
  facts: (input, context) => pathFacts('read', input.path ?? '.', context),
  run: async (input, context) => (await loadRunner()).runGrep(input, context),

  present(output) {
    const { appliedLimit, appliedOffset = 0 } = output
    const total = output.totalLines ?? output.totalFiles
    const lines = [output.content || output.filenames.join('\n') || (total ? `Only ${total} results.` : 'No matches.')]
    if (output.wasNarrowed) lines.push('(Only the files that glob and type select were searched.)')
    if (appliedLimit !== undefined) {
      lines.push(
        `(${appliedLimit} of ${total} results. Narrow the search, or go on with offset ${appliedOffset + appliedLimit}.)`,
      )
    }
    if (output.timedOut || output.stoppedEarly) lines.push(`(${stopNotice(output.timedOut ? 'timeout' : 'enough')})`)
    return lines.join('\n')
  },
})
