import { createReadStream } from 'node:fs'
import { cp, lstat, mkdir, readdir, rm } from 'node:fs/promises'
import { join } from 'node:path'
import { type Sandboxes, type SandboxOptions, UPLOADS_FOLDER } from './types.js'

export * from './types.js'

export async function createSandboxes({ dataFolder, isolates }: SandboxOptions): Promise<Sandboxes> {
  const folderOf = (sessionId: string): string => join(dataFolder, 'sessions', sessionId)
  return {
    unavailable: isolates ? 'There is no sandbox. Start the server with --no-sandbox.' : undefined,
    findUnsupported: () => undefined,
    async open({ sessionId, uploads }) {
      const root = folderOf(sessionId)
      const folders = {
        workspace: join(root, 'workspace'),
        uploads: join(root, 'uploads'),
        outputs: join(root, 'outputs'),
      }
      for (const folder of Object.values(folders)) await mkdir(folder, { recursive: true })
      for (const { source, mountPath } of uploads)
        await cp(source, folders.uploads + mountPath.slice(UPLOADS_FOLDER.length))
      return {
        options: { cwd: folders.workspace, additionalDirectories: [root] },
        folders,
        async *outputs() {
          for (const name of await readdir(folders.outputs, { recursive: true })) {
            const path = join(folders.outputs, name)
            const stats = await lstat(path)
            if (stats.isFile())
              yield { name, size: stats.size, modifiedMs: stats.mtimeMs, read: () => createReadStream(path) }
          }
        },
        async close() {},
      }
    },
    remove: (sessionId) => rm(folderOf(sessionId), { recursive: true, force: true }),
  }
}
