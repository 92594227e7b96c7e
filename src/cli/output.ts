import { once } from 'node:events'
import { plainLine } from '../presentation/plain.js'

/** One line on stderr, whatever the text holds. */
export function warn(text: string): void {
  process.stderr.write(`agent-kernel: ${plainLine(text)}\n`)
}

export function send(frame: object): void {
  process.stdout.write(`${JSON.stringify(frame)}\n`)
}

/** Waits for a slow reader, which in turn makes the query wait. */
export async function drained(signal: AbortSignal): Promise<void> {
  // An error is reported in main.ts, which then aborts the signal.
  if (process.stdout.writableNeedDrain) await once(process.stdout, 'drain', { signal }).catch(() => {})
}
