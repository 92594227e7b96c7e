// Reads a change out of a repository whose configuration may be a stranger's.
import { buildSafeGitFlags, LIST_CONFIG_KEYS, SAFE_GIT_VARIABLES } from '../../util/git.js'
import type { Environment } from '../../util/objects.js'
import { isWithin } from '../../util/paths.js'
import { errorCode } from '../../util/text.js'
import { type CommandOutput, capture, splitAtNul } from './capture.js'
import { MAX_FILE_BYTES } from './source.js'

/** The plumbing command, because `git diff` writes the index and so runs a hook. A submodule's own git is never run. */
const DIFF = ['diff-index', '-z', '--no-ext-diff', '--no-textconv', '--ignore-submodules=dirty']

const MAX_COMMITS = 50

export const MODES = { absent: '000000', submodule: '160000' }

/** A file that differs from the base commit. Its paths start at the repository's root. */
export interface ChangedFile {
  path: string
  basePath: string
  /** Absent for a file that git does not track. */
  mode?: string
  baseMode: string
  baseBlob: string
}

export type Blob = Buffer | 'too large'

export class Repository {
  /** The work tree's root. */
  top: string
  readonly #env: Environment
  readonly #signal: AbortSignal
  #safeFlags = buildSafeGitFlags([])

  private constructor(root: string, env: Environment, signal: AbortSignal) {
    this.top = root
    this.#env = env
    this.#signal = signal
  }

  static async open(root: string, env: Environment, signal: AbortSignal): Promise<Repository> {
    const repository = new Repository(root, env, signal)
    const top = String(await repository.#read(['rev-parse', '--show-toplevel'])).slice(0, -1)
    if (!isWithin(root, top)) throw new Error(`Git's work tree, ${top}, does not hold ${root}.`)
    repository.top = top
    repository.#safeFlags = buildSafeGitFlags(splitAtNul(await repository.#read(LIST_CONFIG_KEYS)))
    return repository
  }

  /** The checkout's commit, and the one at which it parted from `ref`. */
  async findCommits(ref: string): Promise<{ base: string; head: string }> {
    const name = ref.trim().replace(/\.{2,3}(HEAD)?$/, '')
    if (name.includes('..')) throw new Error(`--diff compares with the checkout, so give one ref and not ${ref}.`)
    const found = await this.#run(['rev-parse', '--verify', '--quiet', '--end-of-options', `${name}^{commit}`])
    const commit = String(found.output).trim()
    if (found.code !== 0 || !/^[\da-f]+$/.test(commit))
      throw new Error(`Git knows no commit "${name}". Check its spelling, and that it has been fetched.`)

    const base = await this.#run(['merge-base', commit, 'HEAD'])
    if (base.code !== 0)
      throw new Error(`${name} and HEAD share no commit. In a shallow clone, run git fetch --unshallow first.`)
    return { base: String(base.output).trim(), head: String(await this.#read(['rev-parse', 'HEAD'])).trim() }
  }

  async contains(commit: string): Promise<boolean> {
    return (await this.#run(['merge-base', '--is-ancestor', '--end-of-options', commit, 'HEAD'])).code === 0
  }

  /** Commits, uncommitted edits and untracked files together. */
  async listChanges(base: string): Promise<ChangedFile[]> {
    const [raw, counts, others] = await Promise.all([
      this.#read([...DIFF, '--raw', '--no-abbrev', '--find-renames', base, '--']),
      this.#read([...DIFF, '--numstat', '--no-renames', base, '--']),
      this.#read(['ls-files', '--others', '--exclude-standard', '-z']),
    ])
    // The raw form also lists files of which only the time has changed.
    const differing = new Set(splitAtNul(counts).map((item) => item.replace(/^\S+\t\S+\t/, '')))
    const changes = new Map<string, ChangedFile>()
    const items = splitAtNul(raw).values()
    for (const item of items) {
      const [baseMode = '', mode, baseBlob = '', , status = ''] = item.slice(1).split(' ')
      const basePath = items.next().value as string
      const path = status.startsWith('R') ? (items.next().value as string) : basePath
      if (differing.has(path)) changes.set(path, { path, basePath, mode, baseMode, baseBlob })
    }
    for (const path of splitAtNul(others)) {
      const { baseMode = MODES.absent, baseBlob = '' } = changes.get(path) ?? {}
      changes.set(path, { path, basePath: path, baseMode, baseBlob })
    }
    return [...changes.values()]
  }

  /** The oldest first. Unlike `git log`, this command checks no signature, which would run a program. */
  async listMessages(base: string): Promise<string[]> {
    const flags = ['--no-merges', '--reverse', `--max-count=${MAX_COMMITS}`, '--format=%B%x00']
    const items = splitAtNul(await this.#read(['rev-list', ...flags, `${base}..HEAD`, '--']))
    return items.map((item) => item.replace(/^\s*commit [\da-f]+\n/, '').trim())
  }

  /** By id, or by `COMMIT:PATH`. A name that stands for no file is left out. */
  async readBlobs(given: readonly string[]): Promise<Map<string, Blob>> {
    const blobs = new Map<string, Blob>()
    const names = [...new Set(given)].filter((name) => !/[\r\n]/.test(name))
    const listing = await this.#read(['cat-file', '--batch-check=%(objecttype) %(objectsize)'], names)
    const sizes = new Map<string, number>()
    for (const [index, line] of String(listing).split('\n').entries()) {
      const [name, size] = [names[index] as string, Number(/^blob (\d+)$/.exec(line)?.[1])]
      if (size > MAX_FILE_BYTES) blobs.set(name, 'too large')
      else if (size >= 0) sizes.set(name, size)
    }

    const output = await this.#read(['cat-file', '--batch'], [...sizes.keys()])
    let offset = 0
    for (const [name, size] of sizes) {
      const start = output.indexOf('\n', offset) + 1
      blobs.set(name, output.subarray(start, start + size))
      offset = start + size + 1
    }
    return blobs
  }

  async #read(args: string[], input?: readonly string[]): Promise<Buffer> {
    const { code, output, errors } = await this.#run(args, input?.map((line) => `${line}\n`).join(''))
    if (code !== 0) throw new Error(`--diff needs git ${args[0]}, which failed: ${errors}`)
    return output
  }

  #run(args: string[], input?: string): Promise<CommandOutput> {
    const argv = ['git', ...this.#safeFlags, ...args]
    const command = { argv, cwd: this.top, inherited: this.#env, env: SAFE_GIT_VARIABLES }
    return capture(command, this.#signal, input).catch((error) => {
      throw errorCode(error) === 'ENOENT' ? new Error('--diff needs git, which is not on PATH.') : error
    })
  }
}
