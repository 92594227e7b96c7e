// In a package of a monorepo, the deny and ask rules of the folders above it hold too.
import { formatRule, parseRule, splitRules } from '../../permissions/index.js'
import type { RuleSet } from '../../ports/project.js'
import { runInSlice } from '../../util/time-slice.js'
import { type ConfigPaths, listParentProjects } from '../paths.js'
import { readLayers } from './layers.js'

const PATH_TOOLS = ['Read', 'Edit', 'Write', 'MultiEdit', 'NotebookEdit', 'Glob', 'Grep']

export async function readParentRules(paths: ConfigPaths): Promise<RuleSet[]> {
  const sources = paths.sources.filter((source) => source !== 'user')
  const sets: RuleSet[] = []
  for (const base of listParentProjects(paths)) {
    for (const { source, path, settings } of await readLayers({ ...paths, projectRoot: base, sources }, {})) {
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
  return sets
}

/** A relative path starts from `cwd`, but its author meant the folder of the file. Both readings hold. */
function withAnchoredCopy(rule: string): string[] {
  const { toolName = '', ruleContent } = parseRule(rule) ?? {}
  if (!ruleContent || !PATH_TOOLS.includes(toolName) || /^[/~]/.test(ruleContent)) return [rule]
  const pattern = ruleContent.replace(/^\.\//, '')
  const isAnyDepth = !pattern.replace(/\/(\*\*)?$/, '').includes('/')
  return [rule, formatRule({ toolName, ruleContent: `/${isAnyDepth ? '**/' : ''}${pattern}` })]
}
