import type { Config } from '../../config/index.js'
import { describeAccount } from '../../query/account.js'
import { loadStandaloneConfig } from '../../query/resolve-config.js'
import { warn } from '../output.js'
import { createCommand, parse } from './parsing.js'

type AuthMethod = 'api_key' | 'api_key_helper' | 'oauth_token' | 'third_party' | 'none'

export async function run(args: string[]): Promise<number> {
  const command = createCommand('auth')
    .description('Says which credentials a query would use, without trying them. Exits with 1 if there are none.')
    .argument('<action>', 'status')
    .option('--json', 'print JSON, which is the default')
    .option('--text', 'print a line of text')
  if (!parse(command, args)) return 0
  if (command.args[0] !== 'status') {
    throw new Error('auth has only the action status. To sign in, set ANTHROPIC_API_KEY or choose a provider.')
  }

  const config = await loadStandaloneConfig({ stderr: warn })
  const authMethod = findAuthMethod(config)
  const status = { loggedIn: authMethod !== 'none', authMethod, ...describeAccount(config) }
  const line = status.loggedIn
    ? `Provider: ${config.provider.name}. Credentials: ${status.apiKeySource ?? authMethod}.`
    : 'Not logged in. Set ANTHROPIC_API_KEY, or choose another provider.'
  process.stdout.write(`${command.opts().text ? line : JSON.stringify(status, null, 2)}\n`)
  return status.loggedIn ? 0 : 1
}

/** By the reference's names, in which any bearer token is an `oauth_token`. */
function findAuthMethod({ provider, variables, apiKeySource }: Config): AuthMethod {
  if (provider.name !== 'anthropic' || variables.AGENT_KERNEL_PROVIDER) return 'third_party'
  if (apiKeySource !== 'none') return apiKeySource === 'apiKeyHelper' ? 'api_key_helper' : 'api_key'
  return variables.ANTHROPIC_AUTH_TOKEN ? 'oauth_token' : 'none'
}
