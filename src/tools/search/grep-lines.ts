import { join, relative } from 'node:path'
import type { ToolContext } from '../../ports/tool.js'
import { head } from '../../util/text.js'
import { type SearchHit, shownPath } from './ripgrep.js'

const MAX_LINE_BYTES = 500
/** How much of a long line to show in front of a match. */
const LEAD_BYTES = 150
/** Each excerpt of a long line costs a read. A result has no room for more of them. */
const MAX_EXCERPTS = 60
const POSITION = /^(\d+)(?::(\d+):(\d+):|-\d+-)/
const PREVIEW_END = / ?\[(?:\.\.\. (?:\d+ more match(?:es)?|omitted end of long line))\]\r?$/

/** ripgrep cuts long lines, so that one of 100 MB never reaches us, and says where the first match in each is. */
export const LINE_FLAGS = [
  '--line-number',
  '--column',
  '--byte-offset',
  '--no-heading',
  '--no-context-separator',
  `--max-columns=${MAX_LINE_BYTES}`,
  '--max-columns-preview',
]

export interface LineStyle {
  paths: boolean
  numbers: boolean
  /** With context lines, `--` parts the groups. */
  groups: boolean
  onlyMatches: boolean
}

/** One text for each line found, in ripgrep's usual form. `searched` is the file or folder that was judged. */
export function formatLines(
  found: SearchHit[],
  searched: string,
  style: LineStyle,
  context: ToolContext,
): Promise<string[]> {
  let excerpts = style.onlyMatches ? 0 : MAX_EXCERPTS
  let previous: { path: string; line: number } | undefined
  return Promise.all(
    found.map(async ({ path, rest }) => {
      const [position = '', number, column, lineStart] = POSITION.exec(rest) ?? []
      const line = Number(number)
      const isApart = style.groups && previous && (previous.path !== path || previous.line + 1 < line)
      previous = { path, line }

      const mark = column === undefined ? '-' : ':'
      const label = (style.paths ? shownPath(path, context) + mark : '') + (style.numbers ? line + mark : '')
      let text = rest.slice(position.length).replace(/\r$/, '')
      if (PREVIEW_END.test(text)) {
        const isOutOfSight = Number(column) > MAX_LINE_BYTES - LEAD_BYTES && excerpts-- > 0
        text = isOutOfSight
          ? `[...] ${await excerptAt(searched, path, Number(lineStart) + Number(column) - 1, context)}`
          : head(text.replace(PREVIEW_END, ''), MAX_LINE_BYTES)
        text += ' [...]'
      }
      return `${isApart ? '--\n' : ''}${label}${text}`
    }),
  )
}

async function excerptAt(searched: string, path: string, match: number, context: ToolContext): Promise<string> {
  const real = join(await context.realPath(searched), relative(searched, path))
  const range = { offset: match - LEAD_BYTES, length: MAX_LINE_BYTES, noFollow: true }
  const bytes = await context.workspace.host.readFile(real, range)
  const [line = ''] = new TextDecoder().decode(bytes).split(/\r?\n/)
  return line.replace(/^\ufffd+|\ufffd$/g, '')
}
