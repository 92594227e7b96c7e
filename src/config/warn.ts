import type { Options } from '../api/index.js'
import { callIgnoringErrors } from '../util/callbacks.js'

/** Gives a warning to the `stderr` option, or else to the process. */
export function reportWarning({ stderr }: Pick<Options, 'stderr'>, text: string): void {
  callIgnoringErrors(() => (stderr ? stderr(`${text}\n`) : process.emitWarning(text, 'AgentKernelWarning')))
}
