import { resolve } from 'node:path'
import { AgentKernelError } from '../../api/errors.js'
import type { ResolvedSettingSource, SettingSource, Settings } from '../../api/index.js'
import { isRecord } from '../../util/objects.js'
import { errorMessage } from '../../util/text.js'
import { runInSlice } from '../../util/time-slice.js'
import { type JsonFile, parseJson, readJson, UnreadableFileError } from '../json.js'
import { type ConfigPaths, locateSettingsFile, projectFolderIsUsers } from '../paths.js'
import { describeMisencoding } from '../reader.js'
import { checkSettings, describeFaults } from './check.js'
import { SETTINGS } from './entries.js'
import type { GivenSettings, LoadedSettings } from './types.js'

export interface Layer {
  source: ResolvedSettingSource
  path?: string
  /** Marks the machine's policy, which outranks the `managedSettings` option. */
  policyOrigin?: 'file'
  status: LoadedSettings['files'][number]['status']
  settings: Settings
}

const WEAKEST_FIRST: readonly SettingSource[] = ['user', 'project', 'local']

const MAX_MERGE_DEPTH = 16

/** Each layer as it is written, weakest first. */
export function readLayers(paths: ConfigPaths, { settings, managedSettings }: GivenSettings): Promise<Layer[]> {
  const sources = WEAKEST_FIRST.filter((source) => paths.sources.includes(source))
  const distinct = sources.filter((source) => source !== 'project' || !projectFolderIsUsers(paths))
  const layers = distinct.map((source) => fileLayer(paths, source))
  if (settings) layers.push(givenLayer(paths, 'flag', settings))
  if (managedSettings) layers.push(givenLayer(paths, 'managed', managedSettings))
  return Promise.all(layers)
}

async function fileLayer(paths: ConfigPaths, source: SettingSource): Promise<Layer> {
  const { host, path } = locateSettingsFile(paths, source)
  let file: JsonFile | undefined
  try {
    file = await readJson(host, path)
  } catch (error) {
    // Behind a folder that may not be entered, such as another user's home, there may be no file at all.
    if (error instanceof UnreadableFileError && (await host.stat(path).catch(() => undefined))) {
      const message = `${error.message} It may hold deny rules, so mend it, or leave ${source} out of settingSources.`
      throw new AgentKernelError('invalid_option', message, { cause: error })
    }
    paths.warn(`${errorMessage(error)} The whole file is skipped, so any deny rules in it are NOT in force.`)
    return { source, path, status: 'invalid', settings: {} }
  }
  if (!file) return { source, path, status: 'missing', settings: {} }
  if (file.isMisencoded) paths.warn(describeMisencoding(path))

  const { usable, faults } = await runInSlice(() => checkSettings(file.value))
  const fatal = faults.filter((fault) => fault.fatal)
  if (fatal.length === 0) {
    for (const sentence of await describeFaults(faults, path, file.text)) paths.warn(sentence)
    return { source, path, status: 'loaded', settings: usable }
  }
  const lostServerList = fatal.filter(({ path: [key] }) => key === 'allowedMcpServers' || key === 'deniedMcpServers')
  if (lostServerList.length > 0) {
    throw new AgentKernelError('invalid_option', (await describeFaults(lostServerList, path, file.text)).join(' '))
  }
  const lostRules = fatal.some(({ path: [key, inner = 'deny'] }) => key === 'permissions' && inner === 'deny')
  const outcome = lostRules
    ? 'The file is skipped, and its deny rules are NOT in force.'
    : 'The file is skipped, except for its deny and ask rules.'
  paths.warn([...(await describeFaults(fatal, path, file.text)), outcome].join(' '))
  return { source, path, status: 'invalid', settings: keepRestrictiveRules(usable) }
}

/** The program named these settings itself, so the query does not start without them. */
async function givenLayer(paths: ConfigPaths, source: 'flag' | 'managed', given: string | Settings): Promise<Layer> {
  const option = source === 'flag' ? 'The settings option' : 'The managedSettings option'
  const isPath = typeof given === 'string' && !given.trimStart().startsWith('{')
  const path = isPath ? resolve(paths.cwd, given) : undefined
  try {
    let file: JsonFile | undefined
    if (typeof given === 'string') file = await (path ? readJson(paths.local, path) : parseJson(given, option))
    if (path && !file) throw new Error(`${option} names ${path}, but no file is there.`)
    if (path && file?.isMisencoded) paths.warn(describeMisencoding(path))

    const { usable, faults } = checkSettings(file?.value ?? given)
    const fatal = faults.filter((fault) => fault.fatal)
    const sentences = await describeFaults(fatal.length > 0 ? fatal : faults, path ?? option, file?.text)
    if (fatal.length > 0) throw new Error(sentences.join(' '))
    for (const sentence of sentences) paths.warn(sentence)
    return { source, ...(path && { path }), status: 'loaded', settings: usable }
  } catch (cause) {
    throw new AgentKernelError('invalid_option', errorMessage(cause), { cause })
  }
}

/** The deny and ask rules alone: they can do no harm, whoever wrote them. */
export function keepRestrictiveRules({ permissions: { deny, ask } = {} }: Settings): Settings {
  return deny || ask ? { permissions: { ...(deny && { deny }), ...(ask && { ask }) } } : {}
}

/** Objects merge key by key, lists add up, and otherwise the later layer wins. */
export function mergeLayers(layers: readonly Layer[]): Settings {
  return layers.reduce((merged: Settings, { settings }) => mergeRecords(merged, settings, 0), {})
}

function mergeRecords(weaker: Settings, stronger: Settings, depth: number): Settings {
  const merged = new Map(Object.entries(weaker))
  for (const [key, value] of Object.entries(stronger)) {
    const before = merged.get(key)
    if (isRecord(before) && isRecord(value) && depth < MAX_MERGE_DEPTH) {
      merged.set(key, mergeRecords(before, value, depth + 1))
    } else if (Array.isArray(before) && Array.isArray(value) && !SETTINGS[key]?.replaces) {
      merged.set(key, [...new Set([...before, ...value])])
    } else {
      merged.set(key, value)
    }
  }
  return Object.fromEntries(merged)
}
