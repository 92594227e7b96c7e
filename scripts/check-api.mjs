// Compares the public types with the committed report, so that none changes by accident.
// Usage: node scripts/check-api.mjs [--update]
import { readFileSync, writeFileSync } from 'node:fs'
import { createPatch } from 'diff'
import { createApiReport } from './api-report.mjs'

const REPORT = 'api-report.txt'
const actual = createApiReport(process.cwd())
if (process.argv.includes('--update')) writeFileSync(REPORT, actual)

const committed = readFileSync(REPORT, 'utf8').replaceAll('\r\n', '\n')
if (actual === committed) {
  console.log(`The public types match ${REPORT}.`)
} else {
  console.error(createPatch(REPORT, committed, actual, 'committed', 'now', { context: 0 }))
  console.error('The public types changed. If that is meant, run: npm run check:api -- --update')
  process.exitCode = 1
}
