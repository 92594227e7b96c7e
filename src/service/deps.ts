import type { Client } from '../worker/index.js'
import type { Log } from './log.js'
import type { Sandboxes } from './sandbox/index.js'
import type { Store } from './store/index.js'

/** What both the routes and the worker's agent use. */
export interface ServiceDeps {
  store: Store
  queue: Client
  sandboxes: Sandboxes
  /** The environment of every query, which names the model's provider. */
  env: Record<string, string | undefined>
  allowsPrivateNetwork: boolean
  log: Log
}
