// Judges a session of the chaos run: its history, against what its client and its model were told and what was paid.
import { isDeepStrictEqual } from 'node:util'
import { ordersIn, paymentOf, settled } from './model.mjs'

export const FAULT_KINDS = {
  lost: 'events lost',
  repeated: 'events repeated',
  twice: 'calls run twice',
  untrue: 'false successes',
  broken: 'other faults',
}

const textOf = ({ content }) => content.map(({ text }) => text).join('')
const isPreview = ({ type }) => type.startsWith('event_')
const findRepeats = (values) => values.filter((value, index) => values.indexOf(value) !== index)

/**
 * `session` is `{ customer, history, lastRequest, payments, receipts }`, with the lines that its commands wrote to the
 * ledger, and the contents of its outputs. Gives a `{ kind, text }` for each fault.
 */
export function audit(session) {
  const { sessionId, error } = session.customer
  const faults = [checkEvents, checkStreams, checkTurns, checkCalls, checkModel].flatMap((check) => [...check(session)])
  if (error) faults.unshift(['broken', `its client gave up: ${error.message}`])
  return faults.map(([kind, text]) => ({ kind, text: `${sessionId}: ${text}` }))
}

function* checkEvents({ customer, history }) {
  const ofType = (wanted) => history.filter(({ type }) => type === wanted)
  for (const sent of customer.acknowledged) {
    const stored = history.find(({ id }) => id === sent.id)
    const isKept = stored?.processed_at && isDeepStrictEqual(stored, { ...sent, processed_at: stored.processed_at })
    if (!isKept) yield ['lost', `the acknowledged ${sent.type} ${sent.id} is not in the history`]
  }
  const ends = ofType('span.model_request_end').map(({ model_request_start_id: id }) => id)
  const unique = [history.map(({ id }) => id), ofType('user.message').map(textOf), ends]
  for (const value of unique.flatMap(findRepeats)) yield ['repeated', `${value} is in the history twice`]
  for (const { id } of ofType('span.model_request_start')) {
    if (!ends.includes(id)) yield ['lost', `the request ${id} has no end`]
  }
}

/** A stream is a stretch of the history, and a preview is the start of its message. */
function* checkStreams({ customer, history }) {
  for (const seen of customer.streams) {
    const events = seen.filter((event) => !isPreview(event))
    for (const id of findRepeats(events.map(({ id }) => id))) yield ['repeated', `${id} was streamed twice`]
    const start = history.findIndex(({ id }) => id === events[0]?.id)
    const odd = events.find((event, index) => !isDeepStrictEqual(event, history[start + index]))
    if (odd) yield ['lost', `the streamed ${odd.type} ${odd.id} is not at that place in the history`]

    for (const message of history.filter(({ type }) => type === 'agent.message')) {
      const pieces = seen.filter(({ event_id }) => event_id === message.id).map(({ delta }) => delta.content.text)
      if (!textOf(message).startsWith(pieces.join(''))) yield ['broken', `the preview of ${message.id} is another text`]
    }
  }
}

/** Unless it was interrupted, a turn ends with the words that settle every order so far. */
function* checkTurns({ history }) {
  const orders = []
  let [lastWords, isInterrupted] = [undefined, false]
  for (const event of history) {
    if (event.type === 'session.error' && event.error.retry_status.type !== 'retrying') {
      yield ['broken', `a turn failed: ${event.error.message}`]
    }
    if (event.type === 'user.message') orders.push(...ordersIn(textOf(event)))
    if (event.type === 'user.message' || event.type === 'span.model_request_start') isInterrupted = false
    if (event.type === 'user.interrupt') isInterrupted = true
    if (event.type === 'agent.message') lastWords = textOf(event)
    if (event.type !== 'session.status_idle' || event.stop_reason.type !== 'end_turn' || isInterrupted) continue
    if (lastWords !== settled(orders)) yield ['untrue', `${event.id} ends a turn after "${lastWords}", of ${orders}`]
  }
  if (isInterrupted || history.at(-1)?.stop_reason?.type !== 'end_turn') {
    yield ['broken', `its history ends with ${history.at(-1)?.type}`]
  }
}

function* checkCalls({ history, payments, receipts }) {
  for (const id of findRepeats(payments)) yield ['twice', `${id} was paid again`]
  const uses = history.filter(({ type }) => type === 'agent.tool_use')
  const called = uses.map(({ input }) => paymentOf(input))
  for (const id of findRepeats(called)) yield ['repeated', `${id} has two calls in the history`]
  for (const id of payments.filter((id) => !called.includes(id))) yield ['lost', `${id} was paid without a call`]
  for (const { type, tool_use_id: callId } of history) {
    if (type === 'agent.tool_result' && !uses.some(({ id }) => id === callId))
      yield ['lost', `${callId} has only a result`]
  }
  // A crash of the database can stop the outputs from being kept. The client is then told.
  const areOutputsKept = !history.some(({ error }) => error?.message.startsWith('Not every output was kept'))
  if (areOutputsKept && receipts.length > 1) yield ['repeated', 'an output is listed twice']

  for (const { id, input, evaluated_permission } of uses) {
    const about = (wanted) => history.filter(({ type, tool_use_id }) => type === wanted && tool_use_id === id)
    const [results, answers] = [about('agent.tool_result'), about('user.tool_confirmation')]
    const payment = paymentOf(input)
    const isPaid = payments.includes(payment)
    if (results.length === 0) yield ['lost', `${payment} has no result`]
    if (results.length > 1 || answers.length > 1) yield ['repeated', `${payment} has two results or confirmations`]
    if (isPaid && evaluated_permission === 'ask' && answers[0]?.result !== 'allow') {
      yield ['broken', `${payment} was paid without leave`]
    }
    if (results[0]?.is_error !== false) continue
    if (!isPaid) yield ['untrue', `${payment} has succeeded, and was not paid`]
    if (areOutputsKept && !receipts[0]?.includes(payment)) yield ['lost', `${payment} is missing from the output`]
  }
}

/** In the end the model has been told what the history says. */
function* checkModel({ history, lastRequest }) {
  const quotes = history.filter(({ type }) => type === 'user.custom_tool_result')
  for (const id of findRepeats(quotes.map(({ custom_tool_use_id: id }) => id)))
    yield ['repeated', `${id} has two results`]
  const told = lastRequest?.toolResults.map(({ text }) => text) ?? []
  for (const quote of quotes) {
    if (!told.some((text) => text.startsWith(textOf(quote)))) yield ['lost', `the model never got ${quote.id}`]
  }
  const made = history.filter(({ type }) => type === 'agent.tool_use' || type === 'agent.custom_tool_use')
  if (made.length !== told.length)
    yield ['broken', `${made.length} calls are on record, and the model knows ${told.length}`]
}
