import { createHash } from 'node:crypto'
import { chown, mkdir, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { errorMessage } from '../../../util/text.js'
import type { CloudConfig } from '../../wire.js'
import { exists, placeUploads, removeFolder } from '../folders.js'
import { listOutputs } from '../outputs.js'
import {
  FOLDERS,
  type Sandbox,
  type Sandboxes,
  type SandboxOptions,
  type SandboxSpec,
  WORKING_FOLDERS,
} from '../types.js'
import { listPackages } from '../unsupported.js'
import { createSandboxHost, type SandboxHost } from './host.js'
import { Instance } from './instance.js'
import { describeLimits, fitLimits } from './limits.js'
import { listSessionMounts, listSystemMounts, WRITABLE } from './mounts.js'
import { findManagers, findUnsupportedPackages, installPackages } from './packages.js'
import { createProxy } from './proxy.js'

const REMEDY =
  'It needs Linux with user namespaces, bubblewrap 0.8 or later, socat and util-linux. ' +
  'Provide those, or start the server with --host-command or --no-sandbox.'
const NO_NETWORK: CloudConfig['networking'] = {
  type: 'limited',
  allowed_hosts: [],
  allow_mcp_servers: false,
  allow_package_managers: false,
}

type OpenHost = (sessionId: string, networking: CloudConfig['networking']) => Promise<SandboxHost>

/** Tries a sandbox out, and refuses all sessions if that fails. */
export async function createBubblewrapSandboxes(root: string, options: SandboxOptions): Promise<Sandboxes> {
  const remove = (sessionId: string): Promise<void> => removeFolder(join(root, sessionId))
  const trialId = `trial-${crypto.randomUUID()}`
  try {
    if (process.platform !== 'linux') throw new Error(`this is ${process.platform}`)
    const sessionLimits = await fitLimits(options.sessionLimits)
    const openHost = await prepareHosts(root, { ...options, sessionLimits })
    await placeUploads(join(root, trialId), [])
    const trial = await openHost(trialId, NO_NETWORK)
    const managers = await findManagers(trial).finally(() => trial.close())
    options.log('info', describeLimits(sessionLimits))
    return {
      unavailable: undefined,
      findUnsupported: (config) => findUnsupportedPackages(config, managers),
      open: (spec) => open(join(root, spec.sessionId), spec, openHost),
      remove,
    }
  } catch (error) {
    // Clients are told the remedy. The cause may name the server's paths.
    options.log('warn', `The sandbox did not start: ${errorMessage(error)}`)
    const unavailable = `The server has no sandbox. ${REMEDY}`
    return { unavailable, findUnsupported: () => undefined, open: () => Promise.reject(new Error(unavailable)), remove }
  } finally {
    await remove(trialId)
  }
}

async function prepareHosts(root: string, options: SandboxOptions): Promise<OpenHost> {
  const systemMounts = await listSystemMounts(options.dataFolder)
  return async (sessionId, networking) => {
    const folder = join(root, sessionId)
    const uid = chooseUser(sessionId)
    for (const name of Object.keys(WRITABLE)) {
      await mkdir(join(folder, name), { recursive: true })
      if (uid !== undefined) await chown(join(folder, name), uid, uid)
    }
    const mounts = [...systemMounts, ...listSessionMounts(folder)]
    const onExcess = (reason: string): void => options.log('warn', reason, { session_id: sessionId })
    const fixed = { mounts, uid, limits: options.sessionLimits, onExcess }
    return createSandboxHost(() => Instance.start({ ...fixed, proxy: createProxy({ ...options, networking }) }))
  }
}

/** Root owns the machine's files and has no limit on processes, so it gives each session an id that no account has. */
function chooseUser(sessionId: string): number | undefined {
  if (process.getuid?.() !== 0) return undefined
  return 0x7000_0000 + createHash('sha256').update(sessionId).digest().readUIntBE(0, 3)
}

async function open(folder: string, { sessionId, config, uploads }: SandboxSpec, openHost: OpenHost): Promise<Sandbox> {
  await placeUploads(folder, uploads)
  const receipt = join(folder, 'packages-installed')
  if (listPackages(config).length > 0 && !(await exists(receipt))) {
    const installer = await openHost(sessionId, config.networking)
    await installPackages(installer, config).finally(() => installer.close())
    await writeFile(receipt, '')
  }
  const host = await openHost(sessionId, config.networking)
  return {
    options: { host, ...WORKING_FOLDERS },
    folders: FOLDERS,
    async *outputs() {
      // Nothing may change the files while they are read.
      await host.close()
      yield* listOutputs(join(folder, 'outputs'))
    },
    close: () => host.close(),
  }
}
