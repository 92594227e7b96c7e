import { join, resolve } from 'node:path'
import { findConfigDir } from '../../config/variables/folders.js'
import { MCP_TOKEN_FOLDER, PROTECTED_NAMES } from '../../permissions/guarded-paths.js'
import { isWithin } from '../../util/paths.js'
import { type SandboxContext, unenforceable } from './context.js'
import { expand } from './globs.js'
import type { Placeholders } from './placeholders.js'
import type { SandboxConfig } from './settings.js'

/** A later query would load these, so a command must not even create them. */
const LOADED = ['.claude', '.mcp.json']
/** These may be links to files elsewhere. */
const SETTINGS = ['.claude/settings.json', '.claude/settings.local.json']
/** What stays read-only when `allowWrite` opens `.git` for commits. */
const RUN_BY_GIT = ['.git/hooks', '.git/config']
const SECRETS_IN_HOME = ['.ssh', '.aws', '.azure', '.config/gcloud', '.config/anthropic', '.claude.json']
const SECRETS_IN_CONFIG = ['.credentials.json', MCP_TOKEN_FOLDER, 'settings.json', 'projects']

/** Real paths, each with all that is below it. Of `visible` and `hidden` the longer wins; `readOnly` always does. */
export interface FilePolicy {
  writable: string[]
  readOnly: string[]
  visible: string[]
  hidden: string[]
}

/** Works out a query's file policy, and again only when its directories or deny rules have changed. */
export class FilePolicies {
  readonly #config: SandboxConfig
  readonly #context: SandboxContext
  readonly #placeholders: Placeholders
  /** Each path is resolved once, before a command can have put a link in its way. */
  readonly #resolved = new Map<string, Promise<string[]>>()
  #latest: { key: string; policy: Promise<FilePolicy> } | undefined

  constructor(config: SandboxConfig, context: SandboxContext, placeholders: Placeholders) {
    this.#config = config
    this.#context = context
    this.#placeholders = placeholders
  }

  current(): Promise<FilePolicy> {
    const key = JSON.stringify([this.#context.directories(), this.#context.denied()])
    if (this.#latest?.key !== key) this.#latest = { key, policy: this.#build() }
    return this.#latest.policy
  }

  async #build(): Promise<FilePolicy> {
    const { allowWrite, denyWrite, allowRead, denyRead } = this.#config
    const denied = this.#context.denied()
    const directories = await this.#real(this.#context.directories())
    const writable = [...directories, ...(await this.#matching(allowWrite))]
    const visible = [...writable, ...(await this.#matching(allowRead))]
    const secrets = (await this.#real(this.#secrets())).filter((path) => !visible.includes(path))
    const hidden = [...secrets, ...(await this.#matching([...denyRead, ...denied.read]))]
    // An exemption lifts the block on all that is outside, and no other denial.
    visible.push(...denied.exempt.filter((path) => !hidden.some((each) => each !== '/' && isWithin(path, each))))

    const forbidden = await this.#matching([...denyWrite, ...denied.write])
    const guarded = await Promise.all(directories.map((folder) => this.#findProtectedPaths(folder, writable)))
    const loaded = await this.#real(directories.flatMap((folder) => LOADED.map((name) => join(folder, name))))
    const canBeMade = (path: string): boolean => writable.some((folder) => isWithin(path, folder))
    await this.#placeholders.occupy([...loaded, ...forbidden].filter(canBeMade))
    const config = await this.#real([this.#configFolder()])
    const readOnly = [...forbidden, ...loaded, ...guarded.flat(), ...config.filter(isApartFrom(writable))]
    return { writable, readOnly, visible, hidden }
  }

  async #findProtectedPaths(folder: string, writable: string[]): Promise<string[]> {
    const { host } = this.#context
    for (const path of LOADED.map((name) => join(folder, name))) {
      if ((await host.realPath(path)) === path) continue
      throw unenforceable(`${path} is a symbolic link, which a command could replace. Make it a real file or folder.`)
    }
    const names = (await host.list(folder)).map(({ name }) => name)
    const present = names.filter((name) => PROTECTED_NAMES.has(name.toLowerCase()))
    const closed = present.filter((name) => LOADED.includes(name) || !writable.includes(join(folder, name)))
    const inner = present.includes('.git') ? [...SETTINGS, ...RUN_BY_GIT] : SETTINGS
    return this.#real([...closed, ...inner].map((name) => join(folder, name)))
  }

  #secrets(): string[] {
    return [
      ...SECRETS_IN_HOME.map((name) => join(this.#context.home, name)),
      ...SECRETS_IN_CONFIG.map((name) => join(this.#configFolder(), name)),
    ]
  }

  #configFolder(): string {
    return findConfigDir({ ...this.#context.environment.inherited, HOME: this.#context.home })
  }

  #real(paths: readonly string[]): Promise<string[]> {
    return this.#resolve('path', paths, async (path) => [path])
  }

  #matching(patterns: readonly string[]): Promise<string[]> {
    const { root, home } = this.#context
    const absolute = patterns.map((text) =>
      /^~($|\/)/.test(text) ? resolve(home, text.slice(2)) : resolve(root, text),
    )
    return this.#resolve('pattern', absolute, (pattern) => expand(pattern, this.#context))
  }

  async #resolve(
    kind: string,
    texts: readonly string[],
    toPaths: (text: string) => Promise<string[]>,
  ): Promise<string[]> {
    const realPaths = async (text: string): Promise<string[]> =>
      Promise.all((await toPaths(text)).map((path) => this.#context.host.realPath(path)))
    const all = texts.map((text) => {
      const paths = this.#resolved.get(kind + text) ?? realPaths(text)
      this.#resolved.set(kind + text, paths)
      return paths
    })
    return (await Promise.all(all)).flat()
  }
}

/** A working directory inside the user's configuration folder would otherwise be read-only. */
function isApartFrom(writable: string[]): (folder: string) => boolean {
  return (folder) => !writable.some((path) => isWithin(path, folder))
}
