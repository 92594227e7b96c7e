import { appendFile } from 'node:fs/promises'
import type { Options, SDKMessage } from '../api/index.js'
import { reportWarning } from '../config/warn.js'

export interface Diagnostics {
  warn(text: string): void
  /** Present when the `debug` or `debugFile` option asks for a log of the run. */
  trace?(message: SDKMessage): void
  /** Resolves when the log has been written. */
  written(): Promise<void> | undefined
}

export function createDiagnostics({ stderr, debug, debugFile }: Options): Diagnostics {
  let writing: Promise<void> | undefined

  const report = (text: string): void => reportWarning({ stderr }, text)

  function log(text: string): void {
    const line = `${new Date().toISOString()} ${text}\n`
    if (debugFile) writing = append(debugFile, line, writing)
    else if (stderr) report(line.trimEnd())
    else process.stderr.write(line)
  }

  async function append(path: string, line: string, earlier: Promise<void> | undefined): Promise<void> {
    await earlier
    await appendFile(path, line, { mode: 0o600 }).catch((error: Error) =>
      report(`debugFile cannot be written: ${error.message}`),
    )
  }

  function warn(text: string): void {
    report(text)
    if (debugFile) log(`warning: ${text}`)
  }

  function trace(message: SDKMessage): void {
    if (message.type === 'stream_event') return
    log(`${message.session_id} ${message.type}${'subtype' in message ? `/${message.subtype}` : ''}`)
  }

  return { warn, trace: debug || debugFile ? trace : undefined, written: () => writing }
}
