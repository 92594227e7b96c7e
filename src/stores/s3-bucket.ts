import type { S3Client } from '@aws-sdk/client-s3'
import { loadPeer } from '../util/peer.js'
import { Semaphore } from '../util/semaphore.js'

const REQUESTS_AT_ONCE = 16

type Sdk = typeof import('@aws-sdk/client-s3')

export interface Listing {
  name: string
  modifiedMs: number
}

/** The few things that the store asks of a bucket. */
export class Bucket {
  readonly #client: S3Client
  readonly #name: string
  #sdk: Promise<Sdk> | undefined

  constructor(client: S3Client, name: string) {
    this.#client = client
    this.#name = name
  }

  async get(name: string): Promise<{ text: string; etag: string | undefined } | undefined> {
    const { GetObjectCommand } = await this.#commands()
    try {
      const { Body, ETag } = await this.#client.send(new GetObjectCommand({ Bucket: this.#name, Key: name }))
      return { text: (await Body?.transformToString()) ?? '', etag: ETag }
    } catch (error) {
      if ((error as Error).name === 'NoSuchKey') return undefined
      throw error
    }
  }

  async put(name: string, text: string, condition?: { IfMatch?: string; IfNoneMatch?: string }): Promise<void> {
    const { PutObjectCommand } = await this.#commands()
    await this.#client.send(new PutObjectCommand({ Bucket: this.#name, Key: name, Body: text, ...condition }))
  }

  /** Writes unless the object has changed since it had `etag` or, without one, has come to exist. */
  async replace(name: string, text: string, etag: string | undefined): Promise<boolean> {
    try {
      await this.put(name, text, etag ? { IfMatch: etag } : { IfNoneMatch: '*' })
      return true
    } catch (error) {
      const status = (error as { $metadata?: { httpStatusCode?: number } }).$metadata?.httpStatusCode
      if (status === 409 || status === 412) return false
      throw error
    }
  }

  async remove(name: string): Promise<void> {
    const { DeleteObjectCommand } = await this.#commands()
    await this.#client.send(new DeleteObjectCommand({ Bucket: this.#name, Key: name }))
  }

  /** The objects whose names start so, in the order of their names, until there are `enough`. */
  async list(prefix: string, enough?: number): Promise<Listing[]> {
    const { ListObjectsV2Command } = await this.#commands()
    const found: Listing[] = []
    let token: string | undefined
    do {
      const request = { Bucket: this.#name, Prefix: prefix, MaxKeys: enough, ContinuationToken: token }
      const { Contents = [], NextContinuationToken } = await this.#client.send(new ListObjectsV2Command(request))
      for (const { Key, LastModified } of Contents) if (Key) found.push({ name: Key, modifiedMs: Number(LastModified) })
      token = NextContinuationToken
    } while (token && (enough === undefined || found.length < enough))
    return found
  }

  #commands(): Promise<Sdk> {
    this.#sdk ??= loadPeer('@aws-sdk/client-s3', 'The S3 session store', () => import('@aws-sdk/client-s3'))
    return this.#sdk
  }
}

/** Makes a request for each item, a few at a time, and none after one has failed. */
export async function mapConcurrently<Item, Value>(
  items: Item[],
  request: (item: Item) => Promise<Value>,
): Promise<Value[]> {
  const slots = new Semaphore(REQUESTS_AT_ONCE)
  let isOver = false
  const start = async (item: Item): Promise<Value> => (isOver ? Promise.reject() : request(item))
  try {
    return await Promise.all(items.map((item) => slots.run(() => start(item))))
  } finally {
    isOver = true
  }
}
