// Reads a change out of a repository whose configuration may be a stranger's.
import type { Environment } from '../util/objects.js'
import { isWithin } from '../util/paths.js'
import { codeOf } from '../util/text.js'
import { type Captured, capture, itemsIn } from './capture.js'

/** An empty list of protocols keeps a partial clone from fetching, which runs what its configuration names. */
const VARIABLES = { GIT_ALLOW_PROTOCOL: '', GIT_OPTIONAL_LOCKS: '0', AGENT_KERNEL_BLANK: '' }

/** The plumbing command, because `git diff` writes the index and so runs a hook. A submodule's own git is never run. */
const DIFF = ['diff-index', '--relative', '--no-ext-diff', '--no-textconv', '--ignore-submodules=dirty']

export class Repository {
  readonly #root: string
  readonly #env: Environment
  readonly #signal: AbortSignal
  /** Settings that name a program. */
  #blanked = ['core.fsmonitor']

  private constructor(root: string, env: Environment, signal: AbortSignal) {
    this.#root = root
    this.#env = env
    this.#signal = signal
  }

  static async open(root: string, env: Environment, signal: AbortSignal): Promise<Repository> {
    const repository = new Repository(root, env, signal)
    const top = await repository.#read('rev-parse', '--show-toplevel')
    if (!isWithin(root, top.slice(0, -1))) throw new Error(`Git's work tree, ${top.trim()}, does not hold ${root}.`)

    // No flag turns filters off, so each is blanked by its name.
    const keys = itemsIn(await repository.#read('config', '--list', '--name-only', '--null'))
    const filters = keys.filter((key) => key.startsWith('filter.'))
    if (filters.some((key) => key.includes('\ufffd')))
      throw new Error("Git's configuration has a filter whose name is not UTF-8, so it cannot be turned off.")
    repository.#blanked.push(...filters)
    return repository
  }

  /** The commit at which the checkout parted from `ref`. */
  async baseOf(ref: string): Promise<string> {
    const name = ref.trim().replace(/\.{2,3}(HEAD)?$/, '')
    if (name.includes('..')) throw new Error(`--diff compares with the checkout, so give one ref and not ${ref}.`)
    const commit = await this.#run('rev-parse', '--verify', '--quiet', '--end-of-options', `${name}^{commit}`)
    if (commit.code !== 0 || !/^[\da-f]+\n$/.test(commit.output))
      throw new Error(`Git knows no commit "${name}". Check its spelling, and that it has been fetched.`)

    const base = await this.#run('merge-base', commit.output.trim(), 'HEAD')
    if (base.code === 0) return base.output.trim()
    throw new Error(`${name} and HEAD share no commit. In a shallow clone, run git fetch --unshallow first.`)
  }

  /** Deleted files too. A patch shows no lines of a file that is binary, or that `.gitattributes` calls so. */
  async changed(base: string, paths: readonly string[]): Promise<{ file: string; hasLines: boolean }[]> {
    const counts = await this.#read(...DIFF, '--numstat', '-z', base, '--', ...paths.map(literal))
    return itemsIn(counts).map((item) => ({ file: item.replace(/^\S+\t\S+\t/, ''), hasLines: !item.startsWith('-') }))
  }

  async untracked(paths: readonly string[]): Promise<string[]> {
    return itemsIn(await this.#read('ls-files', '--others', '--exclude-standard', '-z', '--', ...paths.map(literal)))
  }

  patch(base: string, paths: readonly string[], without: readonly string[]): Promise<string> {
    const pathspecs = [...paths.map(literal), ...without.map((path) => `:(exclude,literal)${path}`)]
    return this.#read(...DIFF, '--patch', '--find-renames', base, '--', ...pathspecs)
  }

  async #read(...args: string[]): Promise<string> {
    const { code, output, errors } = await this.#run(...args)
    if (code !== 0) throw new Error(`--diff needs git ${args[0]}, which failed: ${errors}`)
    return output
  }

  #run(...args: string[]): Promise<Captured> {
    // Unlike -c, this form takes a key with "=" in it.
    const blanks = this.#blanked.map((key) => `--config-env=${key}=AGENT_KERNEL_BLANK`)
    const argv = ['git', ...blanks, '-c', 'core.quotePath=false', ...args]
    return capture({ argv, cwd: this.#root, inherited: this.#env, env: VARIABLES }, this.#signal).catch((error) => {
      throw codeOf(error) === 'ENOENT' ? new Error('--diff needs git, which is not on PATH.') : error
    })
  }
}

function literal(path: string): string {
  return `:(literal)${path}`
}
