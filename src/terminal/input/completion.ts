// Completes `/command`, `@file`, and on Tab any word as a path.
import { join } from 'node:path'
import { type AutocompleteItem, type AutocompleteSuggestions, fuzzyFilter } from '@earendil-works/pi-tui'
import { localHost } from '../../hosts/index.js'
import type { ResolvedConfig, SlashCommand } from '../../index.js'
import { plainLine } from '../../presentation/plain.js'
import type { Completer } from './prompt-editor.js'

const MAX_FILES = 100_000
/** Scoring is slow, so only this many of the files that match at all are scored, the shortest first. */
const MAX_SCORED = 2000
const MAX_SUGGESTIONS = 50
const LISTING_TIMEOUT_MS = 3000
const LISTING_KEPT_MS = 10_000

export class PromptCompleter implements Completer {
  readonly #cwd: string
  readonly #config: ResolvedConfig
  readonly #listCommands: () => SlashCommand[]
  #listing: { paths: Promise<string[]>; at: number } | undefined
  #suggestedFor = ''

  constructor(cwd: string, config: ResolvedConfig, listCommands: () => SlashCommand[]) {
    this.#cwd = cwd
    this.#config = config
    this.#listCommands = listCommands
  }

  isCurrent(text: string): boolean {
    return text === this.#suggestedFor
  }

  async getSuggestions(
    lines: string[],
    line: number,
    column: number,
    { force }: { force?: boolean },
  ): Promise<AutocompleteSuggestions | null> {
    const text = lines.join('\n')
    const before = lines[line]?.slice(0, column) ?? ''
    const prefix = before.slice(before.search(/(?<!\S)\S*$/))
    let items: AutocompleteItem[] = []
    if (line === 0 && /^\/[^\s/]*$/.test(before)) items = this.#findCommands(prefix.slice(1))
    else if (prefix.startsWith('@')) items = await this.#findFiles(prefix.slice(1), '@')
    else if (force && prefix) items = await this.#findFiles(prefix, '')
    this.#suggestedFor = text
    return items.length > 0 ? { items, prefix } : null
  }

  applyCompletion(
    lines: string[],
    cursorLine: number,
    column: number,
    { value }: AutocompleteItem,
    prefix: string,
  ): ReturnType<Completer['applyCompletion']> {
    const line = lines[cursorLine] ?? ''
    const start = `${line.slice(0, column - prefix.length)}${value} `
    return {
      lines: lines.with(cursorLine, start + line.slice(column).trimStart()),
      cursorLine,
      cursorCol: start.length,
    }
  }

  #findCommands(typed: string): AutocompleteItem[] {
    const commands = this.#listCommands()
    // Enter runs the first, so a name that merely has the same letters in it is not offered.
    const starting = commands.filter(({ name }) => name.startsWith(typed))
    const containing = commands.filter(({ name }) => name.includes(`:${typed}`) && !name.startsWith(typed))
    return [...starting, ...containing].map(({ name, description }) => ({
      value: `/${plainLine(name)}`,
      label: `/${plainLine(name)}`,
      description: plainLine(description),
    }))
  }

  async #findFiles(typed: string, sign: string): Promise<AutocompleteItem[]> {
    if (!this.#listing || performance.now() - this.#listing.at > LISTING_KEPT_MS) {
      this.#listing = { paths: listFiles(this.#cwd, this.#config).catch(() => []), at: performance.now() }
    }
    const paths = await this.#listing.paths
    // A name that is typed in full needs no list, which would take the Enter that is meant to send.
    if (paths.includes(typed)) return []

    const letters = [...typed.toLowerCase()]
    const candidates = paths.filter((path) => hasInOrder(path.toLowerCase(), letters)).slice(0, MAX_SCORED)
    return fuzzyFilter(candidates, typed, (path) => path)
      .slice(0, MAX_SUGGESTIONS)
      .filter((path) => !this.#config.isReadDenied(join(this.#cwd, path)))
      .map((path) => ({ value: sign + (/\s/.test(path) ? `"${path}"` : path), label: path }))
  }
}

function hasInOrder(text: string, letters: string[]): boolean {
  let position = 0
  return letters.every((letter) => {
    position = text.indexOf(letter, position) + 1
    return position > 0
  })
}

/** The files that git does not ignore, and their folders, shortest first. */
async function listFiles(cwd: string, { commandEnv }: ResolvedConfig): Promise<string[]> {
  const argv = ['rg', '--no-config', '--files', '--null', '--hidden', '--no-require-git', '--glob=!.git/']
  const child = await localHost().spawn({ argv, cwd, inherited: commandEnv }, AbortSignal.timeout(LISTING_TIMEOUT_MS))
  child.stderr.resume()

  const paths = new Set<string>()
  let unread = ''
  for await (const text of child.stdout.setEncoding('utf8')) {
    const names = (unread + text).split('\0')
    unread = names.pop() ?? ''
    for (const name of names.filter((each) => !/\p{Cc}/u.test(each))) {
      paths.add(name)
      if (name.includes('/')) paths.add(name.slice(0, name.lastIndexOf('/') + 1))
    }
    if (paths.size >= MAX_FILES) break
  }
  child.kill()
  return [...paths].sort((one, other) => one.length - other.length)
}
