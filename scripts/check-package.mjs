// Installs the built package as users do, outside the checkout, and runs it. Needs the npm registry.
// Usage: node scripts/check-package.mjs [--git]
// --git also installs the last commit from its git URL, which is slow: npm installs every tool and builds again.
import assert from 'node:assert/strict'
import { execFile } from 'node:child_process'
import { chmod, cp, mkdir, mkdtemp, readdir, readFile, realpath, rm, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath, pathToFileURL } from 'node:url'
import { promisify } from 'node:util'
import { build } from 'esbuild'
import { installedSize } from '../bench/harness/size.mjs'

const MAX_INSTALLED_MB = 21
const OLD_PEERS = ['@anthropic-ai/sdk@0.39.0', '@anthropic-ai/sandbox-runtime@0.0.37', 'bullmq@5', 'zod@3']
const NEWEST_PEERS = ['@anthropic-ai/sdk@latest', '@modelcontextprotocol/server@latest']

const root = fileURLToPath(new URL('..', import.meta.url))
const scratch = await realpath(await mkdtemp(join(tmpdir(), 'agent-kernel-package-')))
const tool = (name) => join(root, 'node_modules/.bin', name)

async function run(cwd, [program, ...args], options = {}) {
  const { stdout } = await promisify(execFile)(program, args, { cwd, maxBuffer: 2 ** 26, ...options }).catch(
    (error) => {
      throw new Error(`${error.message}\n${error.stdout}`)
    },
  )
  return stdout
}

async function step(name, work) {
  try {
    await work()
    console.log(`ok      ${name}`)
  } catch (error) {
    console.error(`FAILED  ${name}\n${error.message}`)
    process.exitCode = 1
  }
}

async function folder(name) {
  await mkdir(join(scratch, name))
  return join(scratch, name)
}

/** From a copy without scripts, since some versions of npm run `prepare` even with --ignore-scripts. */
async function pack() {
  const copy = await folder('package')
  const { scripts, ...manifest } = JSON.parse(await readFile(join(root, 'package.json'), 'utf8'))
  await writeFile(join(copy, 'package.json'), JSON.stringify(manifest))
  for (const name of [...manifest.files, 'README.md', 'LICENSE'])
    await cp(join(root, name), join(copy, name), { recursive: true })
  const [{ filename }] = JSON.parse(await run(copy, ['npm', 'pack', '--json']))
  return join(copy, filename)
}

async function install(name, specifiers) {
  const app = await folder(name)
  await cp(join(root, 'scripts/package-apps'), app, { recursive: true })
  await writeFile(join(app, 'package.json'), '{ "private": true }')
  await run(app, ['npm', 'install', ...specifiers, '--no-audit', '--no-fund', '--prefer-offline'])
  return app
}

const runProgram = (app, file) => run(app, [process.execPath, file], { env: { PATH: process.env.PATH, HOME: app } })

async function compile(app, files) {
  const flags = ['--noEmit', '--strict', '--module', 'nodenext', '--target', 'es2022']
  const types = ['--types', 'node', '--typeRoots', join(root, 'node_modules/@types')]
  for (const skip of ['false', 'true'])
    await run(app, [tool('tsc'), ...flags, ...types, '--skipLibCheck', skip, ...files])
}

/** Runs the installed program against the stand-in, which is built on the installed `agent-kernel/testing`. */
async function review(app) {
  await cp(join(root, 'examples/sample-project'), join(app, 'sample'), { recursive: true })
  await cp(join(root, 'scripts/stand-in.mjs'), join(app, 'stand-in.mjs'))

  const { standIn } = await import(pathToFileURL(join(app, 'stand-in.mjs')))
  const server = await standIn().listen()
  const env = { PATH: process.env.PATH, HOME: await mkdtemp(join(scratch, 'home-')), ...server.env }
  const command = [join(app, 'node_modules/.bin/agent-kernel'), 'review', 'sample']
  const report = await run(app, command, { env }).finally(() => server.close())
  if (!report.includes('HIGH sample/src/users.js:4')) throw new Error(`The review missed the joined SQL:\n${report}`)
}

