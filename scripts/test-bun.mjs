// Runs tests under Bun: by default those that lean most on the runtime's processes, sockets and threads.
// Usage: npm run test:bun [-- FILES]
import { spawnSync } from 'node:child_process'
import { join } from 'node:path'
import { installToolchain } from './toolchain.mjs'

const DEFAULT_FILES = [
  'test/web/fetch.test.ts',
  'test/web/guard.test.ts',
  'test/tools/local.test.ts',
  'test/tools/user-shell.test.ts',
  'test/tools/images.test.ts',
  'test/hooks/calls.test.ts',
  'test/mcp/remote.test.ts',
  'test/loop/control.test.ts',
  'test/sessions/resume.test.ts',
]

const files = process.argv.length > 2 ? process.argv.slice(2) : DEFAULT_FILES
const vitest = ['node_modules/vitest/vitest.mjs', 'run', '--project', 'main', '--maxWorkers', '2', ...files]
process.exitCode = spawnSync(join(installToolchain(), 'bun'), vitest, { stdio: 'inherit' }).status ?? 1
