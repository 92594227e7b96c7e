// The files that an administrator puts on a machine. They apply whatever `settingSources` says, and no query starts
// without all that they restrict.
import { join } from 'node:path'
import { isRecord } from '../../util/objects.js'
import { runInSlice } from '../../util/time-slice.js'
import { type JsonFile, readJson } from '../json.js'
import type { ConfigPaths } from '../paths.js'
import { refuseWithoutPolicy } from '../policy-folders.js'
import { describeMisencoding } from '../reader.js'
import { checkSettings, describeFaults, isRestriction } from './check.js'
import type { Layer } from './layers.js'
import type { LoadedSettings } from './types.js'

/** Weakest first. */
export async function readPolicyLayers(paths: ConfigPaths): Promise<Layer[]> {
  const files = await Promise.all(paths.policyFolders.map((folder) => listSettingsFiles(paths, folder))).catch(
    refuseWithoutPolicy,
  )
  return Promise.all(files.flat().map((path) => readPolicyLayer(paths, path))).catch(refuseWithoutPolicy)
}

export async function readPolicyServers(paths: ConfigPaths): Promise<LoadedSettings['policyServers']> {
  try {
    const found = await Promise.all(
      paths.policyFolders.map((folder) => listFiles(paths, folder, /^managed-mcp\.json$/)),
    )
    const path = found.flat().at(-1)
    if (path === undefined) return undefined
    const { mcpServers: table = {} } = (await readPolicyFile(paths, path)).value
    if (!isRecord(table)) throw new Error(`${path}: the servers must be in an object named mcpServers.`)
    return { path, table }
  } catch (error) {
    return refuseWithoutPolicy(error)
  }
}

async function listSettingsFiles(paths: ConfigPaths, folder: string): Promise<string[]> {
  const main = await listFiles(paths, folder, /^managed-settings\.json$/)
  return [...main, ...(await listFiles(paths, join(folder, 'managed-settings.d'), /^[^.].*\.json$/))]
}

/** A listing has broken links too, which `stat` takes for no file. */
async function listFiles({ local }: ConfigPaths, folder: string, pattern: RegExp): Promise<string[]> {
  const names = (await local.list(folder)).map(({ name }) => name).filter((name) => pattern.test(name))
  return names.sort().map((name) => join(folder, name))
}

async function readPolicyFile({ local }: ConfigPaths, path: string): Promise<JsonFile> {
  const file = await readJson(local, path)
  if (!file) throw new Error(`${path} cannot be read: it is not a file.`)
  if (file.isMisencoded) throw new Error(describeMisencoding(path))
  return file
}

async function readPolicyLayer(paths: ConfigPaths, path: string): Promise<Layer> {
  const { value, text } = await readPolicyFile(paths, path)
  const { usable, faults } = await runInSlice(() => checkSettings(value))
  const grave = faults.filter((fault) => fault.fatal || isRestriction(fault.path))
  if (grave.length > 0) throw new Error((await describeFaults(grave, path, text)).join(' '))
  for (const sentence of await describeFaults(faults, path, text)) paths.warn(sentence)
  return { source: 'managed', path, policyOrigin: 'file', status: 'loaded', settings: usable }
}
