import { isUtf8 } from 'node:buffer'

/** What a file's byte-order mark says, or else UTF-8. */
export function detectEncoding([first, second]: Uint8Array): 'utf-8' | 'utf-16le' | 'utf-16be' {
  if (first === 0xff && second === 0xfe) return 'utf-16le'
  return first === 0xfe && second === 0xff ? 'utf-16be' : 'utf-8'
}

/** The text of a file, without its byte-order mark. */
export function decodeText(bytes: Uint8Array): string {
  return new TextDecoder(detectEncoding(bytes)).decode(bytes)
}

/** Whether `decodeText` has to replace some of the bytes, as it does in a file in an older encoding. */
export function isMisencoded(bytes: Uint8Array): boolean {
  return detectEncoding(bytes) === 'utf-8' && !isUtf8(bytes)
}
