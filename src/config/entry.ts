// Every option, setting and variable is declared once, as an entry. Checking, the trust rules, the warnings and the
// manual's tables all come from the entries.
import type { GenericSchema } from 'valibot'

/** The folder of `src/` whose code acts on a value. A test checks that it does. */
export type Reader =
  'agent' | 'cli' | 'config' | 'hooks' | 'hosts' | 'mcp' | 'providers' | 'review' | 'sessions' | 'tools'

/** Who may set a value. The program and the user always may, so these say what a project's own files can do. */
export type SetBy =
  /** Only the program, in its options. */
  | 'program'
  /** A project too. */
  | 'anyone'
  /** Never a project. */
  | 'user'
  /** A project too, once it is trusted. */
  | 'trusted'
  /** A project may turn it on, but not off once the user has turned it on. */
  | 'tighten'
  /** A project too, unless the user has set it. */
  | 'user-first'

export interface Entry<Schema extends GenericSchema = GenericSchema> {
  readonly schema: Schema
  /** A sentence of Markdown for the manual. For what is not supported, it says what happens instead. */
  readonly description: string
  readonly setBy: SetBy
  /** `unsupported` gives a warning. `ignored` does not, since it changes nothing that an agent does. */
  readonly reader: Reader | 'unsupported' | 'ignored'
}

/** Completes a group of entries with the fields that they share. */
export function defineEntries<Shared extends Partial<Entry>, Group extends Record<string, Omit<Entry, keyof Shared>>>(
  shared: Shared,
  group: Group,
): { [Name in keyof Group]: Entry & Group[Name] } {
  const entries = Object.entries(group).map(([name, own]) => [name, { ...shared, ...own }])
  return Object.fromEntries(entries)
}
