import { randomUUID } from 'node:crypto'
import { posix } from 'node:path'
import type { Host } from '../api/host.js'
import type { PermissionManager } from '../loop/tool-call/permission-manager.js'
import { deniedPaths, withScratch } from '../permissions/index.js'
import type { Caller } from '../ports/caller.js'
import type { Sandbox } from '../ports/sandbox.js'
import type { KeptShells, ShellStartup, Workspace } from '../ports/tool.js'
import type { Checkpoints } from '../sessions/checkpoints.js'
import type { Environment } from '../util/objects.js'
import { errorMessage } from '../util/text.js'
import type { LiveConfig } from './live-config.js'

/** It reaches a shell as one argument, of which Linux takes 128 KiB. */
const MAX_ENV_FILE_BYTES = 120_000
const DEFAULT_PATH = '/usr/local/bin:/usr/bin:/bin'

/** The folders, environment and sandbox that the tools of one query work in. */
export class QueryWorkspace implements Workspace {
  readonly host: Host
  readonly root: string
  readonly home: string
  readonly atEnd: Workspace['atEnd']
  readonly warn: Workspace['warn']
  sandbox: Sandbox | undefined
  checkpoints: Checkpoints | undefined
  /** They go at the end of the PATH, so that a plugin's program cannot stand in for one that a rule allows. */
  programFolders: readonly string[] = []
  readonly #config: LiveConfig
  readonly #permissions: PermissionManager
  readonly #caller: Caller
  readonly #hookScripts = new Map<string, string>()
  #keptShells: Promise<KeptShells> | undefined
  #sessionSpills: string | undefined
  #spills: Promise<string> | undefined

  constructor(config: LiveConfig, permissions: PermissionManager, caller: Caller) {
    const { paths } = config.current
    this.host = paths.host
    this.root = paths.cwd
    this.home = paths.hostHome
    this.atEnd = caller.atEnd
    this.warn = caller.warn
    this.#caller = caller
    this.#config = config
    this.#permissions = permissions
  }

  get environment(): Workspace['environment'] {
    const { commandEnv, settings } = this.#config.current
    const env = Object.assign({}, this.#withProgramFolders(settings.env), {
      CLAUDE_CODE_SESSION_ID: this.#caller.sessionId,
    })
    return { inherited: commandEnv, env, owner: this.#config.owner }
  }

  get blockPrivateNetwork(): boolean {
    return this.#config.current.options.blockPrivateNetwork ?? false
  }

  /** A host of the user's own is given every command, even if it passes them on to this machine. */
  get keptShells(): Promise<KeptShells> | undefined {
    if (this.host !== this.#config.current.paths.local) return undefined
    this.#keptShells ??= import('../hosts/kept-shell/index.js').then(
      ({ KeptShellPool }) => new KeptShellPool(this.atEnd),
    )
    return this.#keptShells
  }

  get shellStartup(): ShellStartup {
    const { paths, variables } = this.#config.current
    const hookScripts = [...this.#hookScripts.values()].filter((script) => script.trim() !== '')
    return { readsBashrc: paths.sources.includes('user'), envFile: variables.CLAUDE_ENV_FILE, hookScripts }
  }

  async withEnvFile<Value>(hookId: string, runHook: (path: string) => Promise<Value>): Promise<Value> {
    const path = posix.join(this.#config.current.hostInfo.tmp, `agent-kernel-${randomUUID()}.sh`)
    // Hooks run together. This keeps their scripts in the order in which they are listed.
    this.#hookScripts.set(hookId, this.#hookScripts.get(hookId) ?? '')
    const report = (error: unknown): void => this.warn(`CLAUDE_ENV_FILE has no effect: ${errorMessage(error)}`)
    await this.host.writeFile(path, new Uint8Array(), { private: true }).catch(report)
    try {
      return await runHook(path)
    } finally {
      await this.#readEnvFile(hookId, path).catch(report)
      await this.host.remove(path).catch(() => {})
    }
  }

  directories(): readonly string[] {
    return this.#permissions.policy.directories
  }

  /** Spill files go beside the transcript where they can, so that a resumed session can still read them. */
  useSessionFolder(folder: string | undefined): void {
    this.#sessionSpills = folder && this.#config.current.hostInfo.local ? posix.join(folder, 'tool-results') : undefined
    this.#spills = undefined
  }

  /** Lets a resumed session read what it spilled before. */
  async reopenSpills(): Promise<void> {
    if (this.#sessionSpills) await this.#makeReadable(this.#sessionSpills)
  }

  async spillPath(name: string): Promise<string> {
    this.#spills ??= this.#makeSpillFolder().catch((error: unknown) => {
      this.#spills = undefined
      throw error
    })
    return posix.join(await this.#spills, name)
  }

  async checkpoint(realPath: string): Promise<void> {
    await this.checkpoints?.save(realPath)
  }

  /** Rejects if the settings ask for a sandbox that cannot be enforced. */
  async startSandbox(): Promise<void> {
    const { options, settings } = this.#config.current
    const fromSettings = settings.effective.sandbox ?? {}
    const fromOptions = options.sandbox ?? {}
    if (!(fromOptions.enabled ?? fromSettings.enabled)) return
    const { createSandbox, mergeSandboxSettings } = await import('../hosts/sandbox/index.js')
    const { host, root, home, environment } = this
    const sandbox = await createSandbox(mergeSandboxSettings(fromSettings, fromOptions), {
      host,
      root,
      home,
      environment,
      directories: () => this.directories(),
      denied: () => deniedPaths(this.#permissions.policy),
    })
    this.sandbox = sandbox
    this.atEnd(() => sandbox.close())
  }

  async #readEnvFile(hookId: string, path: string): Promise<void> {
    const bytes = await this.host.readFile(path, { length: MAX_ENV_FILE_BYTES + 1 })
    if (bytes.length > MAX_ENV_FILE_BYTES) throw new Error(`a hook wrote over ${MAX_ENV_FILE_BYTES} bytes to it.`)
    if (bytes.length > 0) this.#hookScripts.set(hookId, new TextDecoder().decode(bytes).replaceAll('\r\n', '\n'))
  }

  #withProgramFolders(env: Environment): Environment {
    if (this.programFolders.length === 0) return env
    const path = env.PATH ?? this.#config.current.commandEnv.PATH ?? DEFAULT_PATH
    return { ...env, PATH: [path, ...this.programFolders].join(':') }
  }

  async #makeSpillFolder(): Promise<string> {
    if (this.#sessionSpills) {
      try {
        return await this.#makeFolder(this.#sessionSpills)
      } catch {
        // The home folder is read-only, which the transcript has reported already.
      }
    }
    const folder = posix.join(this.#config.current.hostInfo.tmp, `agent-kernel-${randomUUID()}`)
    this.atEnd(() => this.host.remove(folder))
    return this.#makeFolder(folder)
  }

  async #makeFolder(folder: string): Promise<string> {
    await this.host.writeFile(posix.join(folder, '.keep'), new Uint8Array(), { private: true })
    return this.#makeReadable(folder)
  }

  async #makeReadable(folder: string): Promise<string> {
    const real = await this.host.realPath(folder)
    this.#permissions.amend((policy) => withScratch(policy, real))
    return real
  }
}
