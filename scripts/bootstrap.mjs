// Lets `npm start` and `npm test` be the first command in a fresh clone: installs and builds whatever is out of date.
import { spawnSync } from 'node:child_process'
import { readdirSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'

const root = fileURLToPath(new URL('..', import.meta.url))
const modified = (path) => statSync(join(root, path), { throwIfNoEntry: false })?.mtimeMs ?? 0

/** Silent unless it fails, so that what follows has the first line. */
function run(command) {
  const { status, stdout, stderr } = spawnSync(command, { cwd: root, shell: true, encoding: 'utf8' })
  if (status === 0) return
  console.error(`${command} failed:\n${stdout}${stderr}`)
  process.exit(1)
}

if (modified('node_modules/.package-lock.json') === 0) run('npm ci --ignore-scripts --include=dev')

const list = (folder, options) => readdirSync(join(root, folder), options).map((name) => join(folder, name))
const sources = [...list('src', { recursive: true }), ...list('scripts')]
if ([...sources, 'package.json'].some((path) => modified(path) > modified('dist/types/index.d.ts')))
  run('npm run build')
