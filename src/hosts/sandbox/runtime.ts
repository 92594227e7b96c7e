// The sandbox runtime keeps its policy and proxies in module state and installs signal handlers, so it is never
// loaded here. Each command gets a process of it, which reads the policy from a file.
import { createRequire } from 'node:module'
import { join } from 'node:path'
import type { HostCommand } from '../../api/host.js'
import { isWithin } from '../../util/paths.js'
import { loadPeer } from '../../util/peer.js'
import { quoteForShell } from '../../util/shell-words.js'
import { systemError } from '../errors.js'
import { type SandboxContext, SYSTEM_PATH } from './context.js'
import type { FilePolicy } from './file-policy.js'
import type { NetworkPolicy } from './settings.js'

const PACKAGE = '@anthropic-ai/sandbox-runtime'
/** The runtime would let every sandbox on the machine write here. */
const COMMON_TMP = '/tmp/claude'

export async function confineWithRuntime(
  command: HostCommand,
  policy: FilePolicy,
  network: Exclude<NetworkPolicy, 'all'>,
  { host, own, tmp }: { host: SandboxContext['host']; own: string; tmp: string },
): Promise<HostCommand> {
  const purpose = 'A sandbox on macOS, or with a list of allowed domains,'
  const program = await loadPeer(PACKAGE, purpose, async () =>
    createRequire(import.meta.url).resolve(`${PACKAGE}/dist/cli.js`),
  )
  if (!(await host.stat(command.cwd))) throw systemError('ENOENT', `${command.cwd} does not exist.`)
  // Commands need the runtime's sockets and helper programs, and must not be able to replace them.
  const sockets = `${own}/run`
  const config = {
    network: network === 'none' ? { allowedDomains: [], deniedDomains: [] } : network,
    filesystem: {
      allowWrite: policy.writable,
      denyWrite: [...outermost(policy.readOnly), COMMON_TMP],
      allowRead: [...policy.visible, sockets, join(program, '../..')],
      denyRead: [...policy.hidden, COMMON_TMP],
    },
    ripgrep: { command: (await import('@vscode/ripgrep')).rgPath },
  }
  const file = `${sockets}/policy.json`
  await host.writeFile(file, Buffer.from(JSON.stringify(config)), { private: true })

  // The runtime itself is not confined, so nothing in the query's environment may choose the code that it runs.
  const { PATH = SYSTEM_PATH, NODE_OPTIONS, ...variables } = { ...command.inherited, ...command.env }
  const restored = [`PATH=${PATH}`, ...(NODE_OPTIONS ? [`NODE_OPTIONS=${NODE_OPTIONS}`] : [])]
  const words = ['env', ...restored, ...command.argv].map(quoteForShell).join(' ')
  const line = `cd ${quoteForShell(command.cwd)} && exec ${words}`
  const env = { ...variables, PATH: SYSTEM_PATH, TMPDIR: sockets, CLAUDE_CODE_TMPDIR: tmp }
  // Started in the project, it would put stand-ins for a dozen dotfiles there, and leave them if it were killed.
  const argv = [process.execPath, program, '--settings', file, '-c', line]
  return { ...command, argv, cwd: sockets, env, inherited: {} }
}

/** The runtime makes a stand-in for each missing path, which fails inside a folder that is read-only already. */
function outermost(paths: string[]): string[] {
  return paths.filter((path) => !paths.some((other) => other !== path && isWithin(path, other)))
}
