import type { McpOAuthConfig, McpTokenStore } from '../../api/index.js'
import type { McpServerEntry } from '../../ports/project.js'
import { unlessAborted } from '../../util/abort.js'
import { withDeadline } from '../../util/deadline.js'
import { errorMessage, head } from '../../util/text.js'
import { AuthRequired, findCause } from '../client.js'
import type { McpDeps } from '../open-client.js'
import { createFileTokenStore, createMemoryTokenStore } from './token-store.js'

const SIGN_IN_MINUTES = 10
const MAX_ERROR_CHARS = 1000
/** One to get in, and one for more scopes. A server that is never content must not keep the user busy. */
const MAX_SIGN_INS = 2

/** The sign-ins to one server in one query. They happen between requests, so no request's time limit hurries the user. */
export class SignIns {
  readonly tokenStore: McpTokenStore
  readonly #remedy: string
  #running: Promise<void> | undefined

  constructor(name: string, { config }: McpServerEntry, { local, userConfigDir }: McpDeps) {
    const { store, authorize, provider }: McpOAuthConfig =
      (config as { oauth?: McpOAuthConfig } | undefined)?.oauth ?? {}
    // Tokens that a program gets for one of its users must not land among the files that all its queries read.
    const isProgramsJob = store || authorize || provider
    const usesFiles = !isProgramsJob && userConfigDir !== undefined
    this.tokenStore = store ?? (usesFiles ? createFileTokenStore(local, userConfigDir) : createMemoryTokenStore())
    if (usesFiles) this.#remedy = ` The user can run: agent-kernel mcp login ${name}`
    else
      this.#remedy = isProgramsJob
        ? ''
        : ` Give it "oauth", or put 'user' in settingSources for the user's own sign-ins.`
  }

  /** Runs `request` again after each sign-in that it turns out to need. Rejects with `AuthRequired` if none helps. */
  async retry<Value>(request: () => Promise<Value>, signals: (AbortSignal | undefined)[]): Promise<Value> {
    for (let count = 0; ; count++) {
      try {
        return await request()
      } catch (error) {
        const refusal = findCause(error, AuthRequired)
        if (!refusal) throw error
        if (!refusal.signIn || count === MAX_SIGN_INS) throw new AuthRequired(`${refusal.message}.${this.#remedy}`)
        await this.#signIn(refusal.signIn, signals)
      }
    }
  }

  /** Calls that are refused together wait for the same sign-in. */
  #signIn(signIn: (signal: AbortSignal) => Promise<void>, signals: (AbortSignal | undefined)[]): Promise<void> {
    const message = `It took more than ${SIGN_IN_MINUTES} minutes.`
    return withDeadline({ ms: SIGN_IN_MINUTES * 60_000, message, signals }, (signal) => {
      this.#running ??= signIn(signal)
        .catch((error) =>
          Promise.reject(new AuthRequired(`The sign-in failed. ${head(errorMessage(error), MAX_ERROR_CHARS)}`)),
        )
        .finally(() => {
          this.#running = undefined
        })
      return unlessAborted(this.#running, signal)
    })
  }
}
