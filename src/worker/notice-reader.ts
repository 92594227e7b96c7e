// One reader's notices, kept until it asks for them.
import { unlessAborted } from '../util/abort.js'
import { Wakeup } from '../util/wakeup.js'
import type { Notice, Notices } from './notices.js'

/** A notice can be lost, as when its writer dies first. So a reader that hears nothing looks this often. */
const LOOK_EVERY_MS = 5000
/** A reader that is further behind loses deltas, and still gets every stored event. */
const MAX_UNREAD = 256

export class NoticeReader {
  readonly #unread: Notice[] = []
  readonly #arrived = new Wakeup()
  readonly #stopListening: () => void
  readonly #timer: NodeJS.Timeout

  /** `mayHaveMissed` spares a reader its look, where there is a cheaper way to tell that nothing is new. */
  constructor(notices: Notices, sessionId: string, mayHaveMissed = async (): Promise<boolean> => true) {
    this.#timer = setInterval(async () => {
      if (await mayHaveMissed().catch(() => true)) this.#add({ type: 'gap' })
    }, LOOK_EVERY_MS)
    this.#stopListening = notices.listen(sessionId, (notice) => this.#add(notice))
  }

  async next(signal: AbortSignal): Promise<Notice> {
    signal.throwIfAborted()
    while (this.#unread.length === 0) await unlessAborted(this.#arrived.wait(), signal)
    return this.#unread.shift() as Notice
  }

  close(): void {
    clearInterval(this.#timer)
    this.#stopListening()
  }

  #add(notice: Notice): void {
    if (notice.type === 'record') return
    if (notice.type === 'log') this.#timer.refresh()
    const isRepeat = notice.type !== 'delta' && this.#unread.at(-1)?.type === notice.type
    if (this.#unread.length >= MAX_UNREAD) this.#unread.splice(0, MAX_UNREAD, { type: 'gap' })
    else if (!isRepeat) this.#unread.push(notice)
    this.#arrived.notify()
  }
}
