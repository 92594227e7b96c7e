// The values of flags that are JSON, or name a file.
import { createReadStream } from 'node:fs'
import { stat } from 'node:fs/promises'
import { resolve } from 'node:path'
import type { McpServerConfig, Options, Settings } from '../../api/index.js'
import { decodeText } from '../../util/encoding.js'
import { isRecord, toEnvironment } from '../../util/objects.js'
import { errorCode } from '../../util/text.js'
import { parseJson } from '../json.js'
import { withoutSecrets } from '../variables/secrets.js'
import { reportWarning } from '../warn.js'

/** The Messages API takes no larger request. */
const MAX_TEXT_MIB = 32

/** Reads a stream to its end. `name` is for the error, if it is too long. */
export async function readStreamText(chunks: AsyncIterable<Uint8Array>, name: string): Promise<string> {
  const parts: Uint8Array[] = []
  let size = 0
  for await (const chunk of chunks) {
    size += chunk.length
    if (size > MAX_TEXT_MIB * 2 ** 20) throw new Error(`${name} is longer than ${MAX_TEXT_MIB} MiB.`)
    parts.push(chunk)
  }
  return decodeText(Buffer.concat(parts))
}

/** The path may be a pipe, as a shell's `<(command)` gives. */
export function readTextFile(given: string, { cwd = '.' }: Options): Promise<string> {
  const path = resolve(cwd, given)
  return readStreamText(createReadStream(path), path).catch((cause: unknown) => {
    if (errorCode(cause) === 'ENOENT') throw new Error(`There is no file at ${path}.`, { cause })
    throw errorCode(cause) ? new Error(`${path} cannot be read (${errorCode(cause)}).`, { cause }) : cause
  })
}

function isJson(value: string): boolean {
  return /^\s*[{[]/.test(value)
}

/** A JSON object, written out or in the file at that path. */
export async function loadJsonObject(value: string, options: Options): Promise<Record<string, unknown>> {
  const file = isJson(value) ? parseJson(value, 'its text') : parseJson(await readTextFile(value, options), value)
  return (await file).value
}

export async function loadServers(value: string, options: Options): Promise<Record<string, McpServerConfig>> {
  const { mcpServers } = await loadJsonObject(value, options)
  if (!isRecord(mcpServers)) throw new Error('The servers must be in an object named mcpServers.')
  if (isJson(value)) return mcpServers as Record<string, McpServerConfig>

  // A file is read as `.mcp.json` is, with its `${VARIABLES}`.
  const { parseServers } = await import('../project/mcp-servers.js')
  const warn = (text: string): void => reportWarning(options, text)
  const origin = {
    kind: 'user',
    prefix: '',
    variables: {},
    env: {},
    serverEnv: async () => withoutSecrets(toEnvironment(options.env ?? process.env)),
    settings: {},
    warn,
  } as const
  return Object.fromEntries(await parseServers(origin, mcpServers, value))
}

/** A file is left for the query to load. A pipe can be read only once, so it is read here. */
export async function loadSettingsFlag(value: string, options: Options): Promise<string | Settings> {
  const info = await stat(resolve(options.cwd ?? '.', value)).catch(() => undefined)
  return info?.isFIFO() ? loadJsonObject(value, options) : value
}

/** Settings that are given twice are merged, so that the later cannot drop the deny rules of the earlier. */
export async function settingsOver(later: string | Settings, options: Options): Promise<string | Settings> {
  if (!options.settings) return later
  const { mergeLayers } = await import('../settings/layers.js')
  const layers = [options.settings, later].map(async (each) => {
    const settings = typeof each === 'string' ? await loadJsonObject(each, options) : each
    return { source: 'flag', status: 'loaded', settings } as const
  })
  return mergeLayers(await Promise.all(layers))
}
