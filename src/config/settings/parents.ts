// In a package of a monorepo, the deny and ask rules of the folders above it hold too.
import type { Settings } from '../../api/index.js'
import { formatRule, parseRule, splitRules } from '../../permissions/index.js'
import type { RuleSet } from '../../ports/project.js'
import { runInSlice } from '../../util/time-slice.js'
import { type ConfigPaths, listParentProjects } from '../paths.js'
import { mergeLayers, readLayers } from './layers.js'
import type { LoadedSettings } from './types.js'

const PATH_TOOLS = ['Read', 'Edit', 'Write', 'MultiEdit', 'NotebookEdit', 'Glob', 'Grep']

export async function readParentSettings(
  paths: ConfigPaths,
): Promise<{ rules: RuleSet[]; folders: LoadedSettings['parents'] }> {
  const sources = paths.sources.filter((source) => source !== 'user')
  const sets: RuleSet[] = []
  const folders: LoadedSettings['parents'] = []
  for (const base of listParentProjects(paths)) {
    const layers = await readLayers({ ...paths, projectRoot: base, sources }, {})
    folders.push({ folder: base, settings: mergeLayers(layers) })
    for (const { source, path, settings } of layers) {
      if (settings.hooks?.PreToolUse?.length && paths.trustProject !== false) {
        paths.warn(`${path}: its hooks are not run in a folder below. Pass projectConfigRoot to use them.`)
      }
      for (const behavior of ['deny', 'ask'] as const) {
        const rules = await runInSlice(() =>
          settings.permissions?.[behavior]?.flatMap(splitRules).flatMap(withAnchoredCopy),
        )
        if (rules?.length) sets.push({ behavior, rules, source: `${source}Settings`, base })
      }
    }
  }
  return { rules: sets, folders }
}

/** The settings for what a folder above the package brings: the query's, and all that the folder's own turn off. */
export function withParentLimits(effective: Settings, parent: Settings): Settings {
  const choosesServers = effective.enabledMcpjsonServers ?? effective.enableAllProjectMcpServers
  const { enabledMcpjsonServers, enableAllProjectMcpServers } = choosesServers === undefined ? parent : effective
  return {
    ...effective,
    enabledMcpjsonServers,
    enableAllProjectMcpServers,
    disabledMcpjsonServers: [parent, effective].flatMap((each) => each.disabledMcpjsonServers ?? []),
    deniedMcpServers: [parent, effective].flatMap((each) => each.deniedMcpServers ?? []),
    skillOverrides: { ...parent.skillOverrides, ...effective.skillOverrides },
    disableSkillShellExecution: parent.disableSkillShellExecution || effective.disableSkillShellExecution,
  }
}

/** A relative path starts from `cwd`, but its author meant the folder of the file. Both readings hold. */
function withAnchoredCopy(rule: string): string[] {
  const { toolName = '', ruleContent } = parseRule(rule) ?? {}
  if (!ruleContent || !PATH_TOOLS.includes(toolName) || /^[/~]/.test(ruleContent)) return [rule]
  const pattern = ruleContent.replace(/^\.\//, '')
  const isAnyDepth = !pattern.replace(/\/(\*\*)?$/, '').includes('/')
  return [rule, formatRule({ toolName, ruleContent: `/${isAnyDepth ? '**/' : ''}${pattern}` })]
}
