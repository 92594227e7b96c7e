// The latest events of one session, kept whole and in order over any number of lost connections.
import { createParser } from 'eventsource-parser'
import type { StreamEvent, UserMessage, WireEvent } from '../../service/wire.js'
import { get, isTransient, open, type Page, post } from '../lib/api.js'

const PAGE_SIZE = 500
/** The server pings every 15 seconds, so a stream that is silent for this long is dead. */
const SILENCE_MS = 40_000
const RETRY_MS = { first: 250, most: 4000 }

export interface FeedState {
  connection: 'opening' | 'live' | 'lost' | 'ended'
  /** Absent until the first page has come. */
  events?: WireEvent[]
  /** The cursor of the page before `events`, if there is one. */
  earlier?: string
  /** Messages that wait for the agent to take them. */
  queued: UserMessage[]
  /** The reply that is being written, with the id that it will have. */
  preview?: { id: string; text: string }
}

export class Feed {
  state: FeedState = { connection: 'opening', queued: [] }
  readonly #path: string
  readonly #onChange: () => void
  readonly #ids = new Set<string>()

  constructor(sessionId: string, onChange: () => void) {
    this.#path = `sessions/${sessionId}/events`
    this.#onChange = onChange
  }

  /** Until the signal aborts or the session is gone. */
  async follow(signal: AbortSignal): Promise<void> {
    let waitMs = RETRY_MS.first
    while (!signal.aborted) {
      const error = await this.#connect(signal).catch((thrown: unknown) => thrown)
      if (signal.aborted) return
      if (!isTransient(error)) return this.#update({ connection: 'ended' })
      waitMs = this.state.connection === 'live' ? RETRY_MS.first : Math.min(waitMs * 2, RETRY_MS.most)
      this.#update({ connection: 'lost', preview: undefined })
      await new Promise((resolve) => setTimeout(resolve, waitMs))
    }
  }

  async loadEarlier(): Promise<void> {
    const { earlier } = this.state
    if (!earlier) return
    const { data, next_page } = await this.#list(earlier)
    if (earlier !== this.state.earlier) return
    const older = this.#takeNew(data.filter(({ processed_at }) => processed_at).reverse())
    this.#update({ events: [...older, ...(this.state.events ?? [])], earlier: next_page ?? undefined })
  }

  async send(event: object): Promise<void> {
    const { data } = await post<{ data: WireEvent[] }>(this.#path, { events: [event] })
    const known = new Set(this.state.queued.map(({ id }) => id))
    const added = data.filter(isQueued).filter(({ id }) => !known.has(id) && !this.#ids.has(id))
    this.#update({ queued: [...this.state.queued, ...added] })
  }

  /** A stream starts at the present. Opened before the history is read, it leaves no gap after that. */
  async #connect(signal: AbortSignal): Promise<void> {
    const attempt = new AbortController()
    const either = AbortSignal.any([signal, attempt.signal])
    const giveUpLater = () => setTimeout(() => attempt.abort(), SILENCE_MS)
    let watchdog = giveUpLater()
    try {
      const response = await open(`${this.#path}/stream`, { event_deltas: 'agent.message' }, either)
      this.#catchUp(await this.#list(undefined, either))
      const parser = createParser({
        onEvent: ({ event, data }) => event !== 'ping' && event !== 'error' && this.#receive(JSON.parse(data)),
      })
      const reader = (response.body as NonNullable<Response['body']>).pipeThrough(new TextDecoderStream()).getReader()
      for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
        clearTimeout(watchdog)
        watchdog = giveUpLater()
        parser.feed(chunk.value)
      }
    } finally {
      clearTimeout(watchdog)
      attempt.abort()
    }
  }

  #list(page?: string, signal?: AbortSignal): Promise<Page<WireEvent>> {
    return get(this.#path, { order: 'desc', limit: PAGE_SIZE, page }, signal)
  }

  /** If the newest page does not reach back to a known event, it takes the place of all that was known. */
  #catchUp({ data, next_page }: Page<WireEvent>): void {
    const newest = data.toReversed()
    const history = newest.filter(({ processed_at }) => processed_at)
    const joint = history.findLastIndex(({ id }) => this.#ids.has(id))
    if (joint === -1) {
      this.#ids.clear()
      this.state = { ...this.state, events: [], earlier: next_page ?? undefined }
    }
    const events = [...(this.state.events ?? []), ...this.#takeNew(history.slice(joint + 1))]
    const queued = newest.filter(isQueued).filter(({ id }) => !this.#ids.has(id))
    this.#update({ connection: 'live', events, queued, preview: undefined })
  }

  #receive(event: StreamEvent): void {
    const { events = [], queued, preview } = this.state
    if (event.type === 'event_start') {
      if (!this.#ids.has(event.event.id)) this.#update({ preview: { id: event.event.id, text: '' } })
    } else if (event.type === 'event_delta') {
      if (event.event_id === preview?.id) {
        this.#update({ preview: { ...preview, text: preview.text + event.delta.content.text } })
      }
    } else if (!this.#ids.has(event.id)) {
      // An interrupted reply never becomes a message.
      const endsPreview = event.id === preview?.id || /^span\.model_request|^session\.status/.test(event.type)
      this.#update({
        events: [...events, ...this.#takeNew([event as WireEvent])],
        queued: queued.filter(({ id }) => id !== event.id),
        preview: endsPreview ? undefined : preview,
      })
    }
  }

  #takeNew(events: WireEvent[]): WireEvent[] {
    return events.filter(({ id }) => !this.#ids.has(id) && this.#ids.add(id))
  }

  #update(changes: Partial<FeedState>): void {
    this.state = { ...this.state, ...changes }
    this.#onChange()
  }
}

function isQueued(event: WireEvent): event is UserMessage {
  return event.type === 'user.message' && !event.processed_at
}
