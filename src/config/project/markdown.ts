import { withoutClosingPunctuation } from '../../util/text.js'

const FENCE = /^[ \t>]*(`{3,}(?=[^`]*$)|~{3,})/
const MENTION = /(?<=^|\s)@((?:\\ |\S)+)/g
const MAX_MENTIONS = 1000
/** Of the lines that hold an `@`. */
const MAX_SEARCHED_CHARS = 128 * 1024
/** No file system takes a longer one. */
const MAX_PATH_CHARS = 4096

export interface ScannedMarkdown {
  /** Less the HTML comments that have their lines to themselves. */
  text: string
  /** The paths after an `@`, outside code and comments, each once. */
  mentions: string[]
  /** Says why some paths are missing from `mentions`, if any are. */
  overflow?: string
}

export function scanMarkdown(source: string): ScannedMarkdown {
  const lines = source.split('\n')
  const lastCommentEnd = lines.findLastIndex((line) => line.includes('-->'))
  const kept: string[] = []
  const searched: string[] = []
  let fence: string | undefined
  let inComment = false

  for (const [index, whole] of lines.entries()) {
    let line = whole
    // A comment that is never closed is kept as text, so that a slip does not lose the rest of the file.
    inComment ||= !fence && index <= lastCommentEnd && line.trimStart().startsWith('<!--')
    if (inComment) {
      const end = line.indexOf('-->')
      inComment = end < 0
      line = inComment ? '' : line.slice(end + 3).trimStart()
      if (line === '') continue
    }
    kept.push(line)
    const marker = FENCE.exec(line)?.[1]
    if (fence) {
      if (marker?.startsWith(fence) && line.trimEnd().endsWith(marker)) fence = undefined
    } else if (marker) {
      fence = marker
    } else if (line.includes('@')) {
      searched.push(line)
    }
  }
  return { text: kept.join('\n').trim(), ...collectMentions(searched) }
}

function collectMentions(lines: readonly string[]): Omit<ScannedMarkdown, 'text'> {
  const mentions = new Set<string>()
  let room = MAX_SEARCHED_CHARS
  for (const line of lines) {
    room -= line.length
    if (room < 0) {
      return { mentions: [...mentions], overflow: `its lines with an @ exceed ${MAX_SEARCHED_CHARS} characters` }
    }
    for (const path of findMentions(line)) {
      if (mentions.size === MAX_MENTIONS && !mentions.has(path)) {
        return { mentions: [...mentions], overflow: `it has more than ${MAX_MENTIONS} @paths` }
      }
      mentions.add(path)
    }
  }
  return { mentions: [...mentions] }
}

function* findMentions(line: string): Generator<string> {
  for (const [, typed = ''] of withoutCodeSpans(line).matchAll(MENTION)) {
    const [withoutAnchor = ''] = typed.replaceAll('\\ ', ' ').split('#', 1)
    const path = withoutClosingPunctuation(withoutAnchor)
    if (path && path.length <= MAX_PATH_CHARS) yield path
  }
}

function withoutCodeSpans(line: string): string {
  const pieces = line.split(/(`+)/)
  const lastIndexByPiece = new Map(pieces.map((piece, index) => [piece, index]))
  let prose = ''
  for (let index = 0; index < pieces.length; index++) {
    const piece = pieces[index] as string
    const opensSpan = index % 2 === 1 && lastIndexByPiece.get(piece) !== index
    if (opensSpan) index = pieces.indexOf(piece, index + 1)
    prose += opensSpan ? ' ' : piece
  }
  return prose
}
