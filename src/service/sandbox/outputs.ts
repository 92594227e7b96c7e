// Reads a folder of outputs on this machine. The session's tools made it, so no link in it is trusted.
import { constants } from 'node:fs'
import { lstat, open, opendir, readlink, realpath } from 'node:fs/promises'
import { join } from 'node:path'
import type { OutputFile } from './types.js'

/** What cannot be read is thrown at the end, so that it costs no other file. */
export async function* listOutputs(folder: string): AsyncGenerator<OutputFile> {
  const top = await realpath(folder)
  const pending = ['']
  const faults: unknown[] = []
  const note = (error: unknown): undefined => void faults.push(error)
  for (let below = pending.pop(); below !== undefined; below = pending.pop()) {
    for await (const entry of (await opendir(join(top, below)).catch(note)) ?? []) {
      const name = join(below, entry.name)
      const path = join(top, name)
      const stats = await lstat(path).catch(note)
      if (stats?.isDirectory()) pending.push(name)
      if (stats?.isFile())
        yield { name, size: stats.size, modifiedMs: stats.mtimeMs, read: () => read(path, stats.size) }
    }
  }
  if (faults.length > 0) throw faults[0]
}

async function* read(path: string, size: number): AsyncGenerator<Uint8Array> {
  const file = await open(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK)
  try {
    // A worker that has lost the session may still run its tools, which could swap a folder for a link.
    const opened = process.platform === 'linux' ? await readlink(`/proc/self/fd/${file.fd}`) : path
    if (opened !== path || !(await file.stat()).isFile()) throw new Error('It was replaced while it was read.')
    if (size > 0) yield* file.createReadStream({ end: size - 1, autoClose: false })
  } finally {
    await file.close()
  }
}
