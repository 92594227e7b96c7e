import { resolve } from 'node:path'
import { DEFAULT_WORKSPACE, Keys } from '../../service/keys.js'
import { warn } from '../output.js'
import { createCommand, parse } from './parsing.js'

export const DATA_OPTION = [
  '--data <folder>',
  "where keys, files and the sessions' folders are kept",
  'agent-kernel-data',
] as const

export async function runKeys(args: string[]): Promise<number> {
  const command = createCommand('serve keys')
    .description("Manages clients' keys. A change takes effect at once, on running servers too.")
    .usage('create [workspace] | list | revoke <id> [options]')
    .argument('[action]', 'create, list or revoke', 'list')
    .argument('[name]', `for create, the key's workspace (default: "${DEFAULT_WORKSPACE}"); for revoke, its id`)
    .option(...DATA_OPTION)
  if (!parse(command, args)) return 0
  const [action, name] = command.processedArgs as [string, string?]
  const folder = resolve(command.opts<{ data: string }>().data)
  const keys = new Keys(folder)

  if (action === 'create') {
    const { id, workspace, key } = await keys.create(name ?? DEFAULT_WORKSPACE)
    warn(`Made ${id} in ${folder}, for the workspace ${workspace}. The key is shown only now.`)
    console.log(key)
  } else if (action === 'revoke' && name) await keys.revoke(name)
  else if (action === 'list' && !name) {
    const found = await keys.list()
    for (const { id, workspace, createdAt } of found) console.log(`${id}  ${createdAt}  ${workspace}`)
    if (found.length === 0) warn(`There are no keys in ${folder}.`)
  } else throw new Error(`Use: agent-kernel serve keys ${command.usage()}`)
  return 0
}
