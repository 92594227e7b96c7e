/** Variables of the shell that hold no secret, and no character that would be expanded again. */
const PUBLIC = /^([?$#!]|PIPESTATUS|RANDOM|SECONDS|PWD|OLDPWD|PATH|USER|SHELL|UID|TMPDIR|OSTYPE|BASH_VERSION)$/

/** Variables of the environment that hold no secret, but may hold any text. */
const DESCRIPTIVE = /^(CI|NODE_ENV|LANG|LC_ALL|TZ|TERM|VIRTUAL_ENV|CONDA_DEFAULT_ENV|JAVA_HOME|GOPATH|PYTHONPATH)$/

/** Names that neither the shell nor other programs give a meaning, so that setting one changes nothing else. */
const PRIVATE = /^([a-z][a-z\d_]*|[A-Z]|FILES?|DIR|OUT|OUTPUT|RC|STATUS|EXIT_CODE|RESULT|BRANCH|COUNT|MSG)$/
const MEANINGFUL = /_proxy$|^(p?npm|yarn)_|^(histchars|auto_resume)$/

/** `public` and `unknown` values may be used, but are not known in advance. An `unknown` one may be any text. */
export type VariableValue = { text: string } | 'public' | 'unknown'

/** The variables that a line may use unasked, as they stand at some point of it. */
export class Variables {
  readonly #values = new Map<string, VariableValue>()
  /** Every name that has been set, in order. */
  readonly #assigned: string[] = []

  constructor(private readonly home: string) {}

  /** `undefined` for one that comes from the environment, where it could be a secret. */
  get(name: string): VariableValue | undefined {
    if (name === 'HOME') return { text: this.home }
    if (DESCRIPTIVE.test(name)) return 'unknown'
    return PUBLIC.test(name) ? 'public' : this.#values.get(name)
  }

  /** Returns whether setting it is harmless. */
  set(name: string, value: VariableValue): boolean {
    if (!PRIVATE.test(name) || MEANINGFUL.test(name)) return false
    this.#values.set(name, value)
    this.#assigned.push(name)
    return true
  }

  clear(): void {
    this.#values.clear()
  }

  /** For a part that may be skipped, or runs in a shell of its own: what it sets is forgotten afterwards. */
  async inBranch<Result>(walk: () => Promise<Result>): Promise<Result> {
    const start = this.#assigned.length
    const result = await walk()
    for (const name of this.#assigned.splice(start)) this.#values.delete(name)
    return result
  }
}
