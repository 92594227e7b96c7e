import { afterAll, beforeAll, describe } from 'vitest'
import { refusalsSuite } from './refusals-suite.js'
import { resourcesSuite } from './resources-suite.js'
import { startService } from './support.js'
import { turnsSuite } from './turns-suite.js'

let service
beforeAll(async () => {
  service = await startService({ args: ['--no-sandbox', '--allow-private-network'] })
})
afterAll(() => service.close())

describe('turns', () => turnsSuite(() => service))
describe('resources', () => resourcesSuite(() => service))
describe('refusals', () => refusalsSuite(() => service))
