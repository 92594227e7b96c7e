import type { ComponentChildren, VNode } from 'preact'
import { useMemo, useState } from 'preact/hooks'
import { type Diff, diffOfCall } from '../../presentation/diff.js'
import { summarizeCall } from '../../presentation/tool-call.js'
import { visibleText } from '../../presentation/visible.js'
import { head } from '../../util/text.js'
import { Text } from '../components/text.js'
import { type CallEvent, toToolCall, WORKSPACE } from './calls.js'
import { type CallRow, joinText } from './rows.js'

const SHOWN_DIFF_ROWS = 300
const SHOWN_ROW_CHARS = 2000
const SIGNS = { added: '+', removed: '−', context: ' ', gap: '⋮' }
/** The fields of an input that its diff shows. */
const DIFF_FIELDS = ['old_string', 'new_string', 'content']

/** One line, which opens to the input and the result. */
export function Call({ row, isLive }: { row: CallRow; isLive: boolean }): VNode {
  const { call, result } = row
  const { title, subject } = useMemo(() => summarizeCall(toToolCall(call), WORKSPACE), [call])
  const diff = useDiff(call)
  const outcome = describeOutcome(row, isLive)
  return (
    <Disclosure
      summary={
        <>
          <strong>{title}</strong>
          <code class="subject">{subject}</code>
          {outcome ? <span class={`outcome ${outcome.tone}`}>{outcome.label}</span> : diff && <DiffCount diff={diff} />}
        </>
      }
    >
      {() => (
        <>
          <CallInput call={call} />
          {result && (
            <div class="part">
              <span class="label">{result.is_error ? 'error' : 'result'}</span>
              <Text text={joinText(result.content) || '(empty)'} />
            </div>
          )}
        </>
      )}
    </Disclosure>
  )
}

/** Its content is made only while it is open. */
export function Disclosure(props: { summary: ComponentChildren; children(): ComponentChildren }): VNode {
  const [isOpen, setOpen] = useState(false)
  return (
    <details class="call" onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>{props.summary}</summary>
      {isOpen && <div class="body">{props.children()}</div>}
    </details>
  )
}

/** Every field, since whoever allows a call must be able to see all of it. */
export function CallInput({ call }: { call: CallEvent }): VNode {
  const diff = useDiff(call)
  const inDiff = ([name, value]: [string, unknown]): boolean =>
    diff !== undefined && DIFF_FIELDS.includes(name) && typeof value === 'string'
  const fields = Object.entries(call.input).filter((field) => !inDiff(field))
  return (
    <>
      {fields.map(([name, value]) => (
        <div key={name} class="part">
          <span class="label">{visibleText(name)}</span>
          <Text text={typeof value === 'string' ? value : JSON.stringify(value, undefined, 2)} />
        </div>
      ))}
      {diff && <DiffRows diff={diff} />}
    </>
  )
}

function useDiff(call: CallEvent): Diff | undefined {
  return useMemo(() => (call.type === 'agent.tool_use' ? diffOfCall(toToolCall(call)) : undefined), [call])
}

function DiffCount({ diff }: { diff: Diff }): VNode {
  return (
    <span class="outcome">
      <span class="good">+{diff.added}</span> <span class="bad">−{diff.removed}</span>
    </span>
  )
}

function DiffRows({ diff: { rows } }: { diff: Diff }): VNode {
  const [isWhole, setWhole] = useState(
    rows.length <= SHOWN_DIFF_ROWS && rows.every(({ text }) => text.length <= SHOWN_ROW_CHARS),
  )
  return (
    <>
      <div class="diff">
        {(isWhole ? rows : rows.slice(0, SHOWN_DIFF_ROWS)).map(({ kind, text }, index) => (
          <div key={index} class={kind}>
            <span>{SIGNS[kind]}</span>
            {isWhole || text.length <= SHOWN_ROW_CHARS ? text : `${head(text, SHOWN_ROW_CHARS)}…`}
          </div>
        ))}
      </div>
      {!isWhole && (
        <button type="button" class="more" onClick={() => setWhole(true)}>
          Show the whole diff
        </button>
      )}
    </>
  )
}

/** Nothing for a call that went well. */
function describeOutcome(row: CallRow, isLive: boolean): { label: string; tone: string } | undefined {
  const { call, confirmation, result, isAbandoned } = row
  if (confirmation?.result === 'deny' || call.evaluated_permission === 'deny') return { label: 'Denied', tone: 'bad' }
  if (result) return result.is_error ? { label: 'Failed', tone: 'bad' } : undefined
  if (isAbandoned) return { label: 'No result', tone: 'muted' }
  if (isLive) return { label: 'Running…', tone: 'busy' }
  return { label: confirmation ? 'Allowed' : 'Not run', tone: 'muted' }
}
