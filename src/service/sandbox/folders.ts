// A session's folder on the server.
import { constants } from 'node:fs'
import { chmod, copyFile, mkdir, rename, stat } from 'node:fs/promises'
import { dirname, join, posix } from 'node:path'
import { localHost } from '../../hosts/index.js'
import { run } from './run.js'
import { type SandboxSpec, UPLOADS_FOLDER } from './types.js'

export async function exists(path: string): Promise<boolean> {
  return (await stat(path).catch(() => undefined)) !== undefined
}

/** Puts the uploads that are missing under `uploads` in the session's folder, readable by any user of the sandbox. */
export async function placeUploads(folder: string, uploads: SandboxSpec['uploads']): Promise<void> {
  const top = join(folder, 'uploads')
  await mkdir(top, { recursive: true })
  await chmod(top, 0o755)
  for (const { source, mountPath } of uploads) {
    const path = join(top, posix.relative(UPLOADS_FOLDER, mountPath))
    if (await exists(path)) continue
    await mkdir(dirname(path), { recursive: true })
    for (let above = dirname(path); above.length > top.length; above = dirname(above)) await chmod(above, 0o755)
    // A copy that was cut off must not pass for the file.
    const draft = join(folder, `upload-${crypto.randomUUID()}`)
    await copyFile(source, draft, constants.COPYFILE_FICLONE)
    await chmod(draft, 0o444)
    await rename(draft, path)
  }
}

/** Tools leave read-only folders, and trees deeper than a path can name. Node's `rm` fails on both. */
export async function removeFolder(folder: string): Promise<void> {
  if (await exists(folder)) await run(localHost(), ['/bin/sh', '-c', 'chmod -R u+rwX "$0"; rm -rf "$0"', folder])
}
