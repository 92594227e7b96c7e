// Carries a trace across the queue. Without a registered tracer nothing is loaded and nothing is stored.
import { openTelemetry } from '../util/open-telemetry.js'
import { VERSION } from '../util/version.js'
import type { QueuedPrompt } from './formats.js'
import type { Ticket } from './types.js'

export async function activeTrace(): Promise<QueuedPrompt['trace']> {
  const api = await openTelemetry()
  if (!api) return undefined
  const carrier = {}
  api.propagation.inject(api.context.active(), carrier)
  return carrier
}

/** Runs `work` in a span whose parent is the one that was active when the prompt was submitted. */
export async function traced<Value>(
  about: Ticket & { queue: string; attempt: number; trace: QueuedPrompt['trace'] },
  work: () => Promise<Value>,
): Promise<Value> {
  const api = await openTelemetry()
  if (!api) return work()
  const attributes = {
    'messaging.system': 'bullmq',
    'messaging.operation.type': 'process',
    'messaging.destination.name': about.queue,
    'messaging.message.id': about.promptId,
    'gen_ai.conversation.id': about.sessionId,
    'agent_kernel.attempt': about.attempt,
  }
  const parent = api.propagation.extract(api.ROOT_CONTEXT, about.trace ?? {})
  return api.trace
    .getTracer('agent-kernel', VERSION)
    .startActiveSpan(`process ${about.queue}`, { kind: api.SpanKind.CONSUMER, attributes }, parent, (span) =>
      work().finally(() => span.end()),
    )
}
