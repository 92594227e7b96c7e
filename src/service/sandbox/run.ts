import type { Readable } from 'node:stream'
import { pipeline } from 'node:stream/promises'
import type { Host } from '../../hosts/index.js'
import { tail } from '../../util/text.js'

const MAX_OUTPUT_BYTES = 16 * 2 ** 20
const MAX_STDERR_CHARS = 1000

interface RunOptions {
  input?: Readable
  signal?: AbortSignal
}

/** Yields a program's output, and throws the end of its stderr if it fails. */
export async function* streamOutput(
  host: Host,
  argv: string[],
  { input, signal }: RunOptions = {},
): AsyncGenerator<Buffer> {
  const child = await host.spawn({ argv, cwd: '/', stdin: input !== undefined }, signal)
  try {
    const feeding = input && child.stdin && pipeline(input, child.stdin)
    feeding?.catch(() => child.kill())
    const stderr = readTail(child.stderr)
    yield* child.stdout
    const { code } = await child.exited
    signal?.throwIfAborted()
    if (code !== 0) throw new Error((await stderr) || `${argv[0]} failed.`)
    await feeding
  } finally {
    child.kill()
  }
}

export async function run(host: Host, argv: string[], options?: RunOptions): Promise<string> {
  const chunks: Buffer[] = []
  let size = 0
  for await (const chunk of streamOutput(host, argv, options)) {
    size += chunk.length
    if (size > MAX_OUTPUT_BYTES) throw new Error(`${argv[0]} printed more than ${MAX_OUTPUT_BYTES} bytes.`)
    chunks.push(chunk)
  }
  return Buffer.concat(chunks).toString()
}

/** Reads a stream to its end, and resolves to its last words. */
export function readTail(stream: Readable): Promise<string> {
  let text = ''
  stream.setEncoding('utf8').on('data', (chunk) => {
    text = tail(text + chunk, MAX_STDERR_CHARS)
  })
  return new Promise((resolve) => stream.on('error', () => {}).on('close', () => resolve(text.trim())))
}
