import { randomBytes } from 'node:crypto'
import type { S3Client } from '@aws-sdk/client-s3'
import { AgentKernelError } from '../api/errors.js'
import type { SessionKey, SessionStore, SessionStoreEntry, SessionSummaryEntry } from '../api/sessions.js'
import { sleep } from '../util/abort.js'
import { parseLines, withoutRepeats } from './lines.js'
import { Bucket, mapConcurrently } from './s3-bucket.js'
import { foldSessionSummary } from './summary.js'

export interface S3StoreOptions {
  bucket: string
  /** What the names of the store's objects start with. Default: `agent-kernel`. */
  prefix?: string
}

// An object cannot grow, so each append is one. They are numbered downwards: the newest is then the first to be listed.
const FIRST_PART = 999_999_999_999
const SUMMARY_TRIES = 20

/**
 * Keeps sessions in an S3 bucket, through your own `@aws-sdk/client-s3` client. It needs `s3:ListBucket`,
 * `s3:GetObject`, `s3:PutObject` and, to delete, `s3:DeleteObject`. The bucket must take conditional writes and list
 * names in order, which rules out directory buckets.
 *
 * An append costs four requests, and a load one for each append, so this store suits a mirror better than an only copy.
 * Names are URL-encoded, dots too, under `PREFIX/v1/PROJECT/`:
 *
 * - `sessions/SESSION/main/NUMBER-RANDOM.jsonl` is one append. Repeats are dropped on loading.
 * - `sessions/SESSION/subpaths/SUBPATH/NUMBER-RANDOM.jsonl` is the same for a subagent.
 * - `summaries/SESSION` is the summary, as JSON.
 */
export function s3Store(client: S3Client, options: S3StoreOptions): Required<SessionStore> {
  if (!options?.bucket) throw new AgentKernelError('invalid_argument', "s3Store needs a bucket: { bucket: 'name' }.")
  const bucket = new Bucket(client, options.bucket)
  const names = new ObjectKeys(options.prefix ?? 'agent-kernel')

  return {
    async append(key, entries) {
      if (entries.length === 0) return
      await addPart(bucket, names.parts(key), entries)
      if (!key.subpath) await updateSummary(bucket, names.summary(key), key, entries)
    },

    async load(key) {
      const parts = (await bucket.list(names.parts(key))).reverse()
      const read = async ({ name }: { name: string }): Promise<SessionStoreEntry[]> =>
        parseLines((await bucket.get(name))?.text.split('\n') ?? [])
      const entries = withoutRepeats((await mapConcurrently(parts, read)).flat())
      return entries.length > 0 ? entries : null
    },

    async listSessions(projectKey) {
      const folder = names.summaries(projectKey)
      const objects = await bucket.list(folder)
      return objects.map(({ name, modifiedMs }) => ({ sessionId: nameAfter(folder, name), mtime: modifiedMs }))
    },

    async listSessionSummaries(projectKey) {
      const summaries = await mapConcurrently(
        await bucket.list(names.summaries(projectKey)),
        async ({ name, modifiedMs }) => {
          const object = await bucket.get(name)
          const summary: SessionSummaryEntry | undefined = object && JSON.parse(object.text)
          // The bucket's clock counts whole seconds; the writer's tells apart the sessions of one second.
          return summary ? [{ ...summary, mtime: Math.max(summary.mtime, modifiedMs) }] : []
        },
      )
      return summaries.flat()
    },

    async delete(key) {
      // The main transcript goes last, so that a deletion that is cut off can be asked for again.
      if (!key.subpath) await bucket.remove(names.summary(key))
      for (const folder of key.subpath ? [names.parts(key)] : [names.subpaths(key), names.parts(key)]) {
        await mapConcurrently(await bucket.list(folder), ({ name }) => bucket.remove(name))
      }
    },

    async listSubkeys(key) {
      const folder = names.subpaths(key)
      return [...new Set((await bucket.list(folder)).map(({ name }) => nameAfter(folder, name)))]
    },
  }
}

async function addPart(bucket: Bucket, folder: string, entries: SessionStoreEntry[]): Promise<void> {
  const text = entries.map((entry) => `${JSON.stringify(entry)}\n`).join('')
  const [newest] = await bucket.list(folder, 1)
  const number = newest ? Number.parseInt(newest.name.slice(folder.length), 10) - 1 : FIRST_PART
  // Two writers may take one number, but never one name.
  await bucket.put(`${folder}${number}-${randomBytes(8).toString('hex')}.jsonl`, text)
}

async function updateSummary(
  bucket: Bucket,
  name: string,
  key: SessionKey,
  entries: SessionStoreEntry[],
): Promise<void> {
  for (let attempt = 1; attempt <= SUMMARY_TRIES; attempt++) {
    const old = await bucket.get(name)
    const summary = foldSessionSummary(old && JSON.parse(old.text), key, entries, { mtime: Date.now() })
    if (await bucket.replace(name, JSON.stringify(summary), old?.etag)) return
    await sleep(Math.random() * 20 * attempt)
  }
  throw new AgentKernelError('store_failed', `Too many writers are changing session ${key.sessionId} at once.`)
}

class ObjectKeys {
  readonly #root: string

  constructor(prefix: string) {
    this.#root = [...prefix.split('/').filter(Boolean), 'v1'].join('/')
  }

  summaries(projectKey: string): string {
    return `${this.#root}/${segment(projectKey)}/summaries/`
  }

  summary(key: SessionKey): string {
    return this.summaries(key.projectKey) + segment(key.sessionId)
  }

  subpaths(key: SessionKey): string {
    return `${this.#session(key)}/subpaths/`
  }

  parts(key: SessionKey): string {
    return key.subpath ? `${this.subpaths(key)}${segment(key.subpath)}/` : `${this.#session(key)}/main/`
  }

  #session({ projectKey, sessionId }: SessionKey): string {
    return `${this.#root}/${segment(projectKey)}/sessions/${segment(sessionId)}`
  }
}

/** Dots are escaped as well, because proxies and some servers resolve `..` in a name. */
function segment(text: string): string {
  return encodeURIComponent(text).replaceAll('.', '%2E')
}

function nameAfter(folder: string, name: string): string {
  return decodeURIComponent(name.slice(folder.length).replace(/\/.*/, ''))
}
