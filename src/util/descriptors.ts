// Plain descriptors and callbacks cost about half of what node:fs/promises does, on paths that run every turn.
import * as fs from 'node:fs'
import { promisify } from 'node:util'

export const NEWLINE = 0x0a

export const open = promisify(fs.open)
export const close = promisify(fs.close)
export const fstat = promisify(fs.fstat)
export const stat = promisify(fs.stat)
export const realpath = promisify(fs.realpath.native)
export const readlink = promisify(fs.readlink)
export const write = promisify(fs.write)
export const read = promisify(fs.read)

/** The bytes from `start` to `end`; fewer if the file ends first. */
export async function readRange(fd: number, start: number, end: number): Promise<Buffer> {
  const { buffer, bytesRead } = await read(fd, Buffer.allocUnsafe(end - start), 0, end - start, start)
  return buffer.subarray(0, bytesRead)
}
