import { cpSync } from 'node:fs'
import { dirname } from 'node:path'
import { test } from 'vitest'
import { sessions } from '../sessions/fixtures.js'
import { SESSION_ID } from './samples.mjs'
import { expectSessionToGoOn, samplePath } from './support.js'

test('a transcript of 0.1.0 with a subagent, a compaction and a deferred call goes on', async () => {
  const t = sessions()
  cpSync(samplePath('transcript'), dirname(t.fileOf(SESSION_ID)), { recursive: true })
  await expectSessionToGoOn(t)
})
