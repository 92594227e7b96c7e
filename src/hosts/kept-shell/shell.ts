import type { HostCommand, HostProcess } from '../../api/host.js'
import type { LocalProcess } from '../children.js'
import { spawnLocally } from '../local.js'
import { KEPT_SHELL_SCRIPT } from './script.js'
import { Subshell } from './subshell.js'

/** A shell that is told nothing for this long leaves. */
const IDLE_MS = 30_000
/** Output that is still open this long after a call belongs to something that the call left running. */
const LAST_OUTPUT_MS = 100
/** How long a shell may take to answer or to leave. One that was stopped by a signal never does. */
const ANSWER_MS = 10_000
const MAX_REPORT_CHARS = 32_768
const NO_BYTES = Buffer.alloc(0)

export type ShellOptions = Omit<HostCommand, 'argv'> & { setup: string }

/** A bash that forks a subshell for one call after another. `script.ts` has its side of the exchange. */
export class KeptShell {
  readonly process: LocalProcess
  /** Called when a call has left nothing behind, so that the shell can take another. */
  onIdle: (() => void) | undefined
  readonly #event: RegExp
  readonly #endMark: Buffer
  #state: 'busy' | 'idle' | 'closed' = 'busy'
  #timer: NodeJS.Timeout | undefined
  /** The subshell that waits for a request. */
  #readyPid: number | undefined
  #request: { send(pid: number): void; settle(call: Subshell | undefined): void } | undefined
  #call: Subshell | undefined
  #report = ''
  /** The end of the last chunk of output, if it could be the start of the mark. */
  #held: Buffer = NO_BYTES

  static async start({ setup, ...command }: ShellOptions, signal: AbortSignal): Promise<KeptShell> {
    const word = crypto.randomUUID()
    const argv = ['bash', '--norc', '-c', KEPT_SHELL_SCRIPT, 'bash', word, String(Buffer.byteLength(setup))]
    const process = await spawnLocally({ ...command, argv, stdin: true, outlivesSignal: true }, signal)
    if (setup) process.stdin?.write(setup)
    return new KeptShell(process, word)
  }

