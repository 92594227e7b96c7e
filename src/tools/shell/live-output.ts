import { StringDecoder } from 'node:string_decoder'
import { tail } from '../../util/text.js'

const REPORT_EVERY_MS = 100
const MAX_CHARS = 2000

/** Reports the end of what a command has printed so far. However much that is, the reports stay small and few. */
export class LiveOutput {
  readonly #report: (end: string) => void
  readonly #decoder = new StringDecoder()
  #end = ''
  #timer: NodeJS.Timeout | undefined

  constructor(report: (end: string) => void) {
    this.#report = report
  }

  add(chunk: Buffer): void {
    this.#end = tail(this.#end + this.#decoder.write(chunk), MAX_CHARS)
    this.#timer ??= setTimeout(() => {
      this.#timer = undefined
      this.#report(this.#end)
    }, REPORT_EVERY_MS)
  }

  /** What is not yet reported comes with the command's result. */
  stop(): void {
    clearTimeout(this.#timer)
  }
}
