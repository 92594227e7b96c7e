// One session of the chaos run, driven through the official client. It keeps all that it was told, for the audit.
import { setTimeout as sleep } from 'node:timers/promises'
import { APIConnectionError } from '@anthropic-ai/sdk'

const ORDERS = 2
const POLL_MS = 250
/** A session in which nothing happens for this long counts as stuck. */
const TIMEOUT_MS = 120_000

const isPassing = (error) => error instanceof APIConnectionError || error.status >= 500

/** Repeats a request that does no harm twice, while servers or the database are down. */
export async function persistently(request) {
  for (const deadline = Date.now() + TIMEOUT_MS; ; await sleep(POLL_MS)) {
    try {
      return await request()
    } catch (error) {
      // The second is a body that broke off.
      if (!(isPassing(error) || error instanceof TypeError) || Date.now() > deadline) throw error
    }
  }
}

export class Customer {
  /** The events whose sending the service confirmed, as it gave them back. */
  acknowledged = []
  /** What came on each of the streams. */
  streams = []
  /** Why it gave up, if it did. */
  error
  #connect
  #random
  #orders = 0
  #activeAt = Date.now()

  /** `connect()` gives a client for one of the servers. */
  constructor(connect, number, random) {
    this.#connect = connect
    this.number = number
    this.#random = random
  }

  async visit(params) {
    const left = new AbortController()
    let watching
    try {
      this.sessionId = (await persistently(() => this.#connect().sessions.create(params))).id
      watching = this.#watch(left.signal)
      for (let count = 0; count < ORDERS; count++) await this.#placeOrder()
    } catch (error) {
      this.error = error
    }
    left.abort()
    await watching
  }

  async #placeOrder() {
    const draw = this.#random()
    await this.#order()
    if (draw < 0.4) {
      await sleep(this.#random() * 1200)
      await this.#order(...(draw < 0.2 ? [{ type: 'user.interrupt' }] : []))
    }
    while (!(await this.#answerWaiting())) await sleep(POLL_MS)
  }

  /** A message that was not acknowledged may have been stored, so the next try is another order. */
  async #order(...before) {
    for (; ; await sleep(POLL_MS)) {
      const content = [{ type: 'text', text: `order-${this.number}-${this.#orders++}!` }]
      if (await this.#send(...before, { type: 'user.message', content })) return
      await this.#answerWaiting()
    }
  }

  /** Resolves to whether the session has nothing left to do. */
  async #answerWaiting() {
    if (Date.now() - this.#activeAt > TIMEOUT_MS) throw new Error('nothing happens in it')
    const session = await persistently(() => this.#connect().sessions.retrieve(this.sessionId))
    const awaited = session.awaited_event_ids
    if (awaited.length === 0) return session.status === 'idle'

    const query = { order: 'desc', types: ['agent.tool_use', 'agent.custom_tool_use'] }
    const { data } = await persistently(() => this.#connect().sessions.events.list(this.sessionId, query))
    await Promise.all(data.filter(({ id }) => awaited.includes(id)).map((call) => this.#answer(call)))
    return false
  }

  #answer({ type, id }) {
    const draw = Math.random()
    if (type === 'agent.tool_use') {
      return this.#send({ type: 'user.tool_confirmation', tool_use_id: id, result: draw < 0.8 ? 'allow' : 'deny' })
    }
    const content = [{ type: 'text', text: `It costs ${draw}.` }]
    return this.#send({ type: 'user.custom_tool_result', custom_tool_use_id: id, content })
  }

  async #send(...events) {
    try {
      this.acknowledged.push(...(await this.#connect().sessions.events.send(this.sessionId, { events })).data)
      return true
    } catch (error) {
      // Answers race with each other and with messages, on purpose.
      const isRace = error.status === 400 && /waiting on responses|No call with the id/.test(error.message)
      if (isRace || isPassing(error) || error instanceof TypeError) return false
      throw error
    }
  }

  /** Keeps a stream open, and answers a call as soon as it shows there. */
  async #watch(signal) {
    const query = { event_deltas: ['agent.message'] }
    for (; !signal.aborted; await sleep(POLL_MS)) {
      try {
        const stream = await this.#connect().sessions.events.stream(this.sessionId, query, { signal })
        const seen = []
        this.streams.push(seen)
        for await (const event of stream) {
          seen.push(event)
          this.#activeAt = Date.now()
          if (event.type !== 'agent.custom_tool_use' && event.evaluated_permission !== 'ask') continue
          await this.#answer(event).catch((error) => Object.assign(this, { error }))
        }
      } catch {
        // Its server has gone.
      }
    }
  }
}
