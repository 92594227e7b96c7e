import type { Options } from '../api/index.js'

/** Gives a warning to the `stderr` option, or else to the process. */
export function reportWarning({ stderr }: Pick<Options, 'stderr'>, text: string): void {
  try {
    if (stderr) stderr(`${text}\n`)
    else process.emitWarning(text, 'AgentKernelWarning')
  } catch {
    // A broken logger must not end the run that it reports on.
  }
}
