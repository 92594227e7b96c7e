import type { Environment } from '../../util/objects.js'
import { VARIABLES } from './index.js'
import { isOn } from './schemas.js'

const SECRETS = Object.entries(VARIABLES).filter(([, { secret }]) => secret)

/**
 * The environment for a child process: the query's, less what pays for the model. A cloud's general credentials go
 * only while that cloud is the provider, since commands may need them otherwise.
 */
export function withoutSecrets(env: Environment): Environment {
  const rest = { ...env }
  for (const [name, { secret }] of SECRETS) {
    if (typeof secret !== 'string' || isOn(env[secret])) delete rest[name]
  }
  return rest
}
