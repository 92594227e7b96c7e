// Follows each recipe of docs/migrating.md in a workspace whose libraries ask for the reference, and runs a program there.
// Needs the npm registry. Usage: node scripts/check-switch.mjs [MANAGER...]
import assert from 'node:assert/strict'
import { cp, mkdir, readFile, writeFile } from 'node:fs/promises'
import { basename, dirname, join } from 'node:path'
import { dump, load } from 'js-yaml'
import { finish, folder, pack, root, run, step } from './package-steps.mjs'
import { installToolchain } from './toolchain.mjs'

const REFERENCE = '@anthropic-ai/claude-agent-sdk'
const WORKSPACES = ['packages/*']
/** The name of each library, and the field in which it asks for the reference. */
const LIBRARIES = { pinning: 'dependencies', peering: 'peerDependencies' }

const bin = installToolchain()
const [bun, pnpm, yarn] = ['bun', 'pnpm', 'yarn'].map((name) => join(bin, name))
const MANAGERS = {
  npm: { install: ['npm', 'install', '--no-audit', '--no-fund', '--prefer-offline'], node: [process.execPath] },
  pnpm: { install: [pnpm, 'install', '--no-frozen-lockfile'], node: [process.execPath] },
  Yarn: { install: [yarn, 'install', '--no-immutable'], node: [yarn, 'node'] },
  Bun: { install: [bun, 'install'], node: [bun] },
}

async function write(path, content) {
  await mkdir(dirname(path), { recursive: true })
  await writeFile(path, typeof content === 'string' ? content : JSON.stringify(content))
}

/** The file and the lines that the manual gives for a manager. JSON is YAML too. */
async function readRecipe(manager) {
  const manual = await readFile(join(root, 'docs/migrating.md'), 'utf8')
  const [, file, cell] = new RegExp(`^\\| ${manager} \\| \`(.+?)\` \\| (.*)`, 'm').exec(manual)
  const lines = [...cell.matchAll(/`(.+?)`/g)].map(([, line]) => line)
  return { file, fields: load(`{ ${lines.join(', ')} }`) }
}

async function packLibrary(name, field) {
  const source = await folder(name)
  const manifest = { name, version: '1.0.0', type: 'module', main: 'index.js', [field]: { [REFERENCE]: '0.3.358' } }
  await write(join(source, 'package.json'), manifest)
  await write(join(source, 'index.js'), `export { query } from '${REFERENCE}'`)
  const [{ filename }] = JSON.parse(await run(source, ['npm', 'pack', '--json']))
  return join(source, filename)
}

async function createWorkspace(manager, [tarball, ...libraries]) {
  const top = await folder(manager)
  const app = join(top, 'packages/app')
  const { file, fields } = await readRecipe(manager)
  const manifest = { name: 'top', private: true, workspaces: WORKSPACES }
  await write(join(top, 'package.json'), file === 'package.json' ? { ...manifest, ...fields } : manifest)
  if (file !== 'package.json') await write(join(top, file), dump({ packages: WORKSPACES, ...fields }))
  await cp(tarball, join(top, basename(tarball)))

  const dependencies = { zod: '^4', ...(manager !== 'npm' && { [REFERENCE]: '^0.3.358' }) }
  for (const library of libraries) {
    await cp(library, join(app, basename(library)))
    dependencies[basename(dirname(library))] = `file:./${basename(library)}`
  }
  await write(join(app, 'package.json'), { name: 'app', version: '1.0.0', dependencies })
  await cp(join(root, 'scripts/package-apps/switched.mjs'), join(app, 'switched.mjs'))
  return { top, app }
}

async function check(manager, tarballs) {
  const { install, node } = MANAGERS[manager]
  const { top, app } = await createWorkspace(manager, tarballs)
  // Yarn does not read npm's settings.
  const registry = (await run(root, ['npm', 'config', 'get', 'registry'])).trim()
  const yarnEnv = {
    YARN_NPM_REGISTRY_SERVER: registry,
    YARN_ENABLE_TELEMETRY: '0',
    YARN_GLOBAL_FOLDER: `${top}/.cache`,
  }
  await run(top, install, { env: { ...process.env, ...yarnEnv } })

  const env = { PATH: process.env.PATH, HOME: await folder(`${manager}-home`), ...yarnEnv }
  const doctor = [process.execPath, join(root, 'dist/cli.js'), 'doctor', '--json']
  const { checks } = JSON.parse(await run(app, doctor, { env: { ...env, ANTHROPIC_API_KEY: 'unused' } }))
  const { status, detail } = checks.find(({ subject }) => subject === 'Migration')
  assert.equal(status, 'ok', detail)
  await run(app, [...node, 'switched.mjs'], { env })
}

const tarballs = await Promise.all([pack(), ...Object.entries(LIBRARIES).map((entry) => packLibrary(...entry))])
const managers = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(MANAGERS)
await Promise.all(managers.map((name) => step(`a workspace switches with ${name}`, () => check(name, tarballs))))
await finish()
