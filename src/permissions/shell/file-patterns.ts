import type { Host } from '../../api/host.js'
import { Budget, BudgetExceededError } from '../budget.js'
import { segmentPattern } from '../wildcard.js'
import { isBadPath, joinUnresolved } from './folders.js'

/** Each is for all the patterns of a line. */
const MAX_MATCHES = 1000
const MAX_FOLDERS = 200
const MAX_ENTRIES = 100_000

const WILDCARD = /(?<!\\)(\\\\)*[*?[]/

export interface PatternMatches {
  /** As the program would get them. */
  names: string[]
  /** The folders that the shell reads to find them. */
  folders: string[]
}

export function escapePattern(text: string): string {
  return text.replace(/[\\*?[]/g, '\\$&')
}

function unescapePattern(pattern: string): string {
  return pattern.replace(/\\(.)/gs, '$1')
}

/** Expands file name patterns as Bash does with its default options. */
export class FilePatterns {
  readonly #budget = new Budget()
  readonly #segments: ((name: string) => boolean)[] = []
  #matches = 0
  #folders = 0
  #entries = 0

  constructor(private readonly host: Host) {}

  /** `undefined` past a limit, or where the result depends on the locale or on the version of Bash. */
  async expand(pattern: string, cwd: string): Promise<PatternMatches | undefined> {
    try {
      return await this.#expand(pattern, cwd)
    } catch (error) {
      if (error instanceof BudgetExceededError || isBadPath(error)) return undefined
      throw error
    }
  }

  /** Marks the present point of the line, for `couldMatch`. */
  get position(): number {
    return this.#segments.length
  }

  /** Whether making this path could add to the matches of a pattern that was expanded from `position` on. */
  couldMatch(path: string, position: number): boolean {
    const segments = this.#segments.slice(position)
    try {
      return segments.length > 0 && path.split('/').some((name) => segments.some((matches) => matches(name)))
    } catch (error) {
      if (error instanceof BudgetExceededError) return true
      throw error
    }
  }

  async #expand(pattern: string, cwd: string): Promise<PatternMatches | undefined> {
    const segments = pattern.split('/')
    const first = segments.findIndex((segment) => WILDCARD.test(segment))
    const folders: string[] = []
    let names = [unescapePattern(segments.slice(0, first).join('/')) + (first > 0 ? '/' : '')]
    for (let index = first; index < segments.length && segments[index] !== ''; index++) {
      const segment = segments[index] as string
      const isLast = index === segments.length - 1
      const matches = this.#compile(segment)
      if (matches('.') || matches('..') || (segments[index + 1] === '' && index + 2 < segments.length)) return undefined
      const found: string[] = []
      for (const start of names) {
        const folder = joinUnresolved(cwd, start.replace(/(?<=.)\/$/s, '') || '.')
        const entries = await this.#list(folder, segment)
        if (!entries) return undefined
        folders.push(folder)
        for (const { name, kind } of entries) {
          if ((isLast || kind === 'folder') && matches(name)) found.push(isLast ? start + name : `${start}${name}/`)
        }
      }
      names = found
    }
    this.#matches += names.length
    return this.#matches > MAX_MATCHES ? undefined : { names: names.sort(), folders }
  }

  #compile(segment: string): (name: string) => boolean {
    const test = segmentPattern(segment.replace(/(?<!\\)\*+/g, '*'), { literalBrackets: false })
    const matches = (name: string): boolean => {
      this.#budget.spend(1)
      if (name === '' || (name.startsWith('.') && !segment.startsWith('.'))) return false
      return typeof test === 'function' && test(name, this.#budget)
    }
    this.#segments.push(matches)
    return matches
  }

  async #list(folder: string, segment: string): Promise<Awaited<ReturnType<Host['list']>> | undefined> {
    if (++this.#folders > MAX_FOLDERS || this.#entries > MAX_ENTRIES) return undefined
    const entries = await this.host.list(await this.host.realPath(folder))
    this.#entries += entries.length
    if (this.#entries > MAX_ENTRIES) return undefined
    // Some file systems ignore the case of a plain name, and some locales count bytes where others count characters.
    const folded = WILDCARD.test(segment) ? undefined : segment.toLowerCase()
    const unclear = /[?[]/.test(segment) ? /[^ -~]/ : /\ufffd/
    const isUnclear = entries.some(
      ({ name }) => unclear.test(name) || (name !== segment && name.toLowerCase() === folded),
    )
    return isUnclear ? undefined : entries
  }
}
