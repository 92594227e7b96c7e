import { HOOK_EVENTS } from '../../api/constants.js'
import type { HookMatcherSettings, Settings } from '../../api/index.js'
import { PERMISSION_MODES } from '../../permissions/modes.js'
import { isRecord } from '../../util/objects.js'
import { nearest } from '../../util/text.js'
import { positionsOf } from '../json.js'

type Path = (string | number)[]

export interface Fault {
  path: Path
  problem: string
  /** A known key of the wrong type, which casts doubt on the whole file. Otherwise one entry is left out. */
  fatal: boolean
}

/** Gives the usable part of a value, and notes what is wrong with the rest. */
type Check = (value: unknown, path: Path, faults: Fault[]) => unknown

const MAX_REPORTED = 10

function kind(name: string, fits: (value: unknown) => boolean): Check {
  return (value, path, faults) => {
    if (fits(value)) return value
    faults.push({ path, problem: `must be ${name}`, fatal: true })
    return undefined
  }
}

/** A fault anywhere in the value costs that value and nothing else. */
function entry(check: Check): Check {
  return (value, path, faults) => {
    const found: Fault[] = []
    const usable = check(value, path, found)
    for (const fault of found) faults.push({ ...fault, fatal: false })
    return found.some(({ fatal }) => fatal) ? undefined : usable
  }
}

function listOf(item: Check): Check {
  return (value, path, faults) => {
    if (!Array.isArray(value)) return aList(value, path, faults)
    const items = value.map((member, index) => entry(item)(member, [...path, index], faults))
    return items.filter((member) => member !== undefined)
  }
}

/** `null` counts as absent. */
function recordOf(member: Check): Check {
  return (value, path, faults) => {
    if (!isRecord(value)) return anObject(value, path, faults)
    const present = Object.entries(value).filter(([, given]) => given !== null && given !== undefined)
    const checked = present.map(([key, given]) => [key, member(given, [...path, key], faults)])
    return Object.fromEntries(checked.filter(([, usable]) => usable !== undefined))
  }
}

/** Other keys pass, since other programs share these files, unless they are a known key in another letter case. */
function objectOf(fields: Record<string, Check>, required: string[] = []): Check {
  const known = new Map(Object.keys(fields).map((name) => [name.toLowerCase(), name]))
  const members = recordOf((value, path, faults) => {
    const key = String(path.at(-1))
    const meant = known.get(key.toLowerCase())
    if (meant === undefined) return value
    if (meant === key) return fields[key]?.(value, path, faults)
    faults.push({ path, problem: `must be spelled ${meant}`, fatal: false })
    return undefined
  })
  return (value, path, faults) => {
    const usable = members(value, path, faults)
    const missing = isRecord(value) && required.find((name) => (value[name] ?? undefined) === undefined)
    if (missing) faults.push({ path, problem: `needs "${missing}"`, fatal: true })
    return usable
  }
}

const oneOf = (...names: readonly string[]): Check =>
  kind(names.map((name) => `"${name}"`).join(' or '), (value) => names.includes(value as string))
const aList = kind('a list', Array.isArray)
const anObject = kind('an object', isRecord)
const text = kind('a string', (value) => typeof value === 'string')
const flag = kind('true or false', (value) => typeof value === 'boolean')
const amount = kind('a number that is not negative', (value) => typeof value === 'number' && value >= 0)
const texts = listOf(text)

const variable: Check = (value, path, faults) =>
  typeof value === 'number' || typeof value === 'boolean' ? String(value) : text(value, path, faults)

const commandHook = objectOf({ command: text, timeout: entry(amount), args: texts, if: text }, ['type', 'command'])

const hook: Check = (value, path, faults) => {
  if (!isRecord(value) || (value.type ?? 'command') === 'command') return commandHook(value, path, faults)
  faults.push({ path, problem: 'is not of the type "command", the only one that is run', fatal: false })
  return undefined
}

const matchers = listOf(objectOf({ matcher: text, hooks: listOf(hook) }, ['hooks']))

