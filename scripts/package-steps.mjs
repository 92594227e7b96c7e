// What the checks of the packed package share: a scratch folder, commands, and steps that report.
import { execFile } from 'node:child_process'
import { cp, mkdir, mkdtemp, readFile, realpath, rm, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'

export const root = fileURLToPath(new URL('..', import.meta.url))
export const scratch = await realpath(await mkdtemp(join(tmpdir(), 'agent-kernel-package-')))

export async function run(cwd, [program, ...args], options = {}) {
  const { stdout } = await promisify(execFile)(program, args, { cwd, maxBuffer: 2 ** 26, ...options }).catch(
    (error) => {
      throw new Error(`${error.message}\n${error.stdout}`)
    },
  )
  return stdout
}

export async function step(name, work) {
  try {
    await work()
    console.log(`ok      ${name}`)
  } catch (error) {
    console.error(`FAILED  ${name}\n${error.message}`)
    process.exitCode = 1
  }
}

export async function folder(name) {
  await mkdir(join(scratch, name))
  return join(scratch, name)
}

/** From a copy without scripts, since some versions of npm run `prepare` even with --ignore-scripts. */
export async function pack() {
  const copy = await folder('package')
  const { scripts, ...manifest } = JSON.parse(await readFile(join(root, 'package.json'), 'utf8'))
  await writeFile(join(copy, 'package.json'), JSON.stringify(manifest))
  for (const name of [...manifest.files, 'README.md', 'LICENSE'])
    await cp(join(root, name), join(copy, name), { recursive: true })
  const [{ filename }] = JSON.parse(await run(copy, ['npm', 'pack', '--json']))
  return join(copy, filename)
}

export async function finish() {
  if (process.exitCode) console.error(`The files are kept in ${scratch}`)
  else await rm(scratch, { recursive: true, force: true })
}
