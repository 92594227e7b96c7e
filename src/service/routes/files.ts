import { createReadStream } from 'node:fs'
import { Readable } from 'node:stream'
import { Hono } from 'hono'
import * as v from 'valibot'
import type { ServiceDeps } from '../deps.js'
import { refuse } from '../errors.js'
import { listNewest, writeCursor } from '../http/pages.js'
import { type AppEnv, readQuery } from '../http/request.js'
import { readUpload } from '../http/upload.js'
import { count, id, paging, repeated } from '../schemas/queries.js'
import type { StoredFile } from '../store/files.js'
import type { FileMetadata } from '../wire.js'

const listQuery = {
  ...paging,
  limit: v.optional(count(1000), '20'),
  scope_id: v.optional(id),
  ids: repeated(id),
  after_id: v.optional(id),
}

export function fileRoutes({ store: { files, sessions } }: ServiceDeps): Hono<AppEnv> {
  return new Hono<AppEnv>()
    .post('/', async (c) => {
      const { fields, bytes } = await readUpload(c.env.incoming)
      return c.json(await files.add(c.var.workspace, fields, bytes))
    })
    .get('/', async (c) => {
      const { scope_id: parent, ids, after_id: after, ...query } = readQuery(c, listQuery)
      const page = after === undefined ? query.page : writeCursor({ order: 'desc', after })
      const range = ids ? { limit: ids.length } : { limit: query.limit, page }
      const { data, next_page } = await listNewest(files.metadata, c.var.workspace, { parent, ids }, range)
      // Clients before version 1 page by these.
      const older = { has_more: next_page !== null, first_id: data[0]?.id ?? null, last_id: data.at(-1)?.id ?? null }
      return c.json({ data: data.map(toMetadata), next_page, ...older })
    })
    .get('/:id', async (c) => c.json(toMetadata(await files.metadata.get(c.var.workspace, c.req.param('id')))))
    .get('/:id/content', async (c) => {
      const file = await files.metadata.get(c.var.workspace, c.req.param('id'))
      const name = encodeURIComponent(file.filename.toWellFormed()).replaceAll("'", '%27')
      return c.body(Readable.toWeb(createReadStream(files.path(file.id))) as ReadableStream, 200, {
        'content-type': file.mime_type,
        'content-length': String(file.size_bytes),
        // A model may have written it, so no browser may run it as a page of this server.
        'content-disposition': `attachment; filename*=UTF-8''${name}`,
        'content-security-policy': "sandbox; default-src 'none'",
      })
    })
    .delete('/:id', async (c) => {
      const { id, scope, outputVersion } = await files.metadata.get(c.var.workspace, c.req.param('id'))
      if (scope && !outputVersion && (await sessions.findAnywhere(scope.id))) {
        refuse(`The file is mounted in session ${scope.id}, and goes when that is deleted.`)
      }
      await files.remove(c.var.workspace, id)
      return c.json({ id, type: 'file_deleted' })
    })
}

function toMetadata({ outputVersion, ...metadata }: StoredFile): FileMetadata {
  return metadata
}