const hooks = recordOf((value, path, faults) => {
  const event = String(path.at(-1))
  if (HOOK_EVENTS.some((known) => known === event)) return entry(matchers)(value, path, faults)
  const meant = nearest(event, HOOK_EVENTS)
  faults.push({ path, problem: `is not a hook event${meant ? ` (did you mean ${meant}?)` : ''}`, fatal: false })
  return undefined
})

const serverMatchers = listOf(objectOf({ serverName: text, serverCommand: texts, serverUrl: text }))
const prices = objectOf({ input: amount, output: amount, cacheRead: amount, cacheWrite: amount }, ['input', 'output'])

const settings = objectOf({
  permissions: objectOf({
    allow: texts,
    ask: texts,
    deny: texts,
    defaultMode: entry(oneOf(...PERMISSION_MODES)),
    additionalDirectories: texts,
    disableBypassPermissionsMode: oneOf('disable'),
    disableAutoMode: oneOf('disable'),
    blockReadsOutsideWorkingDirectories: flag,
    blockWritesOutsideWorkingDirectories: flag,
    blockReadsExemptPaths: texts,
    denyInsteadOfPrompting: flag,
  }),
  allowManagedPermissionRulesOnly: flag,
  disableAutoMode: oneOf('disable'),
  autoMode: objectOf({ allow: texts, soft_deny: texts, hard_deny: texts, environment: texts, classifyAllShell: flag }),
  sandbox: objectOf({ enabled: flag, allowUnsandboxedCommands: flag, filesystem: anObject, network: anObject }),
  env: recordOf(entry(variable)),
  apiKeyHelper: text,
  model: text,
  fallbackModel: texts,
  availableModels: texts,
  deniedModels: texts,
  modelOverrides: recordOf(text),
  modelPricing: objectOf({ multiplier: amount, overrides: recordOf(prices) }),
  modelSettings: recordOf(anObject),
  effortLevel: text,
  maxEffortLevel: text,
  alwaysThinkingEnabled: flag,
  autoCompactEnabled: flag,
  autoCompactWindow: amount,
  hooks,
  disableAllHooks: flag,
  allowManagedHooksOnly: flag,
  enableAllProjectMcpServers: flag,
  enabledMcpjsonServers: texts,
  disabledMcpjsonServers: texts,
  allowedMcpServers: serverMatchers,
  deniedMcpServers: serverMatchers,
  agent: text,
  claudeMd: text,
  claudeMdExcludes: texts,
  outputStyle: text,
  language: text,
  skillOverrides: recordOf(entry(oneOf('on', 'name-only', 'user-invocable-only', 'off'))),
  disableSkillShellExecution: flag,
  bashOutputMaxChars: amount,
})

/** A copy of the settings in which every key that the kernel reads has its declared type. */
export function checkSettings(value: unknown): { usable: Settings; faults: Fault[] } {
  const faults: Fault[] = []
  return { usable: (settings(value, [], faults) ?? {}) as Settings, faults }
}

/** As `checkSettings`, for an object of which only `hooks` matters. */
export function checkHooks(value: unknown): { usable: Record<string, HookMatcherSettings[]>; faults: Fault[] } {
  const { usable, faults } = checkSettings({ hooks: value })
  return { usable: usable.hooks ?? {}, faults }
}

/** A sentence for each of the first few faults. With the JSON text, it has the line and column. */
export async function describeFaults(faults: Fault[], name: string, json?: string): Promise<string[]> {
  const shown = faults.slice(0, MAX_REPORTED)
  const paths = shown.map(({ path }) => path)
  const positions = json !== undefined && shown.length > 0 ? await positionsOf(json, paths) : []
  return shown.map(({ path, problem, fatal }, index) => {
    const loss = path.some((step) => /^(deny|permissions)$/i.test(String(step))) && !path.includes('allow')
    const outcome = fatal ? '' : `, so it is ${loss ? 'NOT in force' : 'left out'}`
    return `${name}${positions[index] ?? ''}: ${path.join('.') || 'the value'} ${problem}${outcome}.`
  })
}
