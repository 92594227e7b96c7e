import { access, readFile } from 'node:fs/promises'
import { dirname, join, normalize, relative } from 'node:path'
import { decodeText } from '../../util/encoding.js'
import { errorCode, head } from '../../util/text.js'
import { capture, splitAtNul } from './capture.js'
import { readText, splitLines } from './source.js'
import type { ScopeContext, Subject } from './subject.js'
import type { Target } from './target.js'

const LIST_FILES = [
  ...['rg', '--no-config', '--no-ignore-messages', '--hidden', '--no-require-git', '--no-ignore-dot', '--null'],
  ...['--files', '--glob=!{.git,.hg,.svn,.jj,node_modules}', '--'],
]

/** The files under the target's paths, less those that git ignores. */
export async function openProject({ root, paths, missing }: Target, { env, signal }: ScopeContext): Promise<Subject> {
  if (missing[0]) throw new Error(`${join(root, missing[0])} does not exist.`)
  const argv = [...LIST_FILES, ...paths.map((path) => `./${path}`)]
  const { output, code, errors } = await capture({ argv, cwd: root, inherited: env }, signal).catch((error) => {
    throw errorCode(error) === 'ENOENT' ? new Error('A review needs ripgrep (rg), which is not installed.') : error
  })
  const below = relative((await findRepository(root)) ?? root, root)

  return {
    pathPrefix: below && `${below}/`,
    paths: splitAtNul(output).map(normalize),
    // 1 says that there are no files.
    shortfalls: code === 0 || code === 1 ? [] : [`Some files could not be listed: ${head(errors, 500)}`],
    async readTrusted(wanted) {
      const texts = new Map<string, string>()
      for (const path of wanted) {
        const bytes = await readFile(join(root, path)).catch((error) => {
          if (errorCode(error) !== 'ENOENT') throw error
        })
        if (bytes) texts.set(path, decodeText(bytes))
      }
      return texts
    },
    open: async () => async (path) => {
      const text = await readText(join(root, path))
      return text.trim() ? { path, lines: splitLines(text) } : undefined
    },
  }
}

async function findRepository(folder: string): Promise<string | undefined> {
  try {
    await access(join(folder, '.git'))
    return folder
  } catch {
    return dirname(folder) === folder ? undefined : findRepository(dirname(folder))
  }
}
