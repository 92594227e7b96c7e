// A session whose client is this package's own `query()`, with `spawnClaudeCodeProcess`. That client sends its options
// whole, and none of the program's defaults apply.
import type { Options, Query, SDKMessage, SessionStore } from '../../api/index.js'
import { type GivenFlag, withFlags } from '../../config/flags/flags.js'
import type { Fields } from '../../util/control-frames.js'
import { type ControlPeer, encodeError } from '../../util/control-peer.js'
import { send } from '../output.js'
import { buildHooks, createCanUseTool, createOnElicitation } from './options.js'

type LibraryInitialize = {
  options: Options
  hooks?: Parameters<typeof buildHooks>[0]
  canUseTool?: boolean
  sessionStoreMethods?: string[]
}

/** Flags that the caller has added to the command come after the options, as `extraArgs` do. */
export function loadLibraryOptions(fields: Fields, flags: GivenFlag[], client: ControlPeer): Promise<Options> {
  const { options, hooks = {}, canUseTool, sessionStoreMethods } = fields as LibraryInitialize
  const callbacks: Options = {
    hooks: buildHooks(hooks, client),
    canUseTool: canUseTool ? createCanUseTool(client) : undefined,
    onElicitation: createOnElicitation(client),
    sessionStore: sessionStoreMethods && createStore(sessionStoreMethods, client),
    stderr: (text) => send({ type: 'stderr', text: text.trimEnd() }),
  }
  return withFlags({ ...options, ...callbacks }, flags)
}

/** An exit code cannot carry an error, and may be a wrapper's, so the end is reported in a frame. */
export async function* reportingEnd(query: Query): AsyncGenerator<SDKMessage> {
  try {
    yield* query
    send({ type: 'query_end' })
  } catch (error) {
    send({ type: 'query_end', ...encodeError(error) })
  }
}

function createStore(methods: string[], client: ControlPeer): SessionStore {
  const entries = methods.map((method) => [
    method,
    (...args: unknown[]) => client.ask({ subtype: 'session_store', method, args }),
  ])
  return Object.fromEntries(entries)
}