/** As docs/bundling.md says to. */
async function bundleAndRun(app) {
  const [out, home, bin, work] = await Promise.all(['bundle', 'home', 'bin', 'work'].map(folder))
  await build({
    entryPoints: [join(app, 'bundled.mjs')],
    outfile: join(out, 'app.mjs'),
    bundle: true,
    platform: 'node',
    format: 'esm',
    banner: {
      js: "import { createRequire as __createRequire } from 'node:module'; const require = __createRequire(import.meta.url);",
    },
    logLevel: 'error',
  })
  const ripgrep = `node_modules/@vscode/ripgrep-${process.platform}-${process.arch}`
  await cp(join(app, ripgrep), join(out, ripgrep), { recursive: true })
  // Bash and what it needs, but no rg for the bundle to fall back on.
  await run(bin, ['sh', '-c', 'for name in bash sh; do ln -s "$(command -v $name)" .; done'])

  await Promise.all([chmod(scratch, 0o755), chmod(home, 0o555), chmod(work, 0o777)])
  // Root can write anywhere, so it hands over to nobody.
  const user = process.getuid() === 0 ? { uid: 65534, gid: 65534 } : {}
  await cp(process.execPath, join(bin, 'node'))
  await run(work, [join(bin, 'node'), join(out, 'app.mjs')], { env: { PATH: bin, HOME: home }, ...user })
  if ((await readdir(home)).length > 0) throw new Error('The home folder was not read-only.')
}

async function checkAlone(tarball) {
  const app = await install('alone', [tarball])
  const size = installedSize(join(app, 'node_modules/agent-kernel'), false) / 1e6
  await step(`alone: ${size.toFixed(1)} MB installed`, () => assert.ok(size <= MAX_INSTALLED_MB, 'That is too much.'))
  await step('alone: a typed program compiles', () => compile(app, ['typed.mts']))
  await step("alone: a server's instance works", () => runProgram(app, 'instance.mjs'))
  await step('alone: the program reviews', () => review(app))
  await step('alone: an application bundled with esbuild runs with a read-only home', () => bundleAndRun(app))
}

async function checkWithOldPeers(tarball) {
  const app = await install('old', [...OLD_PEERS, tarball, '--ignore-scripts'])
  await step('old peers: a typed program compiles', () => compile(app, ['typed.mts', 'typed-with-sdk.mts']))
  await step('old peers: tools of zod 3 work', () => runProgram(app, 'instance.mjs'))
  await step('old peers: one that is unfit says how to replace it', () => runProgram(app, 'old-peers.mjs'))
}

async function checkWithNewestPeers(tarball) {
  const app = await install('newest', [...NEWEST_PEERS, tarball, '--ignore-scripts'])
  const files = ['typed.mts', 'typed-with-sdk.mts', 'typed-with-mcp.mts']
  await step('newest peers: a typed program compiles', () => compile(app, files))
  await step("newest peers: a server's instance works", () => runProgram(app, 'instance.mjs'))
}

const tarball = await pack()
await Promise.all([
  step('publint', () => run(scratch, [tool('publint'), 'run', tarball, '--strict'])),
  step('attw', () => run(scratch, [tool('attw'), tarball, '--profile', 'esm-only'])),
  step('it installs alone', () => checkAlone(tarball)),
  step('it installs beside old peers', () => checkWithOldPeers(tarball)),
  step('it installs beside the newest peers', () => checkWithNewestPeers(tarball)),
])
if (process.argv.includes('--git'))
  await step('a git URL installs and reviews', async () => review(await install('git', [`git+${pathToFileURL(root)}`])))

if (process.exitCode) console.error(`The files are kept in ${scratch}`)
else await rm(scratch, { recursive: true, force: true })
