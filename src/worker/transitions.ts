// Every way in which a session's record changes. These functions do no I/O, and may be repeated after a race.
import type { SDKResultMessage } from '../api/index.js'
import type { DeferredCall } from '../ports/supervisor.js'
import { QueueError } from './errors.js'
import {
  type LogItem,
  listParkedCalls,
  NO_TOTALS,
  type QueuedPrompt,
  SESSION_LOG,
  type SessionRecord,
  type Stop,
  type StoredAnswer,
  sessionStatus,
  stamp,
} from './formats.js'
import type { SessionTotals } from './types.js'

const MAX_UNFINISHED = 1000
const MAX_INTERRUPTS = 100

/** A session's next record, and what goes into its logs with it. */
export interface RecordChange {
  record: SessionRecord
  logs?: { promptId: string; item: LogItem }[]
}

/** How a run ended. With no `stop`, the prompt is left for another run to go on with. */
export interface RunEnd {
  stop?: Stop
  /** The run's last result, even if that only hands over. */
  result?: SDKResultMessage
  /** The calls that wait, if that is why it stopped. */
  calls?: DeferredCall[]
  /** The ids of the prompts that have entered the conversation, and of the calls that have their results. */
  finished?: ReadonlySet<string>
}

export function setOwner(record: SessionRecord, owner: string | undefined): SessionRecord {
  if (owner === undefined || owner === record.owner) return record
  if (record.owner === undefined) return { ...record, owner }
  throw new QueueError('conflict', 'The session has another owner.')
}

export function accept(record: SessionRecord, promptId: string, item: QueuedPrompt): RecordChange {
  requireOpen(record)
  if (record.prompts.length >= MAX_UNFINISHED) {
    const advice = 'Wait for some to end, or cancel them.'
    throw new QueueError('queue_full', `The session has ${MAX_UNFINISHED} unfinished prompts. ${advice}`)
  }
  return { record: { ...record, prompts: [...record.prompts, promptId] }, logs: [{ promptId, item }] }
}

export function claim(record: SessionRecord, writer: string): RecordChange | undefined {
  if (sessionStatus(record) !== 'ready' || record.writer === writer) return undefined
  const losses = record.writer ? (record.losses ?? 0) + 1 : 0
  return { record: { ...record, writer, losses, hasRun: true } }
}

/** Gives the running turn those of `promptIds` that have not been cancelled meanwhile. */
export function join(record: SessionRecord, writer: string, promptIds: string[]): RecordChange | undefined {
  if (record.writer !== writer || record.isCancelled) return undefined
  const added = promptIds.filter((id) => record.prompts.includes(id))
  return { record: { ...record, joined: [...new Set([...(record.joined ?? []), ...added])] } }
}

export function release(held: SessionRecord, writer: string, agent: string, end: RunEnd): RecordChange | undefined {
  if (held.writer !== writer) return undefined
  const { stop, result, calls = [], finished = new Set() } = end
  const promptId = held.prompts[0] as string
  const totals = addTotals(held.totals, result)
  const answers = held.answers?.filter(({ toolUseId }) => !finished.has(toolUseId))
  const record = { ...held, totals, answers, writer: undefined, losses: undefined }
  if (!stop) return { record }
  if (stop.state !== 'waiting') return endTurn(record, { ...stop, totals }, finished)

  const unanswered = calls.filter((call) => !isAnswered(record, call.id, call.needs))
  // A prompt that was cancelled as it parked runs once more, to give its calls their results.
  if (held.isCancelled || unanswered.length === 0) return { record }
  const item = stamp({ ...stop, totals, waiting: unanswered.map(({ id }) => id) })
  return { record: park(record, { agent, since: Date.now() }, unanswered), logs: [{ promptId, item }] }
}

/** The caller has made sure that the call may be answered. */
export function answer(held: SessionRecord, given: StoredAnswer, data: unknown): RecordChange {
  const { parked, totals = NO_TOTALS } = held
  const answered = { ...held, answers: [...(held.answers ?? []), given] }
  const rest = listParkedCalls(held).filter((call) => !isAnswered(answered, call.id, call.needs))
  const waiting = rest.map(({ id }) => id)
  const item = stamp({ type: 'answer', toolUseId: given.toolUseId, answer: given.result, data, waiting, totals })
  const logs = [{ promptId: SESSION_LOG, item }]
  if (parked && rest.length > 0) return { record: park(answered, parked, rest), logs }
  const resumed = unpark(answered)
  return { record: resumed.record, logs: [...logs, ...resumed.logs] }
}

