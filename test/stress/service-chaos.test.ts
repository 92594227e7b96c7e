import { execFile } from 'node:child_process'
import { promisify } from 'node:util'
import { expect, test } from 'vitest'

test.each(['sqlite', 'postgres'])('the service on %s outlasts 50 kills', { timeout: 1_200_000 }, async (store) => {
  const args = ['scripts/chaos/service/run.mjs', '--store', store, '--kills', '50']
  const { stdout } = await promisify(execFile)(process.execPath, args).catch((error) => {
    throw new Error(error.stdout + error.stderr)
  })
  // The kills hit work that was under way.
  expect(stdout).toMatch(/previews: [1-9].*takeovers: [1-9].*replies cut off: [1-9].*calls cut off: [1-9]/)
  expect(stdout).toContain(
    'events lost: 0, events repeated: 0, calls run twice: 0, false successes: 0, other faults: 0',
  )
})
