import type { VNode } from 'preact'
import { visibleText } from '../../presentation/visible.js'
import type { FileMetadata } from '../../service/wire.js'
import { download, type Page } from '../lib/api.js'
import { formatBytes } from '../lib/format.js'
import { useAction } from '../lib/use-action.js'
import { Age, type Column, Pager, Table } from './layout.js'
import { Notice } from './states.js'

export function FileList({ page, cursor }: { page: Page<FileMetadata>; cursor?: string }): VNode {
  const action = useAction()
  const columns: Column<FileMetadata>[] = [
    {
      label: 'Name',
      class: 'main',
      cell: ({ id, filename, mime_type, scope }) => (
        <>
          <a href={`#/files/${id}`}>{visibleText(filename)}</a>
          <small>
            {mime_type}
            {scope && ` · session ${scope.id.slice(-6)}`}
          </small>
        </>
      ),
    },
    { label: 'Size', class: 'number', cell: (file) => formatBytes(file.size_bytes) },
    { label: 'Added', class: 'number wide', cell: (file) => <Age time={file.created_at} /> },
    {
      label: '',
      cell: (file) => (
        <button type="button" aria-disabled={action.isBusy} onClick={() => action.run(() => download(file))}>
          Download<span class="unseen"> {file.filename}</span>
        </button>
      ),
    },
  ]
  return (
    <>
      <Notice error={action.error} />
      <Table items={page.data} columns={columns} />
      <Pager page={page} cursor={cursor} />
    </>
  )
}
