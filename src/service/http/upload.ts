// Reads a multipart upload as it arrives, so that a file never has to fit into memory.
import type { IncomingMessage } from 'node:http'
import { finished } from 'node:stream/promises'
import { Busboy, type BusboyFileStream, type BusboyHeaders } from '@fastify/busboy'
import { lookup } from 'mrmime'
import { ApiError, refuse } from '../errors.js'
import { NOT_SUPPORTED } from '../schemas/common.js'
import { type FileFields, MAX_FILE_BYTES } from '../store/files.js'

const UNKNOWN_TYPE = 'application/octet-stream'
const FORM = 'The body must be multipart/form-data, with one part named file.'

export interface Upload {
  fields: FileFields
  /** Throws at its end unless the whole request was in order. */
  bytes: AsyncIterable<Uint8Array>
}

export function readUpload(request: IncomingMessage): Promise<Upload> {
  if (!/^multipart\/form-data;.*boundary=/i.test(request.headers['content-type'] ?? '')) refuse(FORM)
  const limits = { fileSize: MAX_FILE_BYTES, fieldSize: 1024 }
  const parser = new Busboy({ headers: request.headers as BusboyHeaders, limits })
  let file: BusboyFileStream | undefined

  return new Promise((resolve, reject) => {
    let failure: ApiError | undefined
    function fail(message: string, status: 400 | 413 = 400): void {
      failure ??= new ApiError(status, message)
      request.unpipe(parser)
      parser.destroy()
      file?.destroy(failure)
      reject(failure)
    }
    const ended = finished(parser).catch(() => fail(FORM))

    async function* read(stream: BusboyFileStream): Upload['bytes'] {
      try {
        yield* stream
      } catch {
        fail('The upload was cut off.')
      }
      await ended
      if (failure) throw failure
    }

    parser.on('file', (part, stream, filename, _encoding, type) => {
      stream.on('error', () => {})
      if (part !== 'file' || file) return fail(FORM)
      file = stream.on('limit', () => fail(`The file is larger than ${MAX_FILE_BYTES / 2 ** 20} MB.`, 413))
      if (!/^[^\p{Cc}]{1,500}$/u.test(filename ?? ''))
        return fail("The file's name must be 1 to 500 printable characters.")
      const isTyped = type !== UNKNOWN_TYPE && /^[\w.+-]+\/[\w.+-]+$/.test(type)
      // Browsers and both official clients write a quotation mark in a name like this.
      const name = filename.replaceAll('%22', '"')
      resolve({ fields: { filename: name, mime_type: isTyped ? type : guessType(filename) }, bytes: read(stream) })
    })
    parser.on('field', (name) => fail(name === 'file' ? FORM : `${name.slice(0, 100)} ${NOT_SUPPORTED}.`))
    parser.on('finish', () => file || fail(FORM))
    finished(request).catch(() => fail('The upload was cut off.'))
    request.pipe(parser)
  })
}

export function guessType(filename: string): string {
  return lookup(filename) ?? UNKNOWN_TYPE
}
