import { randomUUID } from 'node:crypto'
import { posix } from 'node:path'
import type { Host } from '../api/host.js'
import type { PermissionManager } from '../loop/tool-call/permission-manager.js'
import { deniedPaths, withScratch } from '../permissions/index.js'
import type { Sandbox } from '../ports/sandbox.js'
import type { Workspace } from '../ports/tool.js'
import type { Checkpoints } from '../sessions/checkpoints.js'
import type { LiveConfig } from './live-config.js'

/** The folders, environment and sandbox that the tools of one query work in. */
export class QueryWorkspace implements Workspace {
  readonly host: Host
  readonly root: string
  readonly home: string
  readonly atEnd: Workspace['atEnd']
  sandbox: Sandbox | undefined
  checkpoints: Checkpoints | undefined
  readonly #config: LiveConfig
  readonly #permissions: PermissionManager
  #sessionSpills: string | undefined
  #spills: Promise<string> | undefined

  constructor(config: LiveConfig, permissions: PermissionManager, atEnd: Workspace['atEnd']) {
    const { paths } = config.current
    this.host = paths.host
    this.root = paths.cwd
    this.home = paths.hostHome
    this.atEnd = atEnd
    this.#config = config
    this.#permissions = permissions
  }

  get environment(): Workspace['environment'] {
    const { commandEnv, settings } = this.#config.current
    return { inherited: commandEnv, env: settings.env, owner: this.#config.owner }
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
