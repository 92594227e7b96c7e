import { buffer, text } from 'node:stream/consumers'
import { type HostCommand, localHost } from '../../hosts/index.js'
import { MAX_TOTAL_BYTES, tooMuch } from './source.js'

export interface CommandOutput {
  code: number | null
  output: Buffer
  errors: string
}

/** Runs a program to its end, and collects what it prints. */
export async function capture(command: HostCommand, signal: AbortSignal, input?: string): Promise<CommandOutput> {
  const child = await localHost().spawn({ ...command, stdin: input !== undefined }, signal)
  // A program that ends early says why in its exit code.
  child.stdin?.on('error', () => {}).end(input)
  try {
    const [output, errors, { code }] = await Promise.all([
      buffer(capped(child.stdout)),
      text(capped(child.stderr)),
      child.exited,
    ])
    signal.throwIfAborted()
    return { code, output, errors: errors.trim() }
  } finally {
    child.kill()
  }
}

/** The items of output in which each ends with a NUL. */
export function splitAtNul(output: Buffer): string[] {
  return output.toString().split('\0').slice(0, -1)
}

async function* capped(stream: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let size = 0
  for await (const chunk of stream) {
    size += chunk.length
    if (size > MAX_TOTAL_BYTES) throw tooMuch()
    yield chunk
  }
}
