import type { Host } from '../api/host.js'

/** Process-wide: the last change queued for each file that is being changed, by host. */
const queuesByHost = new WeakMap<Host, Map<string, Promise<unknown>>>()

/** Runs `change` once all earlier changes to the file have ended. A slow host does not hold up the others. */
export async function withPathLock<Value>(realPath: string, change: () => Promise<Value>, host: Host): Promise<Value> {
  const queues = queuesByHost.get(host) ?? new Map<string, Promise<unknown>>()
  const turn = (queues.get(realPath) ?? Promise.resolve()).then(change, change)
  queuesByHost.set(host, queues.set(realPath, turn))
  try {
    return await turn
  } finally {
    if (queues.get(realPath) === turn) queues.delete(realPath)
  }
}
