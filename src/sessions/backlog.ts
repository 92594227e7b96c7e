/** How much a journal holds, in characters, for a disk or a store that is failing. */
export const LARGEST_BACKLOG = 64 * 1024 * 1024

/** Past the cap a writer stops for good: a transcript that ends early resumes well, and one with a hole does not. */
export const BACKLOG_FULL = `more than ${LARGEST_BACKLOG / 1024 / 1024} MB is waiting, so the rest of this run is not sent there`

export function totalLength(lines: readonly string[]): number {
  return lines.reduce((sum, line) => sum + line.length, 0)
}
