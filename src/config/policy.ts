import { join, resolve } from 'node:path'
import type { Options } from '../api/index.js'
import { MCP_TOKEN_FOLDER } from '../permissions/guarded-paths.js'
import { createPolicy, type Policy } from '../permissions/index.js'
import type { RuleSet } from '../ports/project.js'
import { type ConfigPaths, stepsBelow } from './paths.js'
import type { LoadedSettings } from './settings/types.js'

/** The mode, rules and folders that the options and the settings give, before anything is approved in a session. */
export async function loadPolicy(options: Options, settings: LoadedSettings, paths: ConfigPaths): Promise<Policy> {
  const { permissions = {}, sandbox, autoMode } = settings.effective
  const folders = [...(options.additionalDirectories ?? []), ...(permissions.additionalDirectories ?? [])]
  const fromOptions = (behavior: RuleSet['behavior'], rules: readonly string[] = []): RuleSet => ({
    behavior,
    rules,
    source: 'cliArg',
    base: paths.cwd,
  })
  const skillRules = options.skills === 'all' ? ['Skill'] : options.skills?.map((name) => `Skill(${name})`)
  const allowed = settings.effective.allowManagedPermissionRulesOnly
    ? []
    : [...(options.allowedTools ?? []), ...(skillRules ?? [])]

  const directories = await Promise.all(folders.map((folder) => resolveFolder(paths, folder)))
  const input = {
    mode: options.permissionMode ?? permissions.defaultMode ?? 'default',
    cwd: paths.cwd,
    home: paths.hostHome,
    directories,
    tokenFolder: await findTokenFolder(paths, [paths.cwd, ...directories]),
    rules: [...settings.rules, fromOptions('allow', allowed), fromOptions('deny', options.disallowedTools)],
    blockReadsOutside: permissions.blockReadsOutsideWorkingDirectories ?? false,
    blockReadsExempt: await resolveExemptPaths(permissions.blockReadsExemptPaths ?? [], paths),
    autoMode,
    blockWritesOutside: permissions.blockWritesOutsideWorkingDirectories ?? false,
    autoAllowSandboxed: options.sandbox?.autoAllowBashIfSandboxed ?? sandbox?.autoAllowBashIfSandboxed ?? true,
  }
  return createPolicy(input, paths.warn)
}

/** Elsewhere, a command that reaches it needs approval anyway. */
async function findTokenFolder({ host, configDir }: ConfigPaths, directories: string[]): Promise<string | undefined> {
  const folder = join(configDir, MCP_TOKEN_FOLDER)
  if (!directories.some((each) => stepsBelow(each, folder))) return undefined
  return (await host.stat(folder).catch(() => undefined)) && folder
}

function resolveExemptPaths(given: readonly string[], paths: ConfigPaths): Promise<string[]> {
  const plain = given.map((path) => path.replace(/\/\*\*$/, '')).filter((path) => path.trim() !== '')
  for (const path of plain.filter((each) => /[*?]/.test(each))) {
    paths.warn(`permissions.blockReadsExemptPaths takes files and folders, so the pattern ${path} exempts nothing.`)
  }
  return Promise.all(plain.map((path) => resolveFolder(paths, path)))
}

/** The real path on the host of a folder as a user writes it: relative to `cwd`, or to `~`. */
export function resolveFolder({ host, cwd, hostHome }: ConfigPaths, folder: string): Promise<string> {
  const expanded = folder.replace(/^~(?=\/|$)/, () => hostHome)
  return host.realPath(resolve(cwd, expanded))
}
