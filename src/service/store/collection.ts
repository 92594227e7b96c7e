// The stored objects of one kind. Every way in but `findAnywhere` names a workspace, and sees no other.
import { isDeepStrictEqual } from 'node:util'
import { ApiError } from '../errors.js'
import { type IdPrefix, idBoundary, isId } from '../ids.js'
import type { Sql } from './database.js'

const TABLE = 'agent_kernel_service_objects'

export interface StoredObject {
  id: string
  archived_at?: string | null
  updated_at?: string
}

/** Milliseconds since the epoch. `from` is included, and `to` is not. */
export interface TimeRange {
  from?: number
  to?: number
}

export interface ListFilter {
  parent?: string
  parentVersion?: number
  ids?: string[]
  isArchived?: boolean
  created?: TimeRange
}

export interface ListRange {
  order: 'asc' | 'desc'
  /** The id beyond which the list starts. */
  after?: string
  limit: number
}

interface Row {
  workspace: string
  revision: number
  body: string
}

export class Collection<Item extends StoredObject> {
  readonly #sql: Sql
  readonly #kind: string
  readonly #prefix: IdPrefix

  constructor(sql: Sql, kind: string, prefix: IdPrefix) {
    this.#sql = sql
    this.#kind = kind
    this.#prefix = prefix
  }

  /** Does nothing if the id is taken. */
  async add(workspace: string, item: Item, parent = '', parentVersion = 0): Promise<void> {
    const values = [this.#kind, item.id, workspace, parent, parentVersion, JSON.stringify(item)]
    await this.#sql.query(`INSERT INTO ${TABLE} VALUES ($1, $2, $3, $4, $5, 0, 1, $6) ON CONFLICT DO NOTHING`, values)
  }

  async get(workspace: string, id: string): Promise<Item> {
    return JSON.parse((await this.#requireRow(workspace, id)).body)
  }

  /** For a worker, which knows only a session's id. */
  async findAnywhere(id: string): Promise<{ workspace: string; item: Item } | undefined> {
    const row = await this.#findRow(id)
    return row && { workspace: row.workspace, item: JSON.parse(row.body) }
  }

  /** Calls `change` again if somebody else wrote in between. What it leaves as it was is not written. */
  async update(workspace: string, id: string, change: (item: Item) => Item | Promise<Item>): Promise<Item> {
    for (;;) {
      const { revision, body } = await this.#requireRow(workspace, id)
      const old: Item = JSON.parse(body)
      const changed = await change(old)
      if (isSameJson(changed, old)) return old

      const item = { ...changed, updated_at: new Date().toISOString() }
      const { rows } = await this.#sql.query(
        `UPDATE ${TABLE} SET revision = revision + 1, is_archived = $4, body = $5
         WHERE kind = $1 AND id = $2 AND revision = $3 RETURNING id`,
        [this.#kind, id, revision, item.archived_at ? 1 : 0, JSON.stringify(item)],
      )
      if (rows.length > 0) return item
    }
  }

  archive(workspace: string, id: string): Promise<Item> {
    return this.update(workspace, id, (item) => ({
      ...item,
      archived_at: item.archived_at ?? new Date().toISOString(),
    }))
  }

  async remove(workspace: string, id: string): Promise<void> {
    const values = [this.#kind, id, workspace]
    await this.#sql.query(`DELETE FROM ${TABLE} WHERE kind = $1 AND id = $2 AND workspace = $3`, values)
  }

  async list(workspace: string, filter: ListFilter, { order, after, limit }: ListRange): Promise<Item[]> {
    const { parent, parentVersion, ids, isArchived, created = {} } = filter
    if (ids?.length === 0) return []
    const values: unknown[] = []
    const bind = (value: unknown): string => `$${values.push(value)}`
    const conditions = [`kind = ${bind(this.#kind)}`, `workspace = ${bind(workspace)}`]
    if (parent !== undefined) conditions.push(`parent = ${bind(parent)}`)
    if (parentVersion !== undefined) conditions.push(`parent_version = ${bind(parentVersion)}`)
    if (ids) conditions.push(`id IN (${ids.map(bind).join(', ')})`)
    // SQLite has no statistics, and would prefer this column's index to the parent's. A sum can use none.
    const archived = parent === undefined || isArchived ? 'is_archived' : 'is_archived + 0'
    if (isArchived !== undefined) conditions.push(`${archived} = ${isArchived ? 1 : 0}`)
    if (created.from !== undefined) conditions.push(`id >= ${bind(idBoundary(this.#prefix, created.from))}`)
    if (created.to !== undefined) conditions.push(`id < ${bind(idBoundary(this.#prefix, created.to))}`)
    if (after !== undefined) conditions.push(`id ${order === 'asc' ? '>' : '<'} ${bind(after)}`)
    const text = `SELECT body FROM ${TABLE} WHERE ${conditions.join(' AND ')} ORDER BY id ${order} LIMIT ${bind(limit)}`
    const { rows } = await this.#sql.query(text, values)
    return (rows as Row[]).map(({ body }) => JSON.parse(body))
  }

  /** As `list`, to the end. It reads `limit` items at a time. */
  async *scan(workspace: string, filter: ListFilter, range: ListRange): AsyncGenerator<Item[], void> {
    for (let { after } = range; ; ) {
      const items = await this.list(workspace, filter, { ...range, after })
      if (items.length > 0) yield items
      if (items.length < range.limit) return
      after = items.at(-1)?.id
    }
  }

  async #findRow(id: string): Promise<Row | undefined> {
    const text = `SELECT workspace, revision, body FROM ${TABLE} WHERE kind = $1 AND id = $2`
    return (await this.#sql.query(text, [this.#kind, id])).rows[0] as Row | undefined
  }

  async #requireRow(workspace: string, id: string): Promise<Row> {
    const row = isId(this.#prefix, id) ? await this.#findRow(id) : undefined
    if (row?.workspace === workspace) return row
    const errorCode = this.#kind === 'environment' ? 'environment_not_found' : undefined
    throw new ApiError(404, `There is no ${this.#kind} ${id}.`, errorCode)
  }
}

/** Whether they would be stored alike, where a field that is `undefined` is left out. */
export function isSameJson(one: unknown, other: unknown): boolean {
  return isDeepStrictEqual(JSON.parse(JSON.stringify([one])), JSON.parse(JSON.stringify([other])))
}
