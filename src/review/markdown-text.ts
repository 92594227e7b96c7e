// Text from a model or a repository, written as Markdown that shows it and does nothing else.
import { plainLine, plainText } from '../presentation/plain.js'

/**
 * Mentions, references to issues and commits, addresses, emoji and formulas. GitHub looks for these after it has
 * parsed the Markdown, so a backslash does not stop them, but it leaves code alone.
 */
const ACTIVE_WORD = /[@$`]|#\d|\bgh-\d|:\/\/|www\.|:[\w+-]+:|\b[\da-f]{7,40}\b/i
const CODE_SPAN = /(?<!`)(`+)(?!`)(.+?)(?<!`)\1(?!`)/g
const OPENING_FENCE = /^\s*(`{3,}(?!.*`)|~{3,})/
/** GitHub's parser does not match very long delimiters, so the runs that ours must outdo are cut to this length. */
const LONG_BACKTICK_RUN = /(`{16})`+/g

interface Span {
  isCode: boolean
  text: string
}

export function codeSpan(text: string): string {
  const code = plainLine(text).replace(LONG_BACKTICK_RUN, '$1')
  if (!code) return ''
  const delimiter = chooseDelimiter(code, 1)
  const padding = code.includes('`') ? ' ' : ''
  return `${delimiter}${padding}${code}${padding}${delimiter}`
}

/** It names no language, because GitHub acts on some, such as `suggestion` and `mermaid`. */
export function codeBlock(text: string): string {
  const code = plainLines(text)
    .replace(LONG_BACKTICK_RUN, '$1')
    .replace(/^\n+|\n+$/g, '')
  const fence = chooseDelimiter(code, 3)
  const block = `${fence}\n${code}\n${fence}`
  // In a CI job's log, a line that starts with "::" is a command.
  return /^\s*::/m.test(code) ? block.replace(/^/gm, '> ') : block
}

/** Like `plainLine`, but it keeps lines and their indentation. */
export function plainLines(text: string): string {
  return plainText(text).replace(/(?<=##\w{0,20})\[/g, ' [')
}

/** One line of prose. Of its own markup, only inline code takes effect. */
export function inlineText(text: string): string {
  return splitSpans(plainLine(text))
    .map((span) => (span.isCode ? codeSpan(span.text) : span.text.replace(/[\\*_[\]<>&~|#]/g, '\\$&')))
    .join('')
    .replace(/^[-+=:]/, '\\$&')
    .replace(/^(\d+)([.)])(?= |$)/, '$1\\$2')
}

/** Prose that keeps its lines, its paragraphs and its fenced code. */
export function blockText(text: string): string {
  const blocks: string[] = []
  let lines: string[] = []
  let fence: string | undefined
  const endBlock = (): void => {
    if (lines.length > 0) blocks.push(fence ? codeBlock(lines.join('\n')) : lines.map(inlineText).join('  \n'))
    lines = []
  }
  for (const line of plainText(text).split('\n')) {
    const opening = fence ? undefined : OPENING_FENCE.exec(line)?.[1]
    const endsBlock = fence ? line.trim().startsWith(fence) && /^[`~]+$/.test(line.trim()) : opening || !line.trim()
    if (endsBlock) {
      endBlock()
      fence = opening
    } else lines.push(line)
  }
  endBlock()
  return blocks.join('\n\n')
}

export function hasFence(text: string): boolean {
  return text.split('\n').some((line) => OPENING_FENCE.test(line))
}

function splitSpans(line: string): Span[] {
  const spans: Span[] = []
  const add = (isCode: boolean, text: string): void => {
    const last = spans.at(-1)
    // Two code spans that touch would run their delimiters together.
    if (last?.isCode === isCode) last.text += text
    else if (text) spans.push({ isCode, text })
  }
  const addProse = (prose: string): void => {
    for (const word of prose.split(/( )/)) {
      const [, before = '', core = '', after = ''] = /^(\(?)(.*?)([.,;)]{0,3})$/.exec(word) ?? []
      add(false, before)
      add(ACTIVE_WORD.test(word), core)
      add(false, after)
    }
  }
  let position = 0
  for (const { 0: whole, 2: code = '', index } of line.matchAll(CODE_SPAN)) {
    if (!code.trim()) continue
    addProse(line.slice(position, index))
    add(true, code.trim())
    position = index + whole.length
  }
  addProse(line.slice(position))
  return spans
}

function chooseDelimiter(code: string, shortest: number): string {
  let delimiter = '`'.repeat(shortest)
  while (code.includes(delimiter)) delimiter += '`'
  return delimiter
}
