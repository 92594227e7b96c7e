// The program of a thread that scales one image. Its memory goes with it, which that of WebAssembly otherwise never does.
import { parentPort, workerData } from 'node:worker_threads'
import jpegDecoder from '@jsquash/jpeg/codec/dec/mozjpeg_dec.wasm'
import jpegEncoder from '@jsquash/jpeg/codec/enc/mozjpeg_enc.wasm'
import decodeJpeg, { init as initJpegDecoder } from '@jsquash/jpeg/decode.js'
import encodeJpeg, { init as initJpegEncoder } from '@jsquash/jpeg/encode.js'
import pngCodec from '@jsquash/png/codec/pkg/squoosh_png_bg.wasm'
import decodePng, { init as initPng } from '@jsquash/png/decode.js'
import encodePng from '@jsquash/png/encode.js'
import webpDecoder from '@jsquash/webp/codec/dec/webp_dec.wasm'
import decodeWebp, { init as initWebpDecoder } from '@jsquash/webp/decode.js'
import { GifReader } from 'omggif'
import { putOnWhite, shrink } from './shrink.js'
import type { EncodedImage, Pixels, ScaleJob } from './types.js'

/** A PNG keeps text sharp, but a request has room for only so many large ones. */
const MAX_PNG_BYTES = 2 ** 20
const JPEG_QUALITIES = [85, 60, 30]

/** A codec would otherwise fetch its code, and print its complaints. */
function toCodecOptions(base64: string): object {
  return { wasmBinary: Buffer.from(base64, 'base64'), print() {}, printErr() {} }
}

async function decode({ bytes, type }: EncodedImage): Promise<Pixels> {
  const buffer = bytes.buffer as ArrayBuffer
  switch (type) {
    case 'image/png':
      return decodePng(buffer)
    case 'image/jpeg':
      await initJpegDecoder(toCodecOptions(jpegDecoder))
      // The copy has no EXIF data, so it is turned as that says.
      return decodeJpeg(buffer, { preserveOrientation: true })
    case 'image/webp':
      await initWebpDecoder(toCodecOptions(webpDecoder))
      return decodeWebp(buffer)
    case 'image/gif': {
      const gif = new GifReader(bytes)
      const data = new Uint8ClampedArray(gif.width * gif.height * 4)
      gif.decodeAndBlitFrameRGBA(0, data)
      return { data, width: gif.width, height: gif.height }
    }
  }
}

async function scale({ image, maxSide, maxBytes }: ScaleJob): Promise<EncodedImage> {
  await initPng(Buffer.from(pngCodec, 'base64'))
  const pixels = shrink(await decode(image), maxSide)
  const { width, height } = pixels
  if (image.type !== 'image/jpeg') {
    const bytes = new Uint8Array(await encodePng(pixels))
    if (bytes.length <= MAX_PNG_BYTES) return { bytes, type: 'image/png', width, height }
    putOnWhite(pixels)
  }
  await initJpegEncoder(toCodecOptions(jpegEncoder))
  for (const quality of JPEG_QUALITIES) {
    const bytes = new Uint8Array(await encodeJpeg(pixels, { quality, progressive: false }))
    if (bytes.length <= maxBytes) return { bytes, type: 'image/jpeg', width, height }
  }
  throw new Error('it stays too large')
}

scale(workerData).then(
  (image) => parentPort?.postMessage(image),
  () => parentPort?.postMessage(undefined),
)
