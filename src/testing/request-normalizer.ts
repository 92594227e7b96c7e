// Reduces a request to what the user's program and the tools' results put into it, which is what a replay compares.
import { BUILTIN_TOOL_NAMES } from '../api/constants.js'
import type { ModelRequest } from '../api/provider.js'
import type { Block } from '../api/wire.js'
import { STRUCTURED_OUTPUT } from '../loop/structured-output.js'
import type { Masks, RequestPart } from './cassette.js'
import { FORMER_WORDING } from './former-wording.js'
import { listCurrentWording } from './wording.js'

type Rewrite = (text: string) => string

/** Slots are marked by private-use characters, because a user's pattern may ignore every digit. */
const FIRST_SLOT_MARK = 0xe000
const SLOT_MARK = /([\ue000-\ue009])/

const label = (name: string): string => `{{built-in ${name}}}`

export class RequestNormalizer {
  readonly #masks: Masks
  readonly #comparedTools: readonly string[]
  readonly #rewrites: Rewrite[]
  /** Each request repeats the whole conversation. */
  readonly #rewritten = new Map<string, string>()

  /** A built-in tool that is not among `comparedTools` is newer than the recording, and is passed over. */
  constructor(masks: Masks, comparedTools: readonly string[]) {
    this.#masks = masks
    this.#comparedTools = comparedTools
    const current = listCurrentWording()
    this.#rewrites = Object.keys({ ...current, ...FORMER_WORDING }).flatMap((name) =>
      [...new Set([...(current[name] ?? []), ...(FORMER_WORDING[name] ?? [])])]
        .sort((a, b) => b.length - a.length)
        // The masks have been over the requests, the built-in texts in them included.
        .map((template) => compileTemplate(name, masks.blur(markSlots(template)))),
    )
  }

  /** A request as a list of JSON texts, in the order in which a conversation grows. */
  normalizeRequest({ model, thinking, effort, webSearch, system, tools, messages }: ModelRequest): string[] {
    const parts = [
      { model: model.id, thinking, effort, webSearch },
      ...system.map((text) => ({ system: text })),
      ...tools.map((tool) => ({ tool })),
      ...messages.flatMap(({ role, content }) => content.map((block) => ({ [role]: block }))),
    ]
    return this.normalize(this.#masks.blur(parts as RequestPart[]))
  }

  /** Takes stored parts of any version: what is normalized already stays as it is. */
  normalize([settings, ...parts]: readonly RequestPart[]): string[] {
    const offered = parts.flatMap(({ tool, builtInTools }) => builtInTools ?? tool?.name ?? [])
    const builtInTools = offered.filter((name) => this.#comparedTools.includes(name)).sort()
    const rest = parts.flatMap((part) => this.#normalizePart(part) ?? [])
    return [settings, { builtInTools }, ...rest].map((part) => JSON.stringify(part))
  }

  #normalizePart(part: RequestPart): RequestPart | undefined {
    if (part.builtInTools) return undefined
    if (part.tool) {
      if (part.tool.name === STRUCTURED_OUTPUT) return { tool: { ...part.tool, description: undefined } }
      return BUILTIN_TOOL_NAMES.some((name) => name === part.tool?.name) ? undefined : part
    }
    if (part.system !== undefined) {
      const system = this.#replaceWording(part.system)
      return system ? { system } : undefined
    }
    if (!part.user) return part
    const user = this.#normalizeBlock(part.user)
    return user.type === 'text' && user.text === label('reminder') ? undefined : { user }
  }

  #normalizeBlock(block: Block): Block {
    if (block.type === 'text') return { ...block, text: this.#replaceWording(block.text) }
    if (block.type !== 'tool_result' || !block.content) return block
    const content =
      typeof block.content === 'string'
        ? this.#replaceWording(block.content)
        : (block.content as Block[]).map((inner) => this.#normalizeBlock(inner))
    return { ...block, content } as Block
  }

  #replaceWording(text: string): string {
    const result = this.#rewritten.get(text) ?? this.#rewrites.reduce((rest, rewrite) => rewrite(rest), text)
    this.#rewritten.set(text, result)
    return result
  }
}

function markSlots(template: string): string {
  return template.replace(/\$(\d)/g, (_, slot) => String.fromCharCode(FIRST_SLOT_MARK + Number(slot)))
}

/** Gives a function that replaces the template's text by its name and the values of its slots, a line each. */
function compileTemplate(name: string, template: string): Rewrite {
  const pieces = template.split(SLOT_MARK)
  const slots = pieces.filter((_, index) => index % 2 === 1)
  const source = pieces.map((piece, index) => {
    if (index % 2 === 0) return piece.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')
    // A slot at the start keeps to its line, or every line of a long result would be searched to the result's end.
    return index === 1 && pieces[0] === '' ? '(.*?)' : '([^]*?)'
  })
  const pattern = new RegExp(`${name === 'omitted' ? '\\n?' : ''}^${source.join('')}$`, 'gm')
  const values = slots.toSorted().map((slot) => `\n$${slots.indexOf(slot) + 1}`)
  const replacement = name === 'omitted' ? '' : label(name) + values.join('')
  return (text) => text.replace(pattern, replacement)
}
