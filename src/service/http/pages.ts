// Lists come in pages. A cursor holds the order of its list, and a place in it.
import * as v from 'valibot'
import { refuse } from '../errors.js'
import type { Collection, ListFilter, StoredObject } from '../store/collection.js'

const cursorSchema = v.object({
  order: v.picklist(['asc', 'desc']),
  after: v.pipe(v.string(), v.regex(/^[\w.]{1,64}$/)),
  isBackward: v.optional(v.boolean()),
})

export type Cursor = v.InferOutput<typeof cursorSchema>

export interface Page<Item> {
  data: Item[]
  next_page: string | null
}

export function writeCursor(cursor: Cursor): string {
  return `page_${Buffer.from(JSON.stringify(cursor)).toString('base64url')}`
}

/** `order` is the one that the request names, if any. */
export function readCursor(page: string | undefined, order?: Cursor['order']): Cursor | undefined {
  if (page === undefined) return undefined
  let cursor: Cursor
  try {
    cursor = v.parse(cursorSchema, JSON.parse(Buffer.from(page.slice('page_'.length), 'base64url').toString()))
  } catch {
    return refuse('page is not a cursor that this server gave.')
  }
  return !order || cursor.order === order ? cursor : refuse(`page is a cursor for order=${cursor.order}.`)
}

/** `items` has one more than `limit` if there is a next page. */
export function toPage<Item>(items: Item[], limit: number, cursorAt: (last: Item) => Cursor): Page<Item> {
  const data = items.slice(0, limit)
  return { data, next_page: items.length > limit ? writeCursor(cursorAt(data.at(-1) as Item)) : null }
}

export async function listNewest<Item extends StoredObject>(
  collection: Collection<Item>,
  workspace: string,
  filter: ListFilter,
  { page, limit }: { page?: string; limit: number },
): Promise<Page<Item>> {
  const range = { order: 'desc', after: readCursor(page, 'desc')?.after, limit: limit + 1 } as const
  return toPage(await collection.list(workspace, filter, range), limit, ({ id }) => ({ order: 'desc', after: id }))
}
