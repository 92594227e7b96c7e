// `npm run test:stress` runs every file that imports this one, at its full size.
import { test } from 'vitest'

const IS_STRESS = process.env.STRESS === '1'

/** A test too heavy for `npm test`, which skips it. */
export const stressTest = test.runIf(IS_STRESS)

/** How many cases a property tries. `npm test` tries a fifth of them. */
export const scaleRuns = (full) => (IS_STRESS ? full : Math.ceil(full / 5))
