import type { VNode } from 'preact'
import { type Dispatch, type StateUpdater, useEffect, useState } from 'preact/hooks'
import type { FileMetadata, Session } from '../../service/wire.js'
import { FileButton } from '../components/form.js'
import { Notice } from '../components/states.js'
import { upload } from '../lib/api.js'
import { useAction } from '../lib/use-action.js'
import type { Feed } from './feed.js'

/** A longer draft might not fit into the browser's storage. */
const MAX_DRAFT_CHARS = 100_000

export function Composer({ session, feed }: { session: Session; feed: Feed }): VNode {
  const [text, setText] = useDraft(session.id)
  const [files, setFiles] = useState<FileMetadata[]>([])
  const [sending, uploading, interrupting] = [useAction(), useAction(), useAction()]
  const isWaiting = session.awaited_event_ids.length > 0
  const canSend = !isWaiting && !uploading.isBusy && (text.trim() !== '' || files.length > 0)

  async function send(): Promise<void> {
    if (!canSend) return
    const content = [...files.map(toBlock), ...(text.trim() ? [{ type: 'text', text }] : [])]
    await feed.send({ type: 'user.message', content })
    // More may have been typed meanwhile.
    setText((now) => (now.startsWith(text) ? now.slice(text.length) : now))
    setFiles((now) => now.filter((file) => !files.includes(file)))
  }

  async function attach(picked: File[]): Promise<void> {
    const added = await upload(picked)
    setFiles((now) => [...now, ...added])
  }

  function sendOnEnter(event: KeyboardEvent): void {
    // A phone's keyboard has no Shift+Enter, so there Enter starts a line.
    if (event.key !== 'Enter' || event.shiftKey || event.isComposing || matchMedia('(pointer: coarse)').matches) return
    event.preventDefault()
    sending.run(send)
  }

  return (
    <div class="composer column">
      <Notice error={sending.error ?? uploading.error ?? interrupting.error} />
      {files.length > 0 && (
        <div class="actions">
          {files.map((file) => (
            <button key={file.id} type="button" onClick={() => setFiles(files.filter((each) => each !== file))}>
              <span class="unseen">Remove </span>
              {file.filename} ×
            </button>
          ))}
        </div>
      )}
      <div class="actions line">
        <textarea
          rows={1}
          aria-label="Message"
          placeholder={isWaiting ? 'Answer above first' : 'Message'}
          value={text}
          onInput={({ currentTarget }) => setText(currentTarget.value)}
          onKeyDown={sendOnEnter}
        />
        {!isWaiting && (
          <FileButton isBusy={uploading.isBusy} onPick={(picked) => uploading.run(() => attach(picked))}>
            <span class="compact" aria-hidden="true">
              +
            </span>
            <span class="roomy">Attach</span>
          </FileButton>
        )}
        {(isWaiting || session.status === 'running') && (
          <button
            type="button"
            class="danger"
            aria-disabled={interrupting.isBusy}
            onClick={() => interrupting.run(() => feed.send({ type: 'user.interrupt' }))}
          >
            Interrupt
          </button>
        )}
        {!isWaiting && (
          <button
            type="button"
            class="primary"
            aria-disabled={!canSend || sending.isBusy}
            onClick={() => sending.run(send)}
          >
            Send
          </button>
        )}
      </div>
    </div>
  )
}

/** Outlasts a look at another page, and a reload. */
function useDraft(sessionId: string): [string, Dispatch<StateUpdater<string>>] {
  const item = `agent-kernel.draft.${sessionId}`
  const state = useState(() => sessionStorage.getItem(item) ?? '')
  const [text] = state
  useEffect(() => {
    if (text && text.length <= MAX_DRAFT_CHARS) sessionStorage.setItem(item, text)
    else sessionStorage.removeItem(item)
  }, [item, text])
  return state
}

function toBlock({ id, filename, mime_type }: FileMetadata): object {
  const source = { type: 'file', file_id: id }
  const isImage = /^image\/(png|jpeg|gif|webp)$/.test(mime_type)
  return isImage ? { type: 'image', source } : { type: 'document', source, title: filename }
}
