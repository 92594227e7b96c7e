import { setMaxListeners } from 'node:events'

/** Resolves after `ms`, or rejects with the signal's reason. */
export function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  let timer: NodeJS.Timeout
  const passed = new Promise<void>((resolve) => {
    timer = setTimeout(resolve, ms)
  })
  return signal ? unlessAborted(passed, signal).finally(() => clearTimeout(timer)) : passed
}

/** Stops waiting for work that may ignore its signal, such as a user's callback. */
export function unlessAborted<Value>(work: Value | Promise<Value>, signal: AbortSignal): Promise<Value> {
  return new Promise((resolve, reject) => {
    const stopListening = onAbort(signal, () => reject(signal.reason))
    Promise.resolve(work).then(resolve, reject).finally(stopListening)
  })
}

/** Calls `listener` when the signal aborts, or now if it has. Returns the way to stop listening. */
export function onAbort(signal: AbortSignal, listener: () => void): () => void {
  if (signal.aborted) listener()
  else signal.addEventListener('abort', listener, { once: true })
  return () => signal.removeEventListener('abort', listener)
}

export interface AbortScope {
  readonly signal: AbortSignal
  abort(reason?: unknown): void
  /** Detaches it from its parent, which would otherwise keep it alive. */
  release(): void
}

/** Creates a signal that aborts with its parent or by itself, and takes any number of listeners without a warning. */
export function abortScope(parent?: AbortSignal): AbortScope {
  const controller = new AbortController()
  setMaxListeners(0, controller.signal)
  const abort = (reason?: unknown): void => controller.abort(reason)
  const release = parent ? onAbort(parent, () => abort(parent.reason)) : (): void => {}
  return { signal: controller.signal, abort, release }
}
