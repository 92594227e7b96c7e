import { AgentKernelError } from '../api/errors.js'
import { codeOf } from './text.js'

/** Loads an optional peer dependency, or says how to install it. */
export async function loadPeer<Module>(name: string, purpose: string, load: () => Promise<Module>): Promise<Module> {
  try {
    return await load()
  } catch (cause) {
    if (!codeOf(cause)?.endsWith('MODULE_NOT_FOUND')) throw cause
    throw new AgentKernelError('missing_peer', `${purpose} needs a package that is missing: npm install ${name}`, {
      cause,
    })
  }
}
