// A call that waits for the reader: to be allowed or denied, or, for a custom tool, to be given its result.
import type { VNode } from 'preact'
import { useRef, useState } from 'preact/hooks'
import { summarizeCall } from '../../presentation/tool-call.js'
import { Notice } from '../components/states.js'
import { useAction } from '../lib/use-action.js'
import { CallInput } from './call.js'
import { toToolCall } from './calls.js'
import type { Feed } from './feed.js'
import type { CallRow } from './rows.js'

export type Need = 'confirmation' | 'result'

export function findNeed({ call, confirmation, result, isAbandoned }: CallRow): Need | undefined {
  if (result || isAbandoned || confirmation?.result === 'deny') return undefined
  if (call.evaluated_permission === 'ask' && !confirmation) return 'confirmation'
  return call.type === 'agent.custom_tool_use' ? 'result' : undefined
}

export function Question({ row: { call }, need, feed }: { row: CallRow; need: Need; feed: Feed }): VNode {
  const [text, setText] = useState('')
  const card = useRef<HTMLFieldSetElement>(null)
  const action = useAction()
  const { title } = summarizeCall(toToolCall(call))

  const button = (label: string, style: string, event: object): VNode => (
    <button
      type="button"
      class={style}
      aria-disabled={action.isBusy}
      onClick={({ detail: clicks }) => {
        // The second click of a double one could land on the next question.
        if (clicks > 1) return
        // The card is about to go, and the keyboard's place would go with it.
        card.current?.closest<HTMLElement>('.pane')?.focus()
        action.run(() => feed.send(event))
      }}
    >
      {label}
    </button>
  )
  const confirmation = { type: 'user.tool_confirmation', tool_use_id: call.id }
  const result = { type: 'user.custom_tool_result', custom_tool_use_id: call.id, content: [{ type: 'text', text }] }
  const heading = need === 'confirmation' ? `Allow ${title}?` : `${title} waits for its result`
  const prompt = need === 'confirmation' ? 'Reason, if you deny' : 'Result'

  return (
    <fieldset ref={card} class="question" aria-label={heading}>
      <h2>{heading}</h2>
      <CallInput call={call} />
      <Notice error={action.error} />
      <div class="actions">
        <textarea
          rows={1}
          aria-label={prompt}
          placeholder={prompt}
          value={text}
          onInput={({ currentTarget }) => setText(currentTarget.value)}
        />
        {need === 'confirmation' ? (
          <>
            {button('Deny', 'danger', { ...confirmation, result: 'deny', deny_message: text.trim() || undefined })}
            {button('Allow', 'primary', { ...confirmation, result: 'allow' })}
          </>
        ) : (
          <>
            {button('Send as error', 'danger', { ...result, is_error: true })}
            {button('Send result', 'primary', result)}
          </>
        )}
      </div>
    </fieldset>
  )
}
