import { readdir, readFile, stat } from 'node:fs/promises'
import { basename, dirname, join, resolve } from 'node:path'

/** The working folders of the repository that holds `folder`, if it has several. Git's own files say; git is not run. */
export async function listWorktrees(folder: string): Promise<string[]> {
  const gitDir = await findGitDir(folder)
  if (!gitDir) return []
  const common = (await readPathFile(join(gitDir, 'commondir'))) ?? gitDir
  const names = await readdir(join(common, 'worktrees')).catch(() => [])
  const links = await Promise.all(names.map((name) => readPathFile(join(common, 'worktrees', name, 'gitdir'))))
  const linked = links.flatMap((link) => (link ? dirname(link) : []))
  return linked.length > 0 && basename(common) === '.git' ? [dirname(common), ...linked] : linked
}

async function findGitDir(folder: string): Promise<string | undefined> {
  const path = join(folder, '.git')
  const stats = await stat(path).catch(() => undefined)
  if (stats) return stats.isFile() ? readPathFile(path) : path
  return dirname(folder) === folder ? undefined : findGitDir(dirname(folder))
}

/** Reads one of git's files that hold a path, which may be relative to the file. */
async function readPathFile(file: string): Promise<string | undefined> {
  const text = await readFile(file, 'utf8').catch(() => undefined)
  return text && resolve(dirname(file), text.replace(/^gitdir:/, '').trim())
}
