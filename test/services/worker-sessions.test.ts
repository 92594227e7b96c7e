import { randomUUID } from 'node:crypto'
import { afterAll, beforeAll, describe } from 'vitest'
import { ENGINES } from '../../scripts/chaos/engines.mjs'
import { sessionSuite } from '../worker/session-suite.js'

describe.each(Object.keys(ENGINES))('on %s', (engine) => {
  let server
  beforeAll(async () => {
    server = await ENGINES[engine].start()
  })
  afterAll(() => server.stop())
  sessionSuite(() => ({ database: server.url, queue: randomUUID() }))
})
