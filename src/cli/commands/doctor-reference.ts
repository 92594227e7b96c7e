// Looks for the package that this one replaces. An override that misses leaves it installed, with no warning.
import { readdir, readFile, realpath } from 'node:fs/promises'
import { dirname, join } from 'node:path'

export const REFERENCE = '@anthropic-ai/claude-agent-sdk'

/** Folders of `node_modules` that hold packages: scopes, and the stores of pnpm, Bun and Yarn. */
const GROUP = /^(@|\.(pnpm|bun|store)$)/
/** Yarn's Plug'n'Play has no `node_modules`, but a map with the place of each package. */
const IN_YARN_MAP = /@anthropic-ai-claude-agent-sdk-npm-(\d+\.\d+\.\d+)/g

export interface InstalledCopy {
  version: string
  path: string
}

/** The copies that are installed for this folder or one above it, those of libraries and workspaces included. */
export async function findReferenceCopies(cwd: string, signal: AbortSignal): Promise<InstalledCopy[]> {
  const copies = new Map<string, InstalledCopy>()
  const visited = new Set<string>()

  async function visit(folder: string): Promise<void> {
    const modules = await realpath(join(folder, 'node_modules')).catch(() => undefined)
    if (!modules || visited.has(modules)) return
    visited.add(modules)
    signal.throwIfAborted()
    const copy = await readCopy(join(modules, REFERENCE))
    if (copy) copies.set(copy.path, copy)
    for (const each of await listPackages(modules)) await visit(each)
  }

  for (let folder = cwd; ; folder = dirname(folder)) {
    await visit(folder)
    const path = join(folder, '.pnp.cjs')
    const map = await readFile(path, 'utf8').catch(() => '')
    for (const [name, version = ''] of map.matchAll(IN_YARN_MAP)) copies.set(name, { version, path })
    if (folder === dirname(folder)) return [...copies.values()]
  }
}

async function listPackages(modules: string): Promise<string[]> {
  const list = (folder: string): Promise<string[]> => readdir(folder).catch(() => [])
  const groups = (await list(modules)).map(async (name) => {
    const path = join(modules, name)
    return GROUP.test(name) ? (await list(path)).map((member) => join(path, member)) : [path]
  })
  return (await Promise.all(groups)).flat()
}

/** This package keeps its own name in its manifest when it is installed under the reference's. */
async function readCopy(folder: string): Promise<InstalledCopy | undefined> {
  try {
    const { name, version } = JSON.parse(await readFile(join(folder, 'package.json'), 'utf8'))
    return name === REFERENCE ? { version, path: await realpath(folder) } : undefined
  } catch {
    return undefined
  }
}
