import { resolve } from 'node:path'
import { AgentKernelError } from '../api/errors.js'
import type { Host } from '../api/host.js'
import { errorMessage } from '../util/text.js'
import type { Variables } from './variables/index.js'

const MACHINE_FOLDER = process.platform === 'darwin' ? '/Library/Application Support/ClaudeCode' : '/etc/claude-code'

/** The folders of an administrator's files, weakest first. The variable adds one, and cannot hide the machine's. */
export async function findPolicyFolders(
  local: Host,
  { AGENT_KERNEL_POLICY_DIR: added }: Pick<Variables, 'AGENT_KERNEL_POLICY_DIR'>,
): Promise<string[]> {
  try {
    const folders = (await local.stat(MACHINE_FOLDER)) ? [MACHINE_FOLDER] : []
    if (!added) return folders
    if ((await local.stat(resolve(added)))?.kind === 'folder') return [resolve(added), ...folders]
    throw new Error(`AGENT_KERNEL_POLICY_DIR names ${added}, but no folder is there.`)
  } catch (error) {
    return refuseWithoutPolicy(error)
  }
}

export function refuseWithoutPolicy(cause: unknown): never {
  const message = `No query starts until an administrator mends this machine's policy. ${errorMessage(cause)}`
  throw new AgentKernelError('invalid_option', message, { cause })
}
