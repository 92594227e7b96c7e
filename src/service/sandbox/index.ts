import { mkdir } from 'node:fs/promises'
import { join } from 'node:path'
import { createBubblewrapSandboxes } from './bubblewrap/index.js'
import { createCommandSandboxes } from './host-command.js'
import type { Sandboxes, SandboxOptions } from './types.js'
import { createUnconfinedSandboxes } from './unconfined.js'

export * from './types.js'

export async function createSandboxes(options: SandboxOptions): Promise<Sandboxes> {
  const { dataFolder, hostCommand, isolates, log } = options
  const root = join(dataFolder, 'sessions')
  await mkdir(root, { recursive: true, mode: 0o700 })
  if (hostCommand !== undefined) {
    log('warn', "With --host-command, the server sets no limit on a session's network, memory, processes or disk.")
    return createCommandSandboxes(root, hostCommand, log)
  }
  if (isolates) return createBubblewrapSandboxes(root, options)
  log('warn', 'With --no-sandbox, tools can reach all that the server can, its keys too, and have no limits.')
  return createUnconfinedSandboxes(root)
}
