import type { Host } from '../api/host.js'
import { KeyedLock } from './keyed-lock.js'

/** Process-wide, because several queries may change the same file. */
const locksByHost = new WeakMap<Host, KeyedLock>()

/** Runs `change` once all earlier changes to the file have ended. A slow host does not hold up the others. */
export function withPathLock<Value>(realPath: string, change: () => Promise<Value>, host: Host): Promise<Value> {
  const lock = locksByHost.get(host) ?? new KeyedLock()
  locksByHost.set(host, lock)
  return lock.run(realPath, change)
}
