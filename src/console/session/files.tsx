import type { VNode } from 'preact'
import type { FileMetadata } from '../../service/wire.js'
import { FileList } from '../components/file-list.js'
import { Empty, Loaded } from '../components/states.js'
import { get, type Page } from '../lib/api.js'
import { useQuery } from '../lib/use-query.js'

const POLL_MS = 3000

export function SessionFiles({ id, cursor }: { id: string; cursor?: string }): VNode {
  const query = { scope_id: id, limit: 50, page: cursor }
  const files = useQuery(cursor ?? '', (signal) => get<Page<FileMetadata>>('files', query, signal), POLL_MS)
  return (
    <Loaded query={files}>
      {(page) =>
        page.data.length > 0 ? (
          <FileList page={page} cursor={cursor} />
        ) : (
          <Empty title="No files">What the agent writes to its outputs folder appears here when its turn ends.</Empty>
        )
      }
    </Loaded>
  )
}
