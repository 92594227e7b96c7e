import * as v from 'valibot'
import type { HookMatcherSettings, Settings } from '../../api/index.js'
import { isRecord } from '../../util/objects.js'
import { locatePaths } from '../json.js'
import { SETTINGS } from './entries.js'
import { MALFORMED_HOOK } from './hooks.js'
import { splitKey } from './keys.js'
import { object } from './schemas.js'

type Path = (string | number)[]

export interface SettingsIssue {
  path: Path
  problem: string
  /** A known key of the wrong type, which casts doubt on the whole file. Otherwise one entry is left out. */
  fatal: boolean
}

const MAX_REPORTED = 10

const SCHEMA = buildSchema()

function buildSchema(): v.GenericSchema {
  const fields: Record<string, v.GenericSchema> = {}
  const groups = new Map<string, typeof fields>()
  for (const [key, { schema }] of Object.entries(SETTINGS)) {
    const [name, inner] = splitKey(key)
    if (inner === undefined) fields[name] = schema
    else groups.set(name, { ...groups.get(name), [inner]: schema })
  }
  for (const [name, group] of groups) fields[name] = object(group)
  return object(fields)
}

/** A copy of the settings in which every key that the kernel reads has its declared type. */
export function checkSettings(value: unknown): { usable: Settings; faults: SettingsIssue[] } {
  const { output, issues = [] } = v.safeParse(SCHEMA, value)
  const assessed = issues.map(assessIssue)
  // The deepest go first, since what replaces a group of hooks has other members.
  const losses = assessed.map(({ lost }) => lost).sort((a, b) => b.length - a.length)
  const usable = losses.some((path) => path.length === 0) ? {} : removeValues(output, losses)
  return { usable: usable as Settings, faults: assessed.map(({ fault }) => fault) }
}

/** Says how bad an issue is, and the path of the value that it costs. */
function assessIssue({ path: steps, message: problem }: v.BaseIssue<unknown>): { fault: SettingsIssue; lost: Path } {
  const keys = (steps ?? []).map(({ key }) => key as string | number)
  const last = steps?.at(-1)
  const isMissing = last?.origin === 'key' && last.value === undefined
  const path = isMissing ? keys.slice(0, -1) : keys
  const isBadKey = last?.origin === 'key' && !isMissing
  if (isBadKey || isLenient(path)) return { fault: { path, problem, fatal: false }, lost: path }

  // A fault anywhere in an item of a list costs that item.
  const item = path.findLastIndex((step) => typeof step === 'number')
  return { fault: { path, problem, fatal: item < 0 }, lost: item < 0 ? path : path.slice(0, item + 1) }
}

function isLenient(path: Path): boolean {
  const depth = Object.hasOwn(SETTINGS, path.slice(0, 2).join('.')) ? 2 : 1
  return SETTINGS[path.slice(0, depth).join('.')]?.isLenient?.(path.slice(depth)) ?? false
}

/** Changes `root`, which is safe: the schema has copied every object and list on the way to a fault. */
function removeValues(root: unknown, paths: Path[]): unknown {
  type Container = Record<string | number, unknown> | undefined
  const lists = new Set<unknown[]>()
  for (const path of paths) {
    const parent = path.slice(0, -1).reduce((node, step) => node?.[step] as Container, root as Container)
    const key = path.at(-1) as string | number
    if (parent && path[0] === 'hooks' && typeof key === 'number') parent[key] = replaceHook(parent[key], path)
    else delete parent?.[key]
    if (Array.isArray(parent)) lists.add(parent)
  }
  // The gaps are closed last, since the paths hold indexes.
  for (const list of lists) {
    const kept = list.filter((item) => item !== undefined)
    list.length = 0
    for (const item of kept) list.push(item)
  }
  return root
}

/** `path` leads to a hook, or to a group of them, whose matcher is kept if it is usable. */
function replaceHook(lost: unknown, path: Path): unknown {
  if (path.length > 3) return MALFORMED_HOOK
  const matcher = isRecord(lost) && typeof lost.matcher === 'string' && { matcher: lost.matcher }
  return { ...matcher, hooks: [MALFORMED_HOOK] }
}

/** As `checkSettings`, for an object of which only `hooks` matters. */
export function checkHooks(value: unknown): { usable: Record<string, HookMatcherSettings[]>; faults: SettingsIssue[] } {
  const { usable, faults } = checkSettings({ hooks: value })
  return { usable: usable.hooks ?? {}, faults }
}

/** A sentence for each of the first few faults. With the JSON text, it has the line and column. */
export async function describeFaults(faults: SettingsIssue[], name: string, json?: string): Promise<string[]> {
  const shown = faults.slice(0, MAX_REPORTED)
  const paths = shown.map(({ path }) => path)
  const positions = json !== undefined && shown.length > 0 ? await locatePaths(json, paths) : []
  return shown.map(({ path, problem, fatal }, index) => {
    const outcome = fatal ? '' : `, so it is ${isRestriction(path) ? 'NOT in force' : 'left out'}`
    return `${name}${positions[index] ?? ''}: ${path.join('.') || 'the value'} ${problem}${outcome}.`
  })
}

/** Whether the value at this path holds the agent back, so that losing it permits more. */
export function isRestriction(path: Path): boolean {
  return path.some((step) => /^(deny|permissions|denied\w+)$/i.test(String(step))) && !path.includes('allow')
}
