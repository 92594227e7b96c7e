// A client's blocks, as the model's provider takes them.
import { readFile } from 'node:fs/promises'
import { refuse } from '../errors.js'
import type { UserEvent } from '../schemas/events.js'
import type { Files } from '../store/files.js'

/** As base64 that is about what one request to the model may hold. */
const MAX_ATTACHED_BYTES = 22 * 2 ** 20
const IMAGE_TYPES = ['image/png', 'image/jpeg', 'image/gif', 'image/webp']

export type Block = NonNullable<Extract<UserEvent, { content?: unknown }>['content']>[number]

/** Puts the bytes of each file in place of its id. One reader serves one request, and has one limit for all of it. */
export class AttachmentReader {
  readonly #files: Files
  readonly #workspace: string
  #bytes = 0

  constructor(files: Files, workspace: string) {
    this.#files = files
    this.#workspace = workspace
  }

  async resolve(content: Block[]): Promise<Block[]> {
    const blocks: Block[] = []
    for (const block of content) {
      if ('source' in block && typeof block.source === 'object' && block.source.type === 'file') {
        blocks.push({ ...block, source: await this.#read(block.source.file_id, block.type === 'image') } as Block)
      } else if (block.type !== 'text' || block.text.trim()) blocks.push(block)
    }
    return blocks
  }

  async #read(id: string, isImage: boolean): Promise<object> {
    const { mime_type: type, size_bytes: size } = await this.#files.metadata.get(this.#workspace, id)
    if (isImage && !IMAGE_TYPES.includes(type)) refuse(`${id} is ${type}. An image must be ${IMAGE_TYPES.join(', ')}.`)
    this.#bytes += size
    const advice = "Give it to the session as one of its resources, for the agent's tools to read."
    if (this.#bytes > MAX_ATTACHED_BYTES)
      refuse(`With ${id}, over ${MAX_ATTACHED_BYTES / 2 ** 20} MB are attached. ${advice}`)

    const bytes = await readFile(this.#files.path(id))
    if (isImage || type === 'application/pdf')
      return { type: 'base64', media_type: type, data: bytes.toString('base64') }
    try {
      return { type: 'text', media_type: 'text/plain', data: new TextDecoder('utf-8', { fatal: true }).decode(bytes) }
    } catch {
      return refuse(`${id} is neither a PDF nor UTF-8 text, so it cannot be a document. ${advice}`)
    }
  }
}
