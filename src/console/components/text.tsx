import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import { visibleText } from '../../presentation/visible.js'
import { head } from '../../util/text.js'
import { formatCount } from '../lib/format.js'

const SHOWN_CHARS = 10_000

/** Text as it is, with its control characters spelled out. A long one is cut until the reader asks for the rest. */
export function Text({ text, class: style = 'code' }: { text: string; class?: string }): VNode {
  const [isWhole, setWhole] = useState(false)
  const shown = isWhole ? text : head(text, SHOWN_CHARS)
  return (
    <>
      <pre class={style}>{visibleText(shown.replaceAll('\r\n', '\n'))}</pre>
      {shown.length < text.length && (
        <button type="button" class="more" onClick={() => setWhole(true)}>
          Show all {formatCount(text.length)} characters
        </button>
      )}
    </>
  )
}
