import { type ClientOptions, ProtocolError, SdkHttpError } from '@modelcontextprotocol/client'
import { AuthRequired, findCause } from './client.js'
import { LimitExceeded } from './message-limits.js'

export type Negotiation = NonNullable<ClientOptions['versionNegotiation']>

const OLDER: Negotiation = { mode: 'legacy' }
const NEWEST: Negotiation = { mode: 'auto' }

/** Some older servers never answer a method that they do not know, so they get only this long. */
const PROBE_MS = { stdio: 2000, http: 5000 }

/**
 * Offers the protocol of 2026-07-28 first. An older server that says no gets the older handshake from the library, but
 * one that crashes or breaks on the offer needs a new connection. SSE and in-process servers are seldom that new.
 */
export async function negotiate<Connected>(
  kind: 'stdio' | 'http' | 'sse' | 'sdk',
  connect: (negotiation: Negotiation) => Promise<Connected>,
  signal: AbortSignal,
): Promise<Connected> {
  if (kind === 'stdio' || kind === 'http') {
    try {
      return await connect({ ...NEWEST, probe: { timeoutMs: PROBE_MS[kind] } })
    } catch (error) {
      if (signal.aborted || findCause(error, AuthRequired) || findCause(error, LimitExceeded)) throw error
    }
  }
  try {
    return await connect(OLDER)
  } catch (error) {
    // A slow server that speaks only the newest protocol.
    if (!findCause(error, ProtocolError) && findCause(error, SdkHttpError)?.status !== 400) throw error
    return connect(NEWEST).catch(() => Promise.reject(error))
  }
}
