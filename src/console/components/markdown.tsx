// Markdown becomes elements straight from the parser's tokens. No HTML is ever parsed, and no attribute is passed on.
import MarkdownIt, { type Token } from 'markdown-it'
import { type ComponentChild, h, type VNode } from 'preact'
import { useMemo } from 'preact/hooks'
import { STACKED_MARKS } from '../../presentation/visible.js'
import { Text } from './text.js'

/** Past any of these a text is shown as it is, so that no reply can stall the page. */
const MAX_CHARS = 100_000
/** Laying out a paragraph can take time by the square of its length. */
const MAX_PARAGRAPH_CHARS = 5000
const MAX_TOKENS = 20_000
const MAX_DEPTH = 40

const PLAIN_TAGS = new Set(['p', 'blockquote', 'ul', 'li', 'em', 'strong', 's', 'thead', 'tbody', 'tr'])
const parser = new MarkdownIt({ html: false, linkify: true })
parser.linkify.set({ fuzzyLink: false, fuzzyEmail: false })

export function Markdown({ text }: { text: string }): VNode {
  return useMemo(() => {
    const tokens = parse(text)
    return tokens ? <div class="markdown">{toNodes(tokens)}</div> : <Text text={text} class="prose" />
  }, [text])
}

/** One flat list, in which each element is opened and closed. */
function parse(text: string): Token[] | undefined {
  if (text.length > MAX_CHARS) return undefined
  const blocks = parser.parse(text, {})
  if (blocks.some(({ type, content }) => type === 'inline' && content.length > MAX_PARAGRAPH_CHARS)) return undefined
  const tokens = blocks.flatMap((token) => (token.type === 'inline' ? (token.children ?? []) : token))
  let depth = 0
  for (const { nesting } of tokens) {
    depth += nesting
    if (depth > MAX_DEPTH) return undefined
  }
  const shown = tokens.map(({ content }) => content).join('')
  return tokens.length > MAX_TOKENS || shown.search(STACKED_MARKS) >= 0 ? undefined : tokens
}

function toNodes(tokens: Token[]): ComponentChild[] {
  const parents: [opening: Token, siblings: ComponentChild[]][] = []
  let nodes: ComponentChild[] = []
  for (const token of tokens) {
    const parent = token.nesting === -1 ? parents.pop() : undefined
    if (parent) {
      const [opening, siblings] = parent
      siblings.push(toElement(opening, nodes))
      nodes = siblings
    } else if (token.nesting === 1) {
      parents.push([token, nodes])
      nodes = []
    } else nodes.push(toLeaf(token))
  }
  return nodes
}

function toElement(token: Token, children: ComponentChild[]): ComponentChild {
  const { tag } = token
  if (token.hidden) return children
  if (PLAIN_TAGS.has(tag)) return h(tag, null, children)
  if (tag === 'a') return toLink(token.attrGet('href'), children)
  if (tag === 'ol') return <ol start={Number(token.attrGet('start') ?? 1)}>{children}</ol>
  // A reply's headings are no part of the page's outline.
  if (/^h\d$/.test(tag)) return <p class={`title ${tag}`}>{children}</p>
  if (tag === 'th' || tag === 'td') {
    return h(tag, { class: /right|center/.exec(String(token.attrGet('style')))?.[0] }, children)
  }
  // biome-ignore lint/a11y/noNoninteractiveTabindex: A wide table scrolls, and the keyboard must be able to do that.
  return tag === 'table' ? <table tabIndex={0}>{children}</table> : children
}

function toLeaf(token: Token): ComponentChild {
  switch (token.type) {
    case 'code_inline':
      return <code>{token.content}</code>
    case 'code_block':
    case 'fence':
      return <Text text={token.content} />
    case 'softbreak':
    case 'hardbreak':
      return <br />
    case 'hr':
      return <hr />
    case 'image':
      // Loading it would tell its server whatever the address holds.
      return toLink(token.attrGet('src'), `Image: ${token.content || 'untitled'}`)
    default:
      return token.content
  }
}

/** Only a whole address is a link: a relative one could lead into the console. */
function toLink(target: unknown, label: ComponentChild): ComponentChild {
  const href = String(target)
  if (!/^(https?:\/\/|mailto:)/i.test(href)) return label
  return (
    <a href={href} title={href} target="_blank" rel="noopener noreferrer">
      {label}
    </a>
  )
}
