import type { VNode } from 'preact'
import { visibleText } from '../../presentation/visible.js'
import type { FileMetadata } from '../../service/wire.js'
import { Facts, Screen } from '../components/layout.js'
import { Markdown } from '../components/markdown.js'
import { Empty, Loaded, Notice } from '../components/states.js'
import { Text } from '../components/text.js'
import { download, get, open, remove } from '../lib/api.js'
import { formatBytes, formatMoment } from '../lib/format.js'
import { navigate } from '../lib/router.js'
import { useAction } from '../lib/use-action.js'
import { useQuery } from '../lib/use-query.js'

const MAX_PREVIEW_BYTES = 1_000_000

export function FilePage({ id }: { id: string }): VNode {
  const query = useQuery(id, (signal) => get<FileMetadata>(`files/${id}`, {}, signal))
  const action = useAction()
  const file = query.data

  async function destroy(): Promise<void> {
    if (!confirm('Delete this file for good?')) return
    await remove(`files/${id}`)
    navigate(file?.scope ? `#/sessions/${file.scope.id}/files` : '#/files')
  }

  const actions = file && (
    <>
      <button type="button" aria-disabled={action.isBusy} onClick={() => action.run(() => download(file))}>
        Download
      </button>
      <button type="button" class="danger" onClick={() => action.run(destroy)}>
        Delete
      </button>
    </>
  )
  return (
    <Screen title={visibleText(file?.filename ?? 'File')} actions={actions}>
      <Notice error={action.error} />
      <Loaded query={query}>
        {(loaded) => (
          <>
            <Facts
              facts={[
                ['Id', <code key="id">{id}</code>],
                ['Content', `${formatBytes(loaded.size_bytes)} of ${loaded.mime_type}`],
                ['Added', formatMoment(loaded.created_at)],
                ['Session', loaded.scope ? <a href={`#/sessions/${loaded.scope.id}`}>{loaded.scope.id}</a> : 'None'],
              ]}
            />
            <Preview file={loaded} />
          </>
        )}
      </Loaded>
    </Screen>
  )
}

function Preview({ file }: { file: FileMetadata }): VNode {
  const content = useQuery(file.id, (signal) => readText(file, signal))
  return (
    <Loaded query={content}>
      {(text) => {
        if (text === null) return <Empty title="No preview">Only UTF-8 text of up to 1 MB is shown here.</Empty>
        if (text === '') return <Empty title="The file is empty" />
        return <div class="card">{/\.md$/i.test(file.filename) ? <Markdown text={text} /> : <Text text={text} />}</div>
      }}
    </Loaded>
  )
}

async function readText({ id, size_bytes }: FileMetadata, signal: AbortSignal): Promise<string | null> {
  if (size_bytes > MAX_PREVIEW_BYTES) return null
  const bytes = await (await open(`files/${id}/content`, {}, signal)).arrayBuffer()
  try {
    const text = new TextDecoder('utf-8', { fatal: true }).decode(bytes)
    return text.includes('\0') ? null : text
  } catch {
    return null
  }
}
