import { LEGACY_TOOL_NAME_ALIASES } from '../api/constants.js'
import type { ToolSpec } from '../api/wire.js'
import type { SessionValues, Tool } from '../ports/tool.js'
import { estimateSpecTokens } from '../transcript/tokens.js'

const LOADED_KEY = 'loadedTools'
const CROWDED_SHARE = 0.1

export interface ToolSetDeps {
  /** The tools that exist now. The same array until that changes. */
  available(): readonly Tool[]
  aliases: Readonly<Record<string, string>> | undefined
  /** Tool search is on when the schemas that it could defer take more than this share of the window. */
  searchAbove: number
  /** Makes the ToolSearch tool. Absent if a rule removes that. */
  searchTool: ((tools: ToolSet) => Tool) | undefined
  contextWindow: number
  state: SessionValues
  warn(text: string): void
}

interface ToolIndex {
  source: readonly Tool[]
  byName: Map<string, Tool>
  upFront: readonly ToolSpec[]
  deferred: readonly Tool[]
}

/** Which tools an agent has, and which of their schemas the model has been shown. */
export class ToolSet {
  readonly #deps: ToolSetDeps
  #index: ToolIndex | undefined
  #hasWarned = false

  constructor(deps: ToolSetDeps) {
    this.#deps = deps
  }

  get all(): Tool[] {
    return [...this.#current().byName.values()]
  }

  deferred(): readonly Tool[] {
    return this.#current().deferred
  }

  has(name: string): boolean {
    return this.#current().byName.has(name)
  }

  /** A deferred tool is found too, loaded or not. */
  find(name: string): Tool | undefined {
    const { byName } = this.#current()
    const target = this.#deps.aliases?.[name] ?? name
    return byName.get(target) ?? byName.get(LEGACY_TOOL_NAME_ALIASES[target] ?? '')
  }

  load(names: string[]): void {
    this.#deps.state.set(LOADED_KEY, [...new Set([...this.#loaded(), ...names])])
  }

  /** The schemas to send. Those that the history loads by reference stay outside the cached prefix. */
  offer(referenced: ReadonlySet<string>): { prefix: readonly ToolSpec[]; byReference: readonly ToolSpec[] } {
    const { upFront, deferred, byName } = this.#current()
    if (deferred.length === 0) return { prefix: upFront, byReference: [] }
    const loaded = this.#loaded().flatMap((name) => deferred.find((tool) => tool === byName.get(name))?.spec ?? [])
    return {
      prefix: [...upFront, ...loaded.filter(({ name }) => !referenced.has(name))],
      byReference: loaded.filter(({ name }) => referenced.has(name)).map((spec) => ({ ...spec, defer_loading: true })),
    }
  }

  #loaded(): string[] {
    return this.#deps.state.get<string[]>(LOADED_KEY) ?? []
  }

  #current(): ToolIndex {
    const source = this.#deps.available()
    if (this.#index?.source !== source) this.#index = this.#buildIndex(source)
    return this.#index
  }

  #buildIndex(source: readonly Tool[]): ToolIndex {
    const { searchAbove, searchTool, contextWindow, warn } = this.#deps
    const deferrable = source.filter((tool) => tool.deferrable)
    const share = estimateSpecTokens(deferrable.map((tool) => tool.spec)) / contextWindow
    const search = share > searchAbove ? searchTool?.(this) : undefined
    if (!search && share > CROWDED_SHARE && !this.#hasWarned) {
      this.#hasWarned = true
      warn(
        `MCP tool schemas fill ${Math.round(share * 100)}% of the context window. Set ENABLE_TOOL_SEARCH=true to load them on demand.`,
      )
    }

    const tools = search ? [...source, search] : source
    return {
      source,
      byName: new Map(tools.map((tool) => [tool.spec.name, tool])),
      upFront: tools.filter((tool) => !search || !tool.deferrable).map((tool) => tool.spec),
      deferred: search ? deferrable : [],
    }
  }
}
