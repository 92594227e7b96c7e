import { createRequire } from 'node:module'
import { tmpdir } from 'node:os'
import type { Host } from '../api/host.js'
import { openFileLimit } from '../util/open-files.js'
import type { ChildProcesses, LocalCommand, LocalProcess } from './children.js'
import { localFiles } from './local-files.js'

// Process-wide, and loaded on first use.
let children: Promise<ChildProcesses> | undefined
let ripgrep: Promise<string> | undefined

const host: Host = Object.freeze({
  ...localFiles,
  describe: async () => ({ local: true, platform: process.platform, tmp: tmpdir() }),
  spawn: spawnLocally,
})

/** The machine that this process runs on: the default for `options.host`. */
export function localHost(): Host {
  return host
}

export async function spawnLocally(command: LocalCommand, signal?: AbortSignal): Promise<LocalProcess> {
  children ??= import('./children.js').then(async ({ ChildProcesses }) => new ChildProcesses(await openFileLimit()))
  if (command.argv[0] !== 'rg') return (await children).start(command, signal)

  ripgrep ??= findRipgrep()
  return (await children).start({ ...command, argv: command.argv.with(0, await ripgrep) }, signal)
}

/** On a platform that the package has no build for, the one on PATH is tried. */
function findRipgrep(): Promise<string> {
  const program = `@vscode/ripgrep-${process.platform}-${process.arch}/bin/rg`
  return (
    import('@vscode/ripgrep')
      .then(({ rgPath }) => rgPath)
      // That module cannot load in a CommonJS bundle.
      .catch(() => createRequire(import.meta.url).resolve(program))
      .catch(() => 'rg')
  )
}
