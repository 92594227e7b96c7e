import type { HostCommand, HostInfo } from '../../api/host.js'
import type { SandboxSettings } from '../../api/sandbox.js'
import type { Sandbox } from '../../ports/sandbox.js'
import { bubblewrapFlags, forLinux } from './bubblewrap.js'
import { runHelper, type SandboxContext, SYSTEM_PATH, unenforceable } from './context.js'
import { FilePolicies, type FilePolicy } from './file-policy.js'
import { Placeholders } from './placeholders.js'
import { confineWithRuntime } from './runtime.js'
import { type NetworkPolicy, parseSandboxConfig } from './settings.js'

export { mergeSandboxSettings } from './settings.js'

type Confiner = (command: HostCommand, policy: FilePolicy) => Promise<HostCommand>

/** Rejects, with the code `unsupported`, unless a trial command has run under the whole policy. */
export async function createSandbox(settings: SandboxSettings, context: SandboxContext): Promise<Sandbox> {
  const { host, root, environment } = context
  const config = parseSandboxConfig(settings)
  const info = await host.describe()
  // Sockets are made below it, and the path of one may have about 100 bytes.
  const own = await host.realPath(`${info.tmp}/agent-kernel-${crypto.randomUUID().slice(-12)}`)
  const tmp = `${own}/tmp`
  const confiner = await createConfiner(config.network, settings, info, { host, own, tmp })
  const placeholders = new Placeholders(context)
  const allowWrite = [...config.allowWrite, tmp]
  const policies = new FilePolicies(
    { ...config, allowWrite, denyRead: [...config.denyRead, own] },
    context,
    placeholders,
  )

  const sandbox: Sandbox = {
    autoAllows: settings.autoAllowBashIfSandboxed ?? true,
    allowsOptOut: settings.allowUnsandboxedCommands === true,
    excluded: config.excluded,
    async confine(command) {
      const env = { ...without(config.withheldVariables, command.env), TMPDIR: tmp }
      const inherited = without(config.withheldVariables, command.inherited)
      return confiner({ ...command, env, inherited }, await policies.current())
    },
    async close() {
      await Promise.allSettled([placeholders.vacate(), host.remove(own)])
    },
  }

  try {
    await host.writeFile(`${tmp}/.keep`, new Uint8Array(), { private: true })
    const trial = await runHelper(host, await sandbox.confine({ argv: ['true'], cwd: root, ...environment }))
    if (!trial.ok) throw unenforceable(`A trial command failed: ${trial.errors}`)
    return sandbox
  } catch (error) {
    await sandbox.close()
    throw error
  }
}

async function createConfiner(
  network: NetworkPolicy,
  settings: SandboxSettings,
  { local, platform }: HostInfo,
  site: Parameters<typeof confineWithRuntime>[3],
): Promise<Confiner> {
  if (platform === 'linux' && typeof network === 'string') {
    const program = await findBubblewrap(settings.bwrapPath, site.host)
    return async (command, policy) => {
      const flags = await bubblewrapFlags(policy, network === 'all', site.host)
      return { ...command, argv: [program, ...flags, '--chdir', command.cwd, '--', ...command.argv] }
    }
  }
  if (platform !== 'linux' && platform !== 'darwin') throw unenforceable(`It needs Linux or macOS, not ${platform}.`)
  if (!local) throw unenforceable('On another host it needs Linux, and either no network or all of it.')
  if (network === 'all') throw unenforceable("On macOS, list the allowed domains in place of '*'.")
  return (command, policy) =>
    confineWithRuntime(command, platform === 'linux' ? forLinux(policy) : policy, network, site)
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

function without(names: string[], variables: HostCommand['env'] = {}): Record<string, string> {
  return Object.fromEntries(Object.entries(variables).filter(([name]) => !names.includes(name)))
}
