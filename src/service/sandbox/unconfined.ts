// `--no-sandbox`: each session has folders of its own, and nothing keeps its tools in them.
import { mkdir } from 'node:fs/promises'
import { join } from 'node:path'
import { placeUploads, removeFolder } from './folders.js'
import { listOutputs } from './outputs.js'
import type { Sandboxes } from './types.js'
import { findNeedOfSandbox } from './unsupported.js'

export function createUnconfinedSandboxes(root: string): Sandboxes {
  return {
    unavailable: undefined,
    findUnsupported: (config) => findNeedOfSandbox(config, '--no-sandbox'),
    async open({ sessionId, uploads }) {
      const folder = join(root, sessionId)
      const folders = {
        workspace: join(folder, 'workspace'),
        uploads: join(folder, 'uploads'),
        outputs: join(folder, 'outputs'),
      }
      for (const path of [folders.workspace, folders.outputs]) await mkdir(path, { recursive: true })
      await placeUploads(folder, uploads)
      return {
        options: { cwd: folders.workspace, additionalDirectories: [folder] },
        folders,
        outputs: () => listOutputs(folders.outputs),
        // The query ends the processes that it started.
        async close() {},
      }
    },
    remove: (sessionId) => removeFolder(join(root, sessionId)),
  }
}
