// Where a session's time and tokens went: its turns, and in each the requests to the model and the calls.
import { summarizeCall } from '../../presentation/tool-call.js'
import type { WireEvent } from '../../service/wire.js'
import { head } from '../../util/text.js'
import { type EventOf, getCallId, isCall, isResult, toToolCall, WORKSPACE } from './calls.js'
import { joinText } from './rows.js'

export interface Step {
  id: string
  kind: 'turn' | 'model' | 'tool'
  label: string
  /** In ms, on a clock that stands still while the session is idle, so that a wait for an answer dwarfs nothing. */
  start: number
  end: number
  isOpen?: boolean
  isError?: boolean
  tokens?: { input: number; output: number }
  /** Absent for a turn itself. */
  turn?: Step
}

export function toSteps(events: WireEvent[]): Step[] {
  const steps: Step[] = []
  const open = new Map<string, Step>()
  let turn: Step | undefined

  function add(id: string, kind: Step['kind'], label: string, now: number): Step {
    // The loaded events may begin in the middle of a turn.
    if (kind !== 'turn') turn ??= add(`${id}-turn`, 'turn', 'Continued from earlier', now)
    const step: Step = { id, kind, label, start: now, end: now }
    if (kind !== 'turn') open.set(id, Object.assign(step, { turn, isOpen: true }))
    steps.push(step)
    return step
  }

  function close(id: string, outcome?: Partial<Step>): void {
    Object.assign(open.get(id) ?? {}, outcome, { isOpen: false })
    open.delete(id)
  }

  for (const [event, now] of withActiveTime(events)) {
    for (const step of open.values()) step.end = now
    if (turn) turn.end = now

    if (event.type === 'user.message') turn = add(event.id, 'turn', head(joinText(event.content), 200), now)
    else if (event.type === 'span.model_request_start') add(event.id, 'model', 'Model', now)
    else if (event.type === 'span.model_request_end') {
      const tokens = toTokens(event)
      close(event.model_request_start_id, { tokens, isError: event.is_error === true })
      const { input = 0, output = 0 } = turn?.tokens ?? {}
      if (turn) turn.tokens = { input: input + tokens.input, output: output + tokens.output }
    } else if (isCall(event)) {
      const { title, subject } = summarizeCall(toToolCall(event), WORKSPACE)
      add(event.id, 'tool', `${title} ${subject}`, now)
    } else if (isResult(event)) close(getCallId(event), { isError: event.is_error === true })
    else if (event.type === 'session.status_idle' && event.stop_reason.type !== 'requires_action') {
      for (const id of open.keys()) close(id)
    }
  }
  return steps
}

/** Those of the requests since the session last stopped. */
export function countRunningTokens(events: WireEvent[]): number {
  return events
    .slice(events.findLastIndex(({ type }) => type === 'session.usage') + 1)
    .filter((event) => event.type === 'span.model_request_end')
    .map(toTokens)
    .reduce((sum, { input, output }) => sum + input + output, 0)
}

function* withActiveTime(events: WireEvent[]): Generator<[WireEvent, number]> {
  let [activeMs, isActive] = [0, true]
  let last: number | undefined
  for (const event of events) {
    const time = Date.parse(event.processed_at ?? '')
    if (isActive) activeMs += Math.max(0, time - (last ?? time))
    last = time
    if (event.type === 'session.status_idle') isActive = false
    if (event.type === 'session.status_running') isActive = true
    yield [event, activeMs]
  }
}

function toTokens({ model_usage: usage }: EventOf<'span.model_request_end'>): NonNullable<Step['tokens']> {
  const input = usage.input_tokens + usage.cache_read_input_tokens + usage.cache_creation_input_tokens
  return { input, output: usage.output_tokens }
}
