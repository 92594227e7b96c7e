import type { Host } from '../api/host.js'

/** What a call would touch. Tools state facts; `permissions/` alone decides what follows from them. */
export type Fact = PathFact | FetchFact | ActionFact | ShellFact

export interface PathFact {
  kind: 'read' | 'write'
  /** Absolute, as the call gave it. */
  path: string
  /** With links resolved. */
  real: string
}

export interface FetchFact {
  kind: 'fetch'
  hostname: string
}

/** A call that is judged by its tool's name, and by the `subject` of a rule such as `Skill(subject)`. */
export interface ActionFact {
  kind: 'action'
  subject?: string
  /** With `user`, no mode or rule can answer in a person's place. */
  needs: 'nothing' | 'approval' | 'user'
  /** It changes nothing, so `plan` mode need not refuse it. */
  readOnly?: boolean
}

/** A command line, as far as it can be known without running it. */
export interface ShellFact {
  kind: 'shell'
  line: string
  /** Every command that was found, in substitutions and behind wrappers too. */
  commands: ShellCommand[]
  paths: ShellPath[]
  /** The kinds of access that it makes to files whose names are not known in advance. */
  unnamed: PathFact['kind'][]
  /** Why `commands` and `paths` may not be all that it does. Ends the sentence "The line…". */
  doubt?: string
  /** Why it could run a program that the folder supplies, however harmless it looks. A sentence. */
  hazard?: string
  /** It will run in the OS sandbox. */
  sandboxed?: boolean
}

export interface ShellCommand {
  /** Texts that mean exactly this command, the one as written first. */
  spellings: string[]
  /** Looser texts, such as `rm x` for `A=1 /bin/rm "x"`, which only deny and ask rules see. */
  likenesses: string[]
  /** The text before the first part that is decided as it runs. Empty if it could be any command. */
  knownStart?: string
  /** Words of its arguments, variables or input that it might run as a command, each between spaces. */
  embedded?: string[]
  /** With `reads` and `edits`, it touches nothing but the line's `paths`. */
  effect: 'reads' | 'edits' | 'unknown'
  /** Another command of the line starts it, and approving that one approves this one. */
  wrapped?: boolean
}

export interface ShellPath extends PathFact {
  /** The shell opens it for a redirect, so approving the command does not approve it. */
  redirect?: boolean
  /** A pattern matched it and its content is not shown, so path rules leave it alone, as they do in a listing. */
  nameOnly?: boolean
  /** It is a folder, and the command reaches all files below it, or those that git tracks. */
  below?: 'all' | 'tracked'
}

export async function pathFact(kind: PathFact['kind'], path: string, host: Pick<Host, 'realPath'>): Promise<PathFact> {
  return { kind, path, real: await host.realPath(path) }
}