/** An approval does not settle a call that needs its result. Any other answer settles either need. */
export function isAnswered({ answers = [] }: SessionRecord, callId: string, need: DeferredCall['needs']): boolean {
  return answers.some(
    ({ toolUseId, result }) => toolUseId === callId && (need === 'approval' || result.behavior !== 'allow'),
  )
}

/** A prompt that has run is ended by a worker, since only a worker may write to the transcript. */
export function cancel(record: SessionRecord, promptId: string): RecordChange | undefined {
  const place = record.prompts.indexOf(promptId)
  if (place < 0) return undefined
  if ((place === 0 && record.hasRun) || record.joined?.includes(promptId)) {
    return unpark({ ...record, isCancelled: true })
  }
  const prompts = record.prompts.toSpliced(place, 1)
  return { record: { ...record, prompts }, logs: [{ promptId, item: { type: 'stop', state: 'cancelled' } }] }
}

export function interrupt(record: SessionRecord, data: unknown): RecordChange {
  requireOpen(record)
  if (record.prompts.length === 0) {
    return { record, logs: [{ promptId: SESSION_LOG, item: stamp({ type: 'interrupt', data }) }] }
  }
  const interrupts = [...(record.interrupts ?? []), { data }]
  if (interrupts.length > MAX_INTERRUPTS) {
    throw new QueueError('queue_full', `The turn has been interrupted ${MAX_INTERRUPTS} times. Wait for it to end.`)
  }
  // `hasRun` keeps a later cancel from dropping the prompt, and leaving the interrupt to the next one.
  return unpark({ ...record, isCancelled: true, hasRun: true, interrupts })
}

export function addNote(record: SessionRecord, data: unknown): RecordChange {
  return { record, logs: [{ promptId: SESSION_LOG, item: stamp({ type: 'note', data }) }] }
}

export function close(record: SessionRecord): RecordChange {
  if (sessionStatus(record) === 'ready') {
    throw new QueueError('conflict', 'The session is running. Interrupt it, and wait until it has stopped.')
  }
  const logs = record.prompts.map((promptId) => ({ promptId, item: { type: 'stop', state: 'cancelled' } as const }))
  return { record: { ...withoutTurn(record), prompts: [], isClosed: true }, logs }
}

/** Ends the first prompt, and those that entered its turn. The history has one stop for them all. */
function endTurn(record: SessionRecord, stop: Stop, finished: ReadonlySet<string>): RecordChange {
  const [first, ...later] = record.prompts as [string, ...string[]]
  const interrupts = (record.interrupts ?? []).map(({ data }) => stamp({ type: 'interrupt', data }))
  const hasFailed = stop.state === 'failed' || undefined
  return {
    record: { ...withoutTurn(record), prompts: later.filter((id) => !finished.has(id)), hasFailed },
    logs: [
      ...interrupts.map((item) => ({ promptId: SESSION_LOG, item })),
      ...later.filter((id) => finished.has(id)).map((promptId) => ({ promptId, item: stop })),
      { promptId: first, item: stamp(stop) },
    ],
  }
}

function withoutTurn({ prompts, owner, createdAt, totals }: SessionRecord): SessionRecord {
  return { prompts, owner, createdAt, totals }
}

function park(
  record: SessionRecord,
  { agent, since }: { agent: string; since: number },
  calls: DeferredCall[],
): SessionRecord {
  const { id, name, input } = calls[0] as DeferredCall
  return { ...record, parked: { agent, since, call: { id, name, input }, calls } }
}

function unpark({ parked, ...record }: SessionRecord): Required<RecordChange> {
  return { record, logs: parked ? [{ promptId: record.prompts[0] as string, item: { type: 'resume' } }] : [] }
}

/** A result's cost and usage by model are the whole session's already. */
function addTotals(earlier: SessionTotals = NO_TOTALS, result: SDKResultMessage | undefined): SessionTotals {
  if (!result) return earlier
  const { total_cost_usd: costUsd, modelUsage, duration_ms: ms } = result
  return { costUsd, modelUsage, activeMs: earlier.activeMs + ms }
}

function requireOpen({ isClosed }: SessionRecord): void {
  if (isClosed) throw new QueueError('session_closed', 'The session is closed. Start another.')
}
