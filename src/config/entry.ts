// Every option, setting and variable is declared once, as an entry. Checking, the trust rules, the warnings and
// docs/reference.md all come from the entries.
import * as v from 'valibot'

/** The part of `src/` whose code acts on a value. A test checks that it does. */
export type Reader =
  'agent' | 'cli' | 'config' | 'hosts' | 'mcp' | 'permissions' | 'providers' | 'review' | 'sessions' | 'tools' | 'util'

/** Who may set a value. The program always may, and the user may set all but its options. */
export type SetBy =
  | 'program'
  /** Never a project's files. */
  | 'user'
  /** A project too. */
  | 'anyone'
  /** A project too, unless the user or the program has set it. */
  | 'user-first'
  /** A project may turn it on, but not off once the user or the program has turned it on. */
  | 'tighten'
  /** A project too, within limits of its own in settings/trust.ts. */
  | 'limited'

export interface ConfigEntry {
  readonly schema: v.GenericSchema
  /** Markdown for the manual. For what is not supported it is also the warning, and says what happens instead. */
  readonly description: string
  readonly setBy: SetBy
  /** `unsupported` gives a warning. `ignored` gives none, since it would change nothing that an agent does. */
  readonly reader: Reader | 'unsupported' | 'ignored'

  /** Of a setting: a stronger layer's list replaces a weaker one's, and is not added to it. */
  readonly replaces?: boolean
  /** Of a `user-first` setting: another that decides the same thing, so that the user's setting either shuts both. */
  readonly pairedWith?: string
  /** Of a setting: whether a fault at this path inside it costs only the value there, and not the whole file. */
  readonly isLenient?: (path: readonly (string | number)[]) => boolean

  /** Of a variable: commands do not inherit it, always or while the variable that is named here is on. */
  readonly secret?: true | string
  /** Of a variable: a bad value is an error and not a warning, since requests would go astray without it. */
  readonly strict?: boolean
}

export type Entries = Readonly<Record<string, ConfigEntry>>

/** Completes a group of entries with the fields that they share. */
export function defineEntries<
  Shared extends Partial<ConfigEntry>,
  Group extends Record<string, Omit<ConfigEntry, keyof Shared> & Partial<ConfigEntry>>,
>(shared: Shared, group: Group): { [Name in keyof Group]: ConfigEntry & Group[Name] } {
  const entries = Object.entries(group).map(([name, own]) => [name, { ...shared, ...own }])
  return Object.fromEntries(entries)
}

const anything = v.unknown()

/** Entries that nothing reads, in groups of names with one description. Any value is accepted for them. */
export function defineUnread(
  reader: 'unsupported' | 'ignored',
  setBy: SetBy,
  groups: readonly (readonly [names: readonly string[], description: string])[],
): Entries {
  const entries: Record<string, ConfigEntry> = {}
  for (const [names, description] of groups) {
    for (const name of names) entries[name] = { schema: anything, description, setBy, reader }
  }
  return entries
}

export function describeUnsupported(kind: 'setting' | 'variable', name: string, { description }: ConfigEntry): string {
  return `The ${kind} ${name} is not supported, so it has no effect. ${description.replaceAll('`', '')}`
}
