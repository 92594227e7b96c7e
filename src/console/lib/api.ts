// The service's public routes. Addresses are relative, so a proxy may put the server under a path.
import type { FileMetadata } from '../../service/wire.js'
import { dropRefusedKey, readKey } from './key.js'

/** How long a read may wait for its headers. A change may take as long as it needs. */
const READ_TIMEOUT_MS = 20_000

export type Query = Record<string, string | number | boolean | undefined>

export interface Page<Item> {
  data: Item[]
  next_page: string | null
  prev_page?: string | null
}

export class ApiError extends Error {
  /** Absent if there was no answer. */
  readonly status: number | undefined

  constructor(message: string, status?: number) {
    super(message)
    this.status = status
  }
}

/** Whether asking again could help. */
export function isTransient(error: unknown): boolean {
  const status = error instanceof ApiError ? error.status : undefined
  return status === undefined || status === 429 || status >= 500
}

export function toSearch(query: Query = {}): string {
  const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== '')
  return given.length > 0 ? `?${new URLSearchParams(given.map(([name, value]) => [name, String(value)]))}` : ''
}

async function request(path: string, init: RequestInit, key = readKey() ?? ''): Promise<Response> {
  const headers = { ...init.headers, authorization: `Bearer ${key}` }
  const response = await fetch(`v1/${path}`, { ...init, headers, redirect: 'error' }).catch(() => {
    const doubt = init.method ? ' Check whether this took effect before you repeat it.' : ''
    throw new ApiError(`The server cannot be reached.${doubt}`)
  })
  if (response.ok) return response
  if (response.status === 401) dropRefusedKey(key)
  // A proxy's error is not in the API's form.
  const body = await response.json().catch(() => undefined)
  throw new ApiError(body?.error?.message ?? `The server answered with status ${response.status}.`, response.status)
}

export async function open(path: string, query?: Query, signal?: AbortSignal): Promise<Response> {
  const deadline = new AbortController()
  const timer = setTimeout(() => deadline.abort(), READ_TIMEOUT_MS)
  const either = AbortSignal.any(signal ? [signal, deadline.signal] : [deadline.signal])
  return request(path + toSearch(query), { signal: either }).finally(() => clearTimeout(timer))
}

export async function get<Result>(path: string, query?: Query, signal?: AbortSignal): Promise<Result> {
  return (await open(path, query, signal)).json()
}

/** For the choices of a form. */
export async function listAll<Item>(path: string, signal: AbortSignal): Promise<Item[]> {
  const items: Item[] = []
  let page: string | undefined
  do {
    const { data, next_page } = await get<Page<Item>>(path, { limit: 100, page }, signal)
    items.push(...data)
    page = next_page ?? undefined
  } while (page)
  return items
}

export async function post<Result>(path: string, body: object = {}): Promise<Result> {
  const headers = { 'content-type': 'application/json' }
  return (await request(path, { method: 'POST', headers, body: JSON.stringify(body) })).json()
}

export async function remove(path: string): Promise<void> {
  await request(path, { method: 'DELETE' })
}

export async function checkKey(key: string): Promise<void> {
  await request('agents?limit=1', {}, key)
}

export async function upload(files: Iterable<File>): Promise<FileMetadata[]> {
  const uploaded: FileMetadata[] = []
  for (const file of files) {
    const body = new FormData()
    body.set('file', file)
    uploaded.push(await (await request('files', { method: 'POST', body })).json())
  }
  return uploaded
}

export async function download({ id, filename }: FileMetadata): Promise<void> {
  const bytes = await (await open(`files/${id}/content`)).blob()
  // With its own type, a page that a model wrote could be opened with this origin.
  const href = URL.createObjectURL(new Blob([bytes], { type: 'application/octet-stream' }))
  Object.assign(document.createElement('a'), { href, download: filename }).click()
  setTimeout(() => URL.revokeObjectURL(href), 60_000)
}
