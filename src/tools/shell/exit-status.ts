import { formatSize } from '../files/paths.js'
import type { ShellEnd } from './command.js'
import { MAX_OUTPUT_BYTES } from './output.js'

const QUOTED = /\\.|'[^']*'|"(?:\\.|[^"\\])*"|>&\d/gs
const SEARCH = /^\s*(?:[ef]?grep|rg|git\s+grep)\s/

/** What went wrong with a command, in words for the model. `undefined` if nothing did. */
export function describeFailure(
  { stopped, code, signal }: ShellEnd,
  timeoutMs: number | undefined,
): string | undefined {
  if (stopped === 'timeout') {
    return `Stopped after ${timeoutMs} ms. If it needs longer, set a larger timeout or run_in_background.`
  }
  if (stopped === 'flood') return `Stopped after printing ${formatSize(MAX_OUTPUT_BYTES)}. Make it print less.`
  if (code === null) return `Ended by ${signal}`
  return code === 0 ? undefined : `Exit code ${code}`
}

/** grep and its like exit with 1 to say that nothing matched, which is an answer and not a failure. */
export function foundNothing(command: string, { code, stopped }: ShellEnd, output: string): boolean {
  if (code !== 1 || stopped) return false
  const bare = command.replace(QUOTED, '_').trim()
  // With `&&`, the code may be that of an earlier command, which would have said why.
  if (bare.includes('&&') && output !== '') return false
  return SEARCH.test(bare.split(/[|;&\n]/).at(-1) ?? '')
}
