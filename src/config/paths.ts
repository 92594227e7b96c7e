import { isAbsolute, join, relative, sep } from 'node:path'
import type { Host } from '../api/host.js'
import type { SettingSource } from '../api/index.js'
import type { Environment } from '../util/objects.js'

/** Where a query's files are, and which of them it wants. */
export interface ConfigPaths {
  cwd: string
  /** The `projectConfigRoot` option, else `cwd`. */
  projectRoot: string
  /** Holds the project, and may be another machine. */
  host: Host
  /** Holds the user's files, plugins and a `settings` path. */
  local: Host
  configDir: string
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
