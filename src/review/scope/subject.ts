import type { Environment } from '../../util/objects.js'
import type { SourceFile } from './source.js'

/** What is reviewed: a project's files, or a change to them. Paths start at the project's root. */
export interface Subject {
  /** The path from the repository's root to the project's: empty, or ending in a slash. */
  pathPrefix: string
  paths: string[]
  /** Why `paths` may lack some. */
  shortfalls: string[]
  change?: ReviewedChange
  /**
   * Reads the files that steer the review, and leaves out those that do not exist. For a change they come from its base
   * commit, so that it cannot excuse itself.
   */
  readTrusted(paths: readonly string[]): Promise<Map<string, string>>
  /** Returns a function that reads one of these files. It gives `undefined` for one with nothing in it. */
  open(paths: readonly string[]): Promise<(path: string) => Promise<SourceFile | undefined>>
}

export interface ReviewedChange {
  base: string
  head: string
  messages: string[]
  /** Every path that it adds, alters or removes, also outside what is reviewed, and whether git knows that path. */
  touched: Map<string, { isTracked: boolean }>
}

export interface ScopeContext {
  env: Environment
  signal: AbortSignal
  isDenied(absolutePath: string): boolean
}
