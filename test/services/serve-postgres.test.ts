import { afterAll, beforeAll, describe } from 'vitest'
import { startPostgres } from '../../scripts/services/servers.mjs'
import { refusalsSuite } from '../serve/refusals-suite.js'
import { resourcesSuite } from '../serve/resources-suite.js'
import { startService } from '../serve/support.js'
import { turnsSuite } from '../serve/turns-suite.js'

let postgres
let service
// The clients' server runs no session, so every event and every interrupt passes between two processes.
beforeAll(async () => {
  postgres = await startPostgres()
  const args = ['--no-sandbox', '--allow-private-network', '--database', postgres.url, '--concurrency', '0']
  service = await startService({ args })
  await service.start(['--concurrency', '10'])
})
afterAll(() => service?.close().finally(() => postgres.stop()))

describe('turns', () => turnsSuite(() => service))
describe('resources', () => resourcesSuite(() => service))
describe('refusals', () => refusalsSuite(() => service))
