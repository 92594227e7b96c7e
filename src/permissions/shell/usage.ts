import type { PathFact } from '../../ports/facts.js'
import type { Arg } from './words.js'

/** A file that a command names. */
export interface Operand {
  kind: PathFact['kind']
  arg: Arg
  redirect?: boolean
  /** If it is a folder, all that is below it is reached too. */
  recursive?: boolean
  /** Its name or size may be shown, but not its content. */
  listed?: boolean
  /** It is only listed, so a pattern may match a file that a rule denies. Git's operands, say, are not. */
  nameOnly?: boolean
  /** If it is a link, the link itself goes. */
  removed?: boolean
  /** If it is a folder, these are copied into it. */
  receives?: readonly Arg[]
}

/** What a program does with its arguments. */
export interface ProgramUsage {
  /** Whether it is certain to run nothing and to touch nothing but `operands`. */
  known: boolean
  operands: Operand[]
  /** It is as harmless with arguments that are not known in advance. */
  takesAnyText?: boolean
  /** It uses the repository around its folder, and shows the `content` of files or only `names`. */
  git?: 'names' | 'content'
  /** It moves to this folder before it does anything else. */
  folder?: Arg
  /** Arguments that are not known in advance, but can only name a commit. */
  commits?: readonly Arg[]
}

export type Program = (args: readonly Arg[]) => ProgramUsage

export const HERE: Arg = { text: '.', value: '.', kind: 'plain' }

export const UNKNOWN_USAGE: ProgramUsage = { known: false, operands: [] }
