import { ToolError } from '../../ports/tool.js'
import { PROGRAM_TIMEOUT_MS } from '../shell/program.js'

/** Linux's limit on one argument. */
export const MAX_PATTERN_CHARS = 128 * 1024

export function patternTooLong(): ToolError {
  return new ToolError('The pattern is too long. Search for a part of it.')
}

export function stopNotice(stopped: 'timeout' | 'enough'): string {
  const cause = stopped === 'timeout' ? `after ${PROGRAM_TIMEOUT_MS / 1000} seconds` : 'early, having found too much'
  return `The search was stopped ${cause}. Narrow the path or the pattern.`
}
