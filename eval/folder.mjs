import { mkdir, mkdtemp, realpath, rm, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'

/** Calls `work` with a new folder that holds `files`, and removes it afterwards. */
export async function withFolder(files, work) {
  const folder = await realpath(await mkdtemp(join(tmpdir(), 'eval-')))
  try {
    await writeFiles(folder, files)
    return await work(folder)
  } finally {
    await rm(folder, { recursive: true, force: true, maxRetries: 3 })
  }
}

export async function writeFiles(folder, files = {}) {
  for (const [name, content] of Object.entries(files)) {
    await mkdir(dirname(join(folder, name)), { recursive: true })
    await writeFile(join(folder, name), content)
  }
}
