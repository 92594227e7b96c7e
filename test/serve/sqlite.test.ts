import { afterAll, beforeAll } from 'vitest'
import { startService } from './support.js'
import { turnsSuite } from './turns-suite.js'

let service
beforeAll(async () => {
  service = await startService()
})
afterAll(() => service.close())

turnsSuite(() => service)
