// An environment's packages are installed in the session's home folder, by commands in its sandbox.
import type { Host } from '../../../hosts/index.js'
import { withDeadline } from '../../../util/deadline.js'
import { errorMessage } from '../../../util/text.js'
import type { CloudConfig } from '../../wire.js'
import { run } from '../run.js'
import { listPackages } from '../unsupported.js'
import { HOME } from './mounts.js'

const INSTALL_MS = 600_000

const INSTALLERS: Record<string, [program: string, ...args: string[]]> = {
  pip: ['pip3', 'install', '--user', '--quiet', '--no-input', '--no-warn-script-location', '--'],
  npm: ['npm', 'install', '--global', '--no-audit', '--no-fund', '--loglevel=error', '--'],
}

/** They make the session's own `pip install` and `npm install --global` work too. */
export const PACKAGE_VARIABLES = {
  PIP_BREAK_SYSTEM_PACKAGES: '1',
  PIP_DISABLE_PIP_VERSION_CHECK: '1',
  NPM_CONFIG_PREFIX: `${HOME}/.local`,
  NPM_CONFIG_UPDATE_NOTIFIER: 'false',
  NODE_PATH: `${HOME}/.local/lib/node_modules`,
}

/** The package managers whose programs a sandbox has. */
export async function findManagers(host: Host): Promise<string[]> {
  const tests = Object.entries(INSTALLERS).map(
    ([name, [program]]) => `command -v ${program} >/dev/null && echo ${name}`,
  )
  return (await run(host, ['bash', '-c', `${tests.join('; ')}; true`])).split('\n').filter(Boolean)
}

export function findUnsupportedPackages(config: Partial<CloudConfig>, managers: string[]): string | undefined {
  const [manager] = listPackages(config).find(([name]) => !managers.includes(name)) ?? []
  if (!manager) return undefined
  const program = INSTALLERS[manager]?.[0]
  const reason = program ? `the server has no ${program} under /usr` : 'only pip and npm packages are installed'
  return `config.packages.${manager} is not supported: ${reason}. Sessions can use what is installed on the server.`
}

export async function installPackages(host: Host, config: CloudConfig): Promise<void> {
  const limit = { ms: INSTALL_MS, message: `It took more than ${INSTALL_MS / 60_000} minutes.`, signals: [] }
  for (const [manager, names] of listPackages(config)) {
    const argv = [...(INSTALLERS[manager] as string[]), ...names]
    await withDeadline(limit, (signal) => run(host, argv, { signal })).catch((error: unknown) => {
      throw new Error(`config.packages.${manager} could not be installed. ${errorMessage(error)}`)
    })
  }
}
