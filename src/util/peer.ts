import { readFile } from 'node:fs/promises'
import { createRequire } from 'node:module'
import { join } from 'node:path'
import { AgentKernelError } from '../api/errors.js'
import { errorCode } from './text.js'

/** package.json accepts any version, because npm refuses to install beside a peer that is out of range, even unused. */
const MINIMUM_VERSIONS = {
  '@anthropic-ai/sandbox-runtime': '0.0.78',
  '@aws-sdk/client-s3': '3.700.0',
  '@aws-sdk/credential-providers': '3.900.0',
  '@azure/identity': '4.5.0',
  '@opentelemetry/api': '1.4.0',
  '@smithy/eventstream-codec': '4.0.0',
  '@smithy/signature-v4': '5.1.0',
  bullmq: '6.9.0',
  'google-auth-library': '10.2.0',
  ioredis: '5.3.0',
  pg: '8.11.0',
}

export type Peer = keyof typeof MINIMUM_VERSIONS

/** Like a loaded module, a peer that has passed stays the same for the life of the process. */
const checked = new Set<Peer>()

/** Loads an optional peer dependency. If it is missing or too old, the error has the command that installs it. */
export async function loadPeer<Module>(
  name: Peer,
  purpose: string,
  load: () => Promise<Module>,
  packagesToInstall: string = name,
): Promise<Module> {
  if (!checked.has(name)) await checkVersion(name, purpose)
  try {
    const module = await load()
    checked.add(name)
    return module
  } catch (cause) {
    if (!errorCode(cause)?.endsWith('MODULE_NOT_FOUND')) throw cause
    const message = `${purpose} needs a package that is missing: npm install ${packagesToInstall}`
    throw new AgentKernelError('missing_peer', message, { cause })
  }
}

async function checkVersion(name: Peer, purpose: string): Promise<void> {
  const minimum = MINIMUM_VERSIONS[name]
  const installed = await readInstalledVersion(name)
  if (!installed || !isOlder(installed, minimum)) return
  const problem = `${purpose} needs ${name} ${minimum} or later, but ${installed} is installed`
  throw new AgentKernelError('missing_peer', `${problem}: npm install "${name}@>=${minimum}"`)
}

/** Searches as Node does, since many packages do not export their package.json. A bundled peer has none to find. */
async function readInstalledVersion(name: Peer): Promise<string | undefined> {
  for (const folder of createRequire(import.meta.url).resolve.paths(name) ?? []) {
    const manifest = await readFile(join(folder, name, 'package.json'), 'utf8').catch(() => undefined)
    if (manifest) return JSON.parse(manifest).version
  }
  return undefined
}

function isOlder(version: string, minimum: string): boolean {
  const parts = version.split('.').map((part) => Number.parseInt(part, 10))
  const differences = minimum.split('.').map((part, index) => (parts[index] ?? 0) - Number(part))
  return (differences.find((difference) => difference !== 0) ?? 0) < 0
}
