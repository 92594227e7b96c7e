import { isRecord } from '../../util/objects.js'
import { runInSlice } from '../../util/time-slice.js'

const MAX_LENGTH = 64 * 1024
const MAX_LENIENT_FIELDS = 100
const OPENING = /^\s*---[ \t]*\n/
const CLOSING = /^---[ \t]*$/m
const INDENTED_LIMIT = /^\s+((disallowed[-_]?)?tools|paths|hooks|disable-model-invocation)[ \t]*:/i
const KEY = /^([A-Za-z_][\w-]*)[ \t]*:/

/** The fields at the top of a Markdown file. `allowed-tools`, `allowed_tools` and `AllowedTools` are one key. */
export class FrontMatter {
  readonly #fields: Map<string, unknown>

  constructor(fields: [string, unknown][]) {
    this.#fields = new Map(fields.map(([key, value]) => [normalKey(key), value ?? undefined]))
  }

  get isEmpty(): boolean {
    return this.#fields.size === 0
  }

  value(key: string): unknown {
    return this.#fields.get(normalKey(key))
  }

  text(key: string): string | undefined {
    const value = this.value(key)
    // To YAML, a hint such as [file] is a list.
    if (Array.isArray(value)) return `[${value.filter(isScalar).join(', ')}]`
    return (isScalar(value) && String(value).trim()) || undefined
  }

  /** Throws unless the field is absent or plainly yes or no. */
  flag(key: string): boolean | undefined {
    const text = this.text(key)
    if (text === undefined) return undefined
    if (/^(true|yes|on|1)$/i.test(text)) return true
    if (/^(false|no|off|0)$/i.test(text)) return false
    throw new Error(`${key} must be true or false`)
  }

  /** From a YAML list, or from text parted by commas, or by `separators`, outside brackets. */
  list(key: string, separators = /,/): string[] | undefined {
    const value = this.value(key)
    if (value === undefined) return undefined
    const members: unknown[] = Array.isArray(value) ? value : [value]
    if (!members.every(isScalar)) throw new Error(`${key} must be a list of words. Put an entry with ": " in quotes`)
    return members.flatMap((member) => splitOutsideBrackets(String(member), separators))
  }

  /** Tool names and rules, which spaces part as well as commas. */
  rules(key: string): string[] | undefined {
    return this.list(key, /[,\s]/)
  }
}

/** Takes text whose line ends are `\n`. Throws if front matter is begun and not ended. */
export async function splitFrontMatter(text: string): Promise<{ front: FrontMatter; body: string }> {
  const opening = OPENING.exec(text)
  const rest = opening ? text.slice(opening[0].length) : ''
  const closing = CLOSING.exec(rest)
  if (!closing) {
    if (KEY.test(rest.trimStart())) throw new Error('its front matter has no closing ---')
    return { front: new FrontMatter([]), body: text.trim() }
  }
  if (closing.index > MAX_LENGTH) throw new Error(`its front matter is longer than ${MAX_LENGTH} characters`)
  const yaml = rest.slice(0, closing.index)
  const fields = await parseFields(yaml)
  // Prose between two horizontal rules is no front matter.
  const isProse = fields.length === 0 && /^ *[^\s#]/m.test(yaml)
  return { front: new FrontMatter(fields), body: (isProse ? text : rest.slice(closing.index + 3)).trim() }
}

/** People write `description: Use when: x` and `paths: *.ts`, which are not YAML. Such a field is taken as typed. */
async function parseFields(yaml: string): Promise<[string, unknown][]> {
  const { load } = await import('js-yaml')
  function parsed(source: string): [string, unknown][] | undefined {
    try {
      const value = load(source, { maxAliases: 0 })
      return isRecord(value) ? Object.entries(value) : undefined
    } catch {
      return undefined
    }
  }
  const whole = await runInSlice(() => parsed(yaml))
  if (whole) return whole
  const blocks = yaml.split(/\n(?=[A-Za-z_][\w-]*[ \t]*:)/)
  if (blocks.length > MAX_LENIENT_FIELDS) throw new Error('its front matter is not valid YAML')
  return runInSlice(() => blocks.flatMap((block) => parsed(block) ?? asTyped(block)))
}

function asTyped(block: string): [string, unknown][] {
  const [start, key] = KEY.exec(block) ?? []
  if (!start || !key) return []
  const [first = '', ...more] = block.slice(start.length).split('\n')
  // Taken for more of the field above, it would silently limit nothing.
  const stray = more.map((line) => INDENTED_LIMIT.exec(line)?.[1]).find(Boolean)
  if (stray && key !== 'hooks' && !/^ *[>|]/.test(first))
    throw new Error(`${stray} must start its line, with no indent`)
  const lines = [first.replace(/^ *[>|][+-]? *$/, ''), ...more.filter((line) => !/^\s*#/.test(line))]
  const filled = lines.map((line) => line.trim()).filter(Boolean)
  const isList = first.trim() === '' && filled.every((line) => line.startsWith('-'))
  return [[key, isList ? filled.map((line) => unquoted(line.slice(1).trim())) : unquoted(filled.join(' '))]]
}

function unquoted(text: string): string {
  return /^(["'])(.*)\1$/.exec(text)?.[2] ?? text
}

function splitOutsideBrackets(text: string, separators: RegExp): string[] {
  // A list in brackets arrives as text when its entries are not YAML: [*.ts, *.js].
  const inner = /^\[[^[\]]*\]$/.test(text) ? text.slice(1, -1) : text
  const parts = ['']
  let depth = 0
  for (const character of inner) {
    if ('({'.includes(character)) depth++
    if (')}'.includes(character) && depth > 0) depth--
    if (depth === 0 && separators.test(character)) parts.push('')
    else parts[parts.length - 1] += character
  }
  return parts.map((part) => unquoted(part.trim())).filter(Boolean)
}

function normalKey(key: string): string {
  return key.toLowerCase().replace(/[-_]/g, '')
}

function isScalar(value: unknown): value is string | number | boolean {
  return typeof value === 'string' || typeof value === 'number' || typeof value === 'boolean'
}
