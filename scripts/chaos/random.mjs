import { createHash } from 'node:crypto'

/** The seed fixes the work and the order of the faults. Where in a process each one lands is up to the machine. */
export function seededRandom(seed) {
  let draws = 0
  return () => createHash('sha256').update(`${seed} ${draws++}`).digest().readUInt32BE() / 2 ** 32
}
