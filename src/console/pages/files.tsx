import type { VNode } from 'preact'
import type { FileMetadata } from '../../service/wire.js'
import { FileList } from '../components/file-list.js'
import { FileButton } from '../components/form.js'
import { Screen } from '../components/layout.js'
import { Empty, Loaded, Notice } from '../components/states.js'
import { get, type Page, upload } from '../lib/api.js'
import { navigate } from '../lib/router.js'
import { useAction } from '../lib/use-action.js'
import { useQuery } from '../lib/use-query.js'

const POLL_MS = 5000

export function FilesPage({ page: cursor }: { page?: string }): VNode {
  const load = (signal: AbortSignal) => get<Page<FileMetadata>>('files', { limit: 50, page: cursor }, signal)
  const files = useQuery(cursor ?? '', load, POLL_MS)
  const action = useAction()

  function add(picked: File[]): void {
    navigate('#/files')
    action.run(() => upload(picked).finally(files.reload))
  }

  const uploadButton = (
    <FileButton class="primary" isBusy={action.isBusy} onPick={add}>
      Upload
    </FileButton>
  )
  return (
    <Screen title="Files" actions={uploadButton}>
      <Notice error={action.error} />
      <Loaded query={files}>
        {(page) =>
          page.data.length > 0 ? (
            <FileList page={page} cursor={cursor} />
          ) : (
            <Empty title="No files yet">Uploads, and what sessions write to their outputs folder, appear here.</Empty>
          )
        }
      </Loaded>
    </Screen>
  )
}
