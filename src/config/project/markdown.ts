const FENCE = /^[ \t>]*(`{3,}(?=[^`]*$)|~{3,})/
const MENTION = /(?<=^|\s)@((?:\\ |\S)+)/g

export interface ScannedMarkdown {
  /** Less the HTML comments that have their lines to themselves. */
  text: string
  /** The paths after an `@`, outside code and comments, each once. */
  mentions: string[]
}

export function scanMarkdown(source: string): ScannedMarkdown {
  const lines = source.split('\n')
  const lastCommentEnd = lines.findLastIndex((line) => line.includes('-->'))
  const kept: string[] = []
  const mentions = new Set<string>()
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
      for (const path of findMentions(line)) mentions.add(path)
    }
  }
  return { text: kept.join('\n').trim(), mentions: [...mentions] }
}

function findMentions(line: string): string[] {
  const paths = [...withoutCodeSpans(line).matchAll(MENTION)].map(([, typed = '']) => {
    const [path = ''] = typed.replaceAll('\\ ', ' ').split('#')
    return withoutClosingPunctuation(path)
  })
  return paths.filter(Boolean)
}

function withoutClosingPunctuation(path: string): string {
  let end = path.length
  while (end > 0 && '.,;:!?)*"\''.includes(path.charAt(end - 1))) end--
  return path.slice(0, end)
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
