// Ends a process whose event loop stays blocked. Only another thread can notice that.
import { Worker } from 'node:worker_threads'

const CHECKS = 10

// It counts its own checks and not the clock, so a process that was suspended as a whole is spared.
// SIGKILL, because the blocked thread would never run the handler of another signal.
const WATCHER = `
  const { beats, checks, everyMs, message } = require('node:worker_threads').workerData
  let missed = 0
  setInterval(() => {
    missed = Atomics.exchange(beats, 0, 0) ? 0 : missed + 1
    if (missed < checks) return
    try {
      require('node:fs').writeSync(2, message)
    } finally {
      process.kill(process.pid, 'SIGKILL')
    }
  }, everyMs)`

export function killWhenBlocked(limitMs: number, reason: string): void {
  const beats = new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT))
  const everyMs = limitMs / CHECKS
  setInterval(() => Atomics.store(beats, 0, 1), everyMs).unref()
  const workerData = { beats, checks: CHECKS, everyMs, message: `${reason}\n` }
  // The program's own flags, such as --import, are not for this thread.
  new Worker(WATCHER, { eval: true, workerData, execArgv: [], env: {} }).unref()
}
