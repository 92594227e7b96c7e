// Installs the built package as users do, outside the checkout, and runs it. Needs the npm registry.
// Usage: node scripts/check-package.mjs [--git]
// --git also installs the last commit from its git URL, which is slow: npm installs every tool and builds again.
import assert from 'node:assert/strict'
import { chmod, cp, mkdtemp, readdir, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { build } from 'esbuild'
import { installedSize } from '../bench/harness/size.mjs'
import { finish, folder, pack, root, run, scratch, step } from './package-steps.mjs'

const MAX_INSTALLED_MB = 21
const OLD_PEERS = ['@anthropic-ai/sdk@0.39.0', '@anthropic-ai/sandbox-runtime@0.0.37', 'bullmq@5', 'zod@3']
const NEWEST_PEERS = ['@anthropic-ai/sdk@latest', '@modelcontextprotocol/server@latest']
const ESM_BANNER =
  "import { createRequire as __createRequire } from 'node:module'; const require = __createRequire(import.meta.url);"

const tool = (name) => join(root, 'node_modules/.bin', name)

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
  await cp(join(root, 'scripts/stand-ins/review.mjs'), join(app, 'stand-in.mjs'))

  const { standIn } = await import(pathToFileURL(join(app, 'stand-in.mjs')))
  const server = await standIn().listen()
  const env = { PATH: process.env.PATH, HOME: await mkdtemp(join(scratch, 'home-')), ...server.env }
  const command = [join(app, 'node_modules/.bin/agent-kernel'), 'review', 'sample']
  const report = await run(app, command, { env }).finally(() => server.close())
  if (!report.includes('HIGH sample/src/users.js:4')) throw new Error(`The review missed the joined SQL:\n${report}`)
}

/** As docs/deploying.md says to. */
async function bundleAndRun(app, format) {
  const [out, home, bin, work] = await Promise.all(
    ['bundle', 'home', 'bin', 'work'].map((name) => folder(`${format}-${name}`)),
  )
  const outfile = join(out, format === 'esm' ? 'app.mjs' : 'app.cjs')
  await build({
    entryPoints: [join(app, 'bundled.mjs')],
    outfile,
    bundle: true,
    platform: 'node',
    format,
    banner: { js: format === 'esm' ? ESM_BANNER : '' },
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
  await run(work, [join(bin, 'node'), outfile], { env: { PATH: bin, HOME: home }, ...user })
  if ((await readdir(home)).length > 0) throw new Error('The home folder was not read-only.')
}

async function checkAlone(tarball) {
  const app = await install('alone', [tarball])
  const size = installedSize(join(app, 'node_modules/agent-kernel'), false) / 1e6
  await step(`alone: ${size.toFixed(1)} MB installed`, () => assert.ok(size <= MAX_INSTALLED_MB, 'That is too much.'))
  await step('alone: a typed program compiles', () => compile(app, ['typed.mts']))
  await step("alone: a server's instance works", () => runProgram(app, 'instance.mjs'))
  await step('alone: the program reviews', () => review(app))
  for (const format of ['esm', 'cjs'])
    await step(`alone: a bundle as ${format} runs with a read-only home`, () => bundleAndRun(app, format))
  await step('alone: require() loads it', () =>
    run(app, [process.execPath, '-e', 'require("agent-kernel").query.name']),
  )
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

await finish()
