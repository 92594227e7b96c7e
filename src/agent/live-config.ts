import type { Config } from '../config/index.js'

/** The configuration as it stands. A reload replaces `current`, so read it when it is needed and do not keep it. */
export interface LiveConfig {
  readonly current: Config
  /** Names the query to the pools that the process shares. */
  readonly owner: string
}
