import type { Host } from '../../../hosts/index.js'
import { FOLDERS } from '../types.js'
import type { Instance } from './instance.js'
import { HOME } from './mounts.js'

/** A query looks at these as it starts. They are mount points, which no command can change. */
const FIXED_FOLDERS = new Set(Object.values(FOLDERS))

export interface SandboxHost extends Host {
  /** Ends all of its processes, for good. */
  close(): Promise<void>
}

/** A host whose sandbox starts with the first call that needs one, and again if it has ended. */
export function createSandboxHost(start: () => Promise<Instance>): SandboxHost {
  let latest: Promise<Instance | undefined> = Promise.resolve(undefined)
  let isClosed = false

  function running(): Promise<Instance> {
    const next = latest.then(async (instance) => {
      if (isClosed) throw new Error('The sandbox has been closed.')
      if (instance?.isRunning) return instance
      await instance?.stop()
      return start()
    })
    latest = next.catch(() => undefined)
    return next
  }
  const inner = async (): Promise<Host> => (await running()).host

  return {
    describe: async () => ({ local: false, platform: 'linux', home: HOME, tmp: '/tmp' }),
    realPath: async (path) => (FIXED_FOLDERS.has(path) ? path : (await inner()).realPath(path)),
    stat: async (path) =>
      FIXED_FOLDERS.has(path) ? { kind: 'folder', size: 0, modifiedMs: 0 } : (await inner()).stat(path),
    readFile: async (path, range) => (await inner()).readFile(path, range),
    writeFile: async (path, bytes, options) => (await inner()).writeFile(path, bytes, options),
    remove: async (path) => (await inner()).remove(path),
    list: async (folder) => (await inner()).list(folder),
    async spawn(command, signal) {
      const instance = await running()
      return instance.withNotice(await instance.host.spawn(command, signal))
    },
    async close() {
      isClosed = true
      await (await latest)?.stop()
    },
  }
}