  private constructor(process: LocalProcess, word: string) {
    this.process = process
    this.#event = new RegExp(`\x01${word} (\\w+) (\\d+)\n`)
    this.#endMark = Buffer.from(`\x01${word}\n`)
    process.stdout.on('data', (chunk: Buffer) => this.#relay(chunk))
    process.stdout.on('error', () => {}).on('close', () => this.#call?.endOutput())
    process.stderr.on('error', () => {})
    process.stderr.setEncoding('utf8').on('data', (text: string) => this.#readEvents(text))
    // The last events may be read a moment after the exit is seen.
    void process.exited.then(({ signal }) => setImmediate(() => this.#onExit(signal)))
  }

  /** Takes an idle shell back into use. False if it has been closed. */
  claim(owner: unknown): boolean {
    if (this.#state !== 'idle' || !this.process.slot.setBusy(owner)) return false
    this.#state = 'busy'
    this.process.keepAlive(true)
    return true
  }

  /** Resolves to `undefined` only if it is certain that nothing was run. */
  run(script: string, cwd: string, signal: AbortSignal): Promise<HostProcess | undefined> {
    this.#expectAnswer()
    return new Promise((settle) => {
      const send = (pid: number): void => {
        if (signal.aborted) return void this.close()
        const tree = this.process.trackGroup(pid)
        this.#call = new Subshell(tree, signal, () => this.#expectAnswer())
        this.#call.stdout.on('drain', () => this.process.stdout.resume())
        this.#call.stdout.on('close', this.#stopOutput.bind(this, this.#call))
        this.process.stdin?.write(`${cwd}\0${tree.mark}\0${script}\0`)
      }
      this.#request = { send, settle }
      if (this.#readyPid) send(this.#readyPid)
    })
  }

  /** Lets the shell leave by itself, which spares whatever its calls left running. */
  close(): Promise<unknown> {
    if (this.#state !== 'closed') {
      this.#state = 'closed'
      this.process.keepAlive(true)
      this.process.stdin?.end()
      this.#expectAnswer()
    }
    return this.process.exited
  }

  #readEvents(text: string): void {
    this.#report += text
    for (let event = this.#event.exec(this.#report); event; event = this.#event.exec(this.#report)) {
      const report = this.#report.slice(0, event.index)
      this.#report = this.#report.slice(event.index + event[0].length)
      if (event[1] === 'ready') this.#onReady(Number(event[2]))
      else if (event[1] === 'began') this.#onBegan()
      else this.#onCallExit(Number(event[2]), report)
    }
    this.#report = this.#report.slice(-MAX_REPORT_CHARS)
  }

  #onReady(pid: number): void {
    this.#readyPid = pid
    if (this.#state === 'busy') this.#request?.send(pid)
  }

  #onBegan(): void {
    clearTimeout(this.#timer)
    this.#settle(this.#call)
  }

  #onCallExit(code: number, report: string): void {
    this.#readyPid = undefined
    this.#call?.recordExit({ code, signal: null }, report)
    if (this.#request || !this.#call) {
      // The subshell was killed while it waited, or could not enter the folder.
      this.#settle(undefined)
      void this.close()
    } else if (this.#call.isFinished) this.#becomeIdle()
    else if (this.#state === 'busy') this.#setTimer(LAST_OUTPUT_MS, () => this.close())
  }

  #onExit(signal: string | null): void {
    const call = this.#call
    const wasKilled = signal !== null
    this.#state = 'closed'
    clearTimeout(this.#timer)
    if (call && !call.hasExited) {
      // Nobody is left to report its exit code, and it may have begun.
      call.kill()
      call.recordExit({ code: null, signal: signal ?? 'SIGKILL' }, '')
    }
    this.#settle(call)
    // A subshell that still waits for a request leaves at the end of its input.
    if (wasKilled) this.process.stdin?.destroy()
    this.process.stderr.destroy()
  }

  #settle(call: Subshell | undefined): void {
    this.#request?.settle(call)
    this.#request = undefined
  }

  #relay(chunk: Buffer): void {
    const call = this.#call
    if (!call?.stdout.writable) return
    const bytes = this.#held.length > 0 ? Buffer.concat([this.#held, chunk]) : chunk
    const start = bytes.lastIndexOf(1)
    const tail = start < 0 ? NO_BYTES : bytes.subarray(start)
    this.#held = tail.equals(this.#endMark.subarray(0, tail.length)) ? tail : NO_BYTES
    const hasRoom = call.stdout.write(bytes.subarray(0, bytes.length - this.#held.length))
    if (this.#held.length === this.#endMark.length) {
      this.#held = NO_BYTES
      call.endOutput()
      if (call.isFinished) this.#becomeIdle()
    } else if (!hasRoom) this.process.stdout.pause()
  }

  /** A reader who destroys a call's output means its writers to get a broken pipe. */
  #stopOutput(call: Subshell): void {
    if (!call.stdout.writableEnded) this.process.stdout.destroy()
  }

  #becomeIdle(): void {
    this.#call = undefined
    if (this.#state !== 'busy') return
    this.#state = 'idle'
    this.process.keepAlive(false)
    this.#setTimer(IDLE_MS, () => this.close())
    this.onIdle?.()
    this.process.slot.setIdle(() => this.close())
    // If another query has just taken the slot, a next subshell would be forked for nothing.
    if (this.#state === 'idle') this.process.stdin?.write('\n')
  }

  #expectAnswer(): void {
    this.#setTimer(ANSWER_MS, () => this.process.kill())
  }

  #setTimer(ms: number, action: () => void): void {
    clearTimeout(this.#timer)
    this.#timer = setTimeout(action, ms).unref()
  }
}
