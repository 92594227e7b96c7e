import { dirname, isAbsolute, join, relative, resolve, sep } from 'node:path'
import type { Host } from '../api/host.js'
import type { SettingSource } from '../api/index.js'
import { decodeText } from '../util/encoding.js'
import type { Environment } from '../util/objects.js'

const MAX_GIT_LINK_BYTES = 4096

/** Where a query's files are, and which of them it wants. */
export interface ConfigPaths {
  cwd: string
  /** The `projectConfigRoot` option, else `cwd`. */
  projectRoot: string
  /** The top of the git checkout that holds `projectRoot`. Absent if there is none, or no project file is wanted. */
  repositoryRoot?: string
  /** Holds the project, and may be another machine. */
  host: Host
  /** Holds the user's files, plugins and a `settings` path. */
  local: Host
  configDir: string
  /** The folders on this machine that hold an administrator's files, weakest first. */
  policyFolders: readonly string[]
  /** On this machine. */
  home: string
  /** What `~` means in permission rules and folders. */
  hostHome: string
  env: Environment
  sources: readonly SettingSource[]
  trustProject: boolean | undefined
  /** Reports a file that is malformed or was left out. */
  warn(text: string): void
}

/** The nearest folder that has a `.git`. A worktree or a submodule has one of its own, so the search ends there. */
export async function findRepositoryRoot(host: Host, start: string): Promise<string | undefined> {
  const folders = listAncestors(start)
  const found = await Promise.all(folders.map((folder) => host.stat(join(folder, '.git')).catch(() => undefined)))
  return folders.findLast((_, index) => found[index])
}

/** The folders from the repository's root down to the project's parent. A home folder kept in git is no project. */
export function listParentProjects({ repositoryRoot, projectRoot, hostHome }: ConfigPaths): string[] {
  if (repositoryRoot === undefined) return []
  const parents = listAncestors(projectRoot).slice(0, -1)
  return parents.filter((folder) => stepsBelow(repositoryRoot, folder) && !stepsBelow(folder, hostHome))
}

/** The checkout that a linked worktree belongs to. Nothing for any other repository. */
export async function findMainCheckout(host: Host, root: string | undefined): Promise<string | undefined> {
  if (root === undefined) return undefined
  // In all but a worktree or a submodule, `.git` is a folder and the read fails.
  const bytes = await host.readFile(join(root, '.git'), { length: MAX_GIT_LINK_BYTES }).catch(() => undefined)
  const checkout = bytes && /^gitdir: (.*)\.git\/worktrees\/[^/]+$/.exec(decodeText(bytes).trim())?.[1]
  return checkout === undefined ? undefined : host.realPath(resolve(root, checkout))
}

/** Where the links and imports of the file at `path` may lead: through the repository, unless it is untrusted. */
export function findProjectBoundary(paths: ConfigPaths, path: string): string {
  const { projectRoot, trustProject } = paths
  const isUntrusted = trustProject === false && stepsBelow(projectRoot, path)
  return isUntrusted ? projectRoot : (listParentProjects(paths)[0] ?? projectRoot)
}

/** From the root of the file system down to the folder itself. */
export function listAncestors(folder: string): string[] {
  return dirname(folder) === folder ? [folder] : [...listAncestors(dirname(folder)), folder]
}

export function locateSettingsFile(paths: ConfigPaths, source: SettingSource): { host: Host; path: string } {
  if (source === 'user') return { host: paths.local, path: join(paths.configDir, 'settings.json') }
  const name = source === 'local' ? 'settings.local.json' : 'settings.json'
  return { host: paths.host, path: join(paths.projectRoot, '.claude', name) }
}

/** In the home folder `.claude` is the user's own, and must not be read a second time as a project's. */
export function projectFolderIsUsers({ host, local, projectRoot, configDir, sources }: ConfigPaths): boolean {
  return host === local && sources.includes('user') && join(projectRoot, '.claude') === configDir
}

/** What the project's path patterns start from. A `cwd` outside the project's root is a second checkout of it. */
export function resolvePatternBase({ cwd, projectRoot }: ConfigPaths): string {
  return stepsBelow(projectRoot, cwd) ? projectRoot : cwd
}

/** The names that lead from `folder` down to `path`, or `undefined` if it is not inside. */
export function stepsBelow(folder: string, path: string): string[] | undefined {
  const way = relative(folder, path)
  const steps = way === '' ? [] : way.split(sep)
  return steps[0] === '..' || isAbsolute(way) ? undefined : steps
}
