import type { HostCommand, HostInfo } from '../../api/host.js'
import { bubblewrapFlags } from './bubblewrap.js'
import { type SandboxContext, SYSTEM_PATH, unenforceable } from './context.js'
import type { FilePolicy } from './file-policy.js'
import { RELAY_FLAGS, withProxyRelay } from './proxy-relay.js'
import { type RuntimeOptions, SandboxRuntime } from './runtime.js'
import { confineWithSeatbelt } from './seatbelt.js'
import type { NetworkPolicy } from './settings.js'

/** In a user namespace these files seem to be a stranger's, for which ssh refuses to start. */
const SSH_INCLUDES = '/etc/ssh/ssh_config.d'

/** A platform's way to enforce a policy. */
export interface Confiner {
  confine(command: HostCommand, policy: FilePolicy): Promise<HostCommand>
  close?(): Promise<void>
}

type ConfinerOptions = Omit<RuntimeOptions, 'network'>

export async function createConfiner(
  network: NetworkPolicy,
  { local, platform }: HostInfo,
  options: ConfinerOptions,
): Promise<Confiner> {
  if (platform !== 'linux' && platform !== 'darwin') throw unenforceable(`It needs Linux or macOS, not ${platform}.`)
  if (!local && (platform !== 'linux' || typeof network !== 'string')) {
    throw unenforceable('On another host it needs Linux, and either no network or all of it.')
  }
  return platform === 'linux' ? createForLinux(network, options) : createForMacOS(network, options)
}

async function createForLinux(network: NetworkPolicy, options: ConfinerOptions): Promise<Confiner> {
  const bwrapPath = await findBubblewrap(options.bwrapPath, options.host)
  const confine = async (command: HostCommand, policy: FilePolicy, more: string[] = []): Promise<HostCommand> => {
    const flags = await bubblewrapFlags(policy, network === 'all', options.host)
    return { ...command, argv: [bwrapPath, ...flags, ...more, '--chdir', command.cwd, '--', ...command.argv] }
  }
  if (typeof network === 'string') return { confine }

  const runtime = await SandboxRuntime.find({ ...options, network, bwrapPath })
  return {
    async confine(command, policy) {
      const visible = [...policy.visible, runtime.folder, `${runtime.packageFolder}/vendor`]
      const hidden = [...policy.hidden, SSH_INCLUDES]
      return confine(await withProxyRelay(command, runtime), { ...policy, visible, hidden }, RELAY_FLAGS)
    },
    close: () => runtime.close(),
  }
}

async function createForMacOS(policy: NetworkPolicy, options: ConfinerOptions): Promise<Confiner> {
  if (policy === 'all') throw unenforceable("On macOS, list the allowed domains in place of '*'.")
  const network = policy === 'none' ? { allowedDomains: [], deniedDomains: [] } : policy
  const runtime = await SandboxRuntime.find({ ...options, network, bwrapPath: undefined })
  return { confine: (command, files) => confineWithSeatbelt(command, files, runtime), close: () => runtime.close() }
}

async function findBubblewrap(given: string | undefined, host: SandboxContext['host']): Promise<string> {
  const candidates = given ? [given] : SYSTEM_PATH.split(':').map((folder) => `${folder}/bwrap`)
  for (const path of candidates) {
    if (path.startsWith('/') && (await host.stat(path))?.kind === 'file') return path
  }
  throw unenforceable(
    `There is no ${candidates[0]}. Install bubblewrap, or give its absolute path as sandbox.bwrapPath.`,
  )
}
