import type * as OpenTelemetry from '@opentelemetry/api'
import { loadPeer } from './peer.js'

/** Where every copy of the API keeps what a program has registered. */
const REGISTRY = Symbol.for('opentelemetry.js.api.1')

/** The OpenTelemetry API, if the program has registered a tracer. If it has not, nothing is loaded. */
export function openTelemetry(): Promise<typeof OpenTelemetry> | undefined {
  const registered = (globalThis as { [REGISTRY]?: { trace?: unknown } })[REGISTRY]
  return registered?.trace ? loadPeer('@opentelemetry/api', 'Tracing', () => import('@opentelemetry/api')) : undefined
}
