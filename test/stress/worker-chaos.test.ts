import { execFile } from 'node:child_process'
import { promisify } from 'node:util'
import { expect, test } from 'vitest'

test.each(['postgres', 'redis'])('a short chaos run on %s loses nothing', { timeout: 300_000 }, async (engine) => {
  const args = ['scripts/chaos/run.mjs', '--engine', engine, '--sessions', '20', '--kills', '3', '--seed', '1']
  const { stdout } = await promisify(execFile)(process.execPath, args).catch((error) => {
    throw new Error(error.stdout + error.stderr)
  })
  expect(stdout).toContain(`${engine}: 60 prompts`)
  expect(stdout).not.toContain('crashed')
  expect(stdout).toMatch(
    /false successes: 0, prompts lost: 0, calls run twice: 0, transcripts that do not resume: 0\n$/,
  )
})
