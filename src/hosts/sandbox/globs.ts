import { join } from 'node:path'
import { errorCode } from '../../util/text.js'
import { runHelper, type SandboxContext, unenforceable } from './context.js'

const MAX_MATCHES = 500
const WILDCARD = /[*?[{\\]/

/** The operating system knows paths and not patterns, so a pattern stands for the files that match it now. */
export async function expand(pattern: string, { host, environment }: SandboxContext): Promise<string[]> {
  const whole = pattern.replace(/(\/\*\*)+$/, '') || '/'
  const parts = whole.split('/')
  const wild = parts.findIndex((part) => WILDCARD.test(part))
  // A real name may have brackets in it.
  if (wild < 0 || (await host.stat(whole))) return [whole]
  const folder = parts.slice(0, wild).join('/') || '/'
  if ((await host.stat(folder))?.kind !== 'folder') return []

  const glob = `/${parts.slice(wild).join('/')}`
  const flags = ['--files', '--hidden', '--no-ignore', '--no-config', '--no-messages', '--null', '--one-file-system']
  const argv = ['rg', ...flags, `--glob=${glob}`, `--glob=${glob}/**`, '.']
  const { output, errors } = await runHelper(host, { argv, cwd: folder, ...environment }).catch((error) => {
    throw errorCode(error) === 'ENOENT' ? unenforceable(`The pattern ${pattern} needs ripgrep on the host.`) : error
  })
  if (errors) throw unenforceable(`The pattern ${pattern} is not valid: ${errors}`)
  const names = output.split('\0').slice(0, -1)
  if (names.length > MAX_MATCHES) {
    throw unenforceable(`The pattern ${pattern} matches over ${MAX_MATCHES} files. Name their folders instead.`)
  }
  return names.map((name) => join(folder, name))
}
