// Runs what is too slow for every change. Arguments go to vitest, and leave out the installation from git.
import { spawnSync } from 'node:child_process'

const filters = process.argv.slice(2)
const commands = [['node_modules/vitest/vitest.mjs', 'run', '--project', 'stress', ...filters]]
if (filters.length === 0) commands.push(['scripts/check-package.mjs', '--git'])

for (const args of commands) {
  if (spawnSync(process.execPath, args, { stdio: 'inherit' }).status !== 0) process.exitCode = 1
}
