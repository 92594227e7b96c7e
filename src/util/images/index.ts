// Brings an image within what the API takes. To be loaded on first use.
import { once } from 'node:events'
import { Worker } from 'node:worker_threads'
import { imageMeta } from 'image-meta'
import { withDeadline } from '../deadline.js'
import { Semaphore } from '../semaphore.js'
import { errorMessage } from '../text.js'
import type { EncodedImage, ImageType, ScaleJob } from './types.js'

/** 5 MB in base64. */
const MAX_BYTES = 3.75 * 2 ** 20
/** The API's limit once a request holds more than 20 images. What was sent cannot change, so it holds from the first. */
const MAX_SIDE = 2000
/** Its limit until then. */
const MAX_SIDE_AMONG_FEW = 8000
const MAX_MEGAPIXELS = 25
const SCALE_MS = 60_000

const TYPES: Record<string, ImageType> = { jpg: 'image/jpeg', png: 'image/png', gif: 'image/gif', webp: 'image/webp' }

/**
 * Process-wide, because a decoded image takes so much memory: 290 MB for 24 megapixels, or 450 MB to turn it upright.
 */
const threads = new Semaphore(1)

/** `undefined` unless the bytes begin as a PNG, JPEG, GIF or WebP image does. */
export function identifyImage(bytes: Uint8Array): EncodedImage | undefined {
  // Only these four formats reach the library, so that its other parsers never see untrusted bytes.
  const start = Buffer.from(bytes.subarray(0, 12)).toString('latin1')
  if (!/^(\x89PNG|\xff\xd8|GIF8|RIFF.{4}WEBP)/s.test(start)) return undefined
  try {
    const { type: format = '', width = 0, height = 0 } = imageMeta(bytes)
    const type = TYPES[format]
    return type && width > 0 && height > 0 ? { bytes, type, width, height } : undefined
  } catch {
    return undefined
  }
}

/** Resolves to the image itself if it fits, or else to a smaller copy. Rejects with the reason if there can be none. */
export async function fitImage(image: EncodedImage, signal: AbortSignal): Promise<EncodedImage> {
  if (isWithin(image, MAX_SIDE)) return image
  try {
    if (image.width * image.height > MAX_MEGAPIXELS * 1e6) throw new Error(`it has over ${MAX_MEGAPIXELS} megapixels`)
    const limit = { ms: SCALE_MS, message: `it took over ${SCALE_MS / 1000} seconds`, signals: [signal] }
    return await threads.run(() => withDeadline(limit, (stop) => scaleOnThread(image, stop)), signal)
  } catch (cause) {
    signal.throwIfAborted()
    if (isWithin(image, MAX_SIDE_AMONG_FEW)) return image
    throw new Error(
      `too large at ${image.width}x${image.height} pixels, and could not be scaled down: ${errorMessage(cause)}`,
      { cause },
    )
  }
}

function isWithin({ bytes, width, height }: EncodedImage, maxSide: number): boolean {
  return bytes.length <= MAX_BYTES && Math.max(width, height) <= maxSide
}

async function scaleOnThread(image: EncodedImage, signal: AbortSignal): Promise<EncodedImage> {
  // The program is a text, so that it is still there in a user's bundle.
  const { default: source } = await import('#image-thread')
  const bytes = new Uint8Array(image.bytes)
  const workerData: ScaleJob = { image: { ...image, bytes }, maxSide: MAX_SIDE, maxBytes: MAX_BYTES }
  const thread = new Worker(source, { eval: true, execArgv: [], env: {}, workerData, transferList: [bytes.buffer] })
  // An error may still come after the deadline.
  thread.on('error', () => {})
  try {
    const [scaled] = await once(thread, 'message', { signal })
    if (!scaled) throw new Error('it could not be decoded')
    return scaled
  } catch (error) {
    signal.throwIfAborted()
    throw error
  } finally {
    await thread.terminate()
  }
}
