import { isDeepStrictEqual } from 'node:util'
import { applyEdits, type FormattingOptions, modify } from 'jsonc-parser'
import { AgentKernelError } from '../../api/errors.js'
import type { PermissionUpdate, SettingSource } from '../../api/index.js'
import { formatRule, parseRule } from '../../permissions/index.js'
import { decodeText } from '../../util/encoding.js'
import { isRecord } from '../../util/objects.js'
import { withPathLock } from '../../util/path-lock.js'
import { errorMessage } from '../../util/text.js'
import { parseJson } from '../json.js'
import { type ConfigPaths, locateSettingsFile, stepsBelow } from '../paths.js'
import { readBytes } from '../reader.js'
import { checkSettings, describeFaults } from './check.js'

type Json = Record<string, unknown>

/** A value of `undefined` removes the key. */
interface SettingsChange {
  path: (string | number)[]
  value: unknown
}

const SOURCES = new Map<string, SettingSource>([
  ['userSettings', 'user'],
  ['projectSettings', 'project'],
  ['localSettings', 'local'],
])

export function writeUpdate(paths: ConfigPaths, update: PermissionUpdate): Promise<void> {
  return rewrite(paths, update.destination, (current) => {
    const permissions = current.permissions ?? {}
    if (!isRecord(permissions)) throw new Error('Its permissions must be an object.')
    if (update.type === 'setMode') return [{ path: ['permissions', 'defaultMode'], value: update.mode }]

    const key = 'rules' in update ? update.behavior : 'additionalDirectories'
    const before = permissions[key] ?? []
    if (!Array.isArray(before)) throw new Error(`Its permissions.${key} must be a list.`)
    const given = [...new Set('rules' in update ? update.rules.map(formatRule) : update.directories)]
    const present = 'rules' in update ? before.map(canonicalRule) : before
    const path = ['permissions', key]

    if (update.type === 'replaceRules') return [{ path, value: given }]
    if (update.type === 'addRules' || update.type === 'addDirectories') {
      const added = given.filter((entry) => !present.includes(entry))
      return added.map((value, index) => ({ path: [...path, before.length + index], value }))
    }
    const kept = before.filter((_, index) => !given.includes(present[index]))
    return kept.length === before.length ? [] : [{ path, value: kept }]
  })
}

function canonicalRule(entry: unknown): unknown {
  const rule = typeof entry === 'string' && parseRule(entry)
  return rule ? formatRule(rule) : entry
}

export async function writeValues(paths: ConfigPaths, destination: string, values: Json): Promise<void> {
  const fatal = checkSettings(values).faults.filter((fault) => fault.fatal)
  if (fatal.length > 0) {
    throw new AgentKernelError('invalid_argument', (await describeFaults(fatal, 'The settings to save')).join(' '))
  }
  await rewrite(paths, destination, (current) => diffSettings(JSON.parse(JSON.stringify(values)), current, []))
}

function diffSettings(values: Json, current: Json, above: string[]): SettingsChange[] {
  return Object.entries(values).flatMap(([key, value]) => {
    const [path, before] = [[...above, key], Object.hasOwn(current, key) ? current[key] : undefined]
    if (isRecord(value) && isRecord(before)) return diffSettings(value, before, path)
    return isDeepStrictEqual(value ?? undefined, before) ? [] : [{ path, value: value ?? undefined }]
  })
}

async function rewrite(
  paths: ConfigPaths,
  destination: string,
  plan: (current: Json) => SettingsChange[],
): Promise<void> {
  const source = SOURCES.get(destination)
  if (!source) throw new AgentKernelError('invalid_argument', `${destination} is not a settings file.`)
  const { host, path } = locateSettingsFile(paths, source)
  async function change(real: string): Promise<void> {
    const bytes = Buffer.from((await readBytes(host, real)) ?? [])
    const text = decodeText(bytes)
    const mark = bytes.toString('utf8', 0, 3) === '\ufeff' ? '\ufeff' : ''
    if (!bytes.equals(Buffer.from(mark + text))) throw new Error('It is not UTF-8. Save it as UTF-8 first.')
    const changes = plan((await parseJson(text, path)).value)
    if (changes.length > 0) await host.writeFile(real, Buffer.from(mark + edited(text, changes)), { noFollow: true })
  }

  try {
    const real = await host.realPath(path)
    if (source !== 'user' && !stepsBelow(await host.realPath(paths.projectRoot), real)) {
      throw new Error('It is a link to a file outside the project.')
    }
    await withPathLock(real, () => change(real), host)
  } catch (cause) {
    throw new AgentKernelError('invalid_argument', `Nothing was saved to ${path}. ${errorMessage(cause)}`, { cause })
  }
}

/** Rewrites only the lines that hold the changed values. */
function edited(original: string, changes: SettingsChange[]): string {
  let text = original.trim() === '' ? '{}\n' : original
  const formattingOptions = detectFormatting(text)
  const expected = JSON.parse(text)
  for (const change of changes) {
    const { path, value } = fromExistingParent(expected, change)
    text = applyEdits(text, modify(text, path, value, { formattingOptions }))
    setAt(expected, { path, value })
  }
  // Of a key that is written twice, the editor changes the first and a reader takes the last.
  if (!isDeepStrictEqual(JSON.parse(text), expected)) throw new Error('A key is in it twice. Remove one of them.')
  return text
}

/** The same change, made at the first step of its path that is missing or `null`. */
function fromExistingParent(root: Json, { path, value }: SettingsChange): SettingsChange {
  const above = path.slice(0, -1)
  if (valueAt(root, above)) return { path, value }
  const step = path.at(-1) as string | number
  return fromExistingParent(root, { path: above, value: typeof step === 'number' ? [value] : { [step]: value } })
}

function valueAt(root: Json, path: SettingsChange['path']): Json | undefined {
  return path.reduce((parent: Json | undefined, step) => parent?.[step] as Json | undefined, root)
}

function setAt(root: Json, { path, value }: SettingsChange): void {
  const [parent = {}, step = ''] = [valueAt(root, path.slice(0, -1)), path.at(-1)]
  if (value === undefined) delete parent[step]
  else parent[step] = value
}

/** `undefined` for a file on one line, which then stays on one line. */
function detectFormatting(text: string): FormattingOptions | undefined {
  if (text.includes(':') && !text.trim().includes('\n')) return undefined
  const indent = /\n([ \t]+)"/.exec(text)?.[1] ?? '  '
  return indent.startsWith('\t') ? { insertSpaces: false } : { insertSpaces: true, tabSize: indent.length }
}
