import type { HostCommand } from '../../api/host.js'
import type { SandboxSettings } from '../../api/sandbox.js'
import type { Sandbox } from '../../ports/sandbox.js'
import { createConfiner } from './confiner.js'
import { runHelper, type SandboxContext, unenforceable } from './context.js'
import { FilePolicies } from './file-policy.js'
import { Placeholders } from './placeholders.js'
import { parseSandboxConfig } from './settings.js'

export { mergeSandboxSettings } from './settings.js'

/** Rejects, with the code `unsupported`, unless a trial command has run under the whole policy. */
export async function createSandbox(settings: SandboxSettings, context: SandboxContext): Promise<Sandbox> {
  const { host, root, environment } = context
  const config = parseSandboxConfig(settings)
  const info = await host.describe()
  const own = await host.realPath(`${info.tmp}/agent-kernel-${crypto.randomUUID().slice(-12)}`)
  const tmp = `${own}/tmp`
  const confiner = await createConfiner(config.network, info, {
    ...context,
    folder: `${own}/run`,
    tmp,
    bwrapPath: settings.bwrapPath,
  })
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
      return confiner.confine({ ...command, env, inherited }, await policies.current())
    },
    async close() {
      await confiner.close?.()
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

function without(names: string[], variables: HostCommand['env'] = {}): Record<string, string> {
  return Object.fromEntries(Object.entries(variables).filter(([name]) => !names.includes(name)))
}
