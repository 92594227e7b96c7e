import type { ComponentChildren, VNode } from 'preact'
import { useRef } from 'preact/hooks'
import { useAction } from '../lib/use-action.js'
import { Notice } from './states.js'

/** Gives a field's text by its name, and an empty one for a field that is not there. */
export type ReadField = (name: string) => string

interface FormProps {
  submit: string
  /** Where Cancel leads. */
  back?: string
  onSubmit(read: ReadField, data: FormData): Promise<unknown>
  children: ComponentChildren
}

export function Form({ submit, back, onSubmit, children }: FormProps): VNode {
  const action = useAction()
  return (
    <form
      class="form"
      onSubmit={(event) => {
        event.preventDefault()
        const data = new FormData(event.currentTarget)
        action.run(() => onSubmit((name) => String(data.get(name) ?? ''), data))
      }}
    >
      {children}
      <Notice error={action.error} />
      <div class="actions">
        <button type="submit" class="primary" aria-disabled={action.isBusy}>
          {submit}
        </button>
        {back && (
          <a class="button" href={back}>
            Cancel
          </a>
        )}
      </div>
    </form>
  )
}

export function Field({ label, hint, children }: { label: string; hint?: string; children: VNode }): VNode {
  return (
    // biome-ignore lint/a11y/noLabelWithoutControl: The control is the child.
    <label class="field">
      <span>
        {label} {hint && <small>{hint}</small>}
      </span>
      {children}
    </label>
  )
}

interface FileButtonProps {
  class?: string
  isBusy?: boolean
  onPick(files: File[]): void
  children: ComponentChildren
}

export function FileButton({ class: style, isBusy, onPick, children }: FileButtonProps): VNode {
  const input = useRef<HTMLInputElement>(null)
  return (
    <>
      <button type="button" class={style} aria-disabled={isBusy} onClick={() => isBusy || input.current?.click()}>
        {isBusy ? 'Uploading…' : children}
      </button>
      <input
        ref={input}
        type="file"
        multiple
        hidden
        onChange={({ currentTarget: picker }) => {
          onPick([...(picker.files ?? [])])
          // So that the same file can be picked again.
          picker.value = ''
        }}
      />
    </>
  )
}
