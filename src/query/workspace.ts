import { randomUUID } from 'node:crypto'
import { posix } from 'node:path'
import type { Host, HostInfo } from '../api/host.js'
import type { SandboxSettings } from '../api/index.js'
import type { PermissionManager } from '../loop/tool-call/permission-manager.js'
import { deniedPaths, withScratch } from '../permissions/index.js'
import type { Sandbox } from '../ports/sandbox.js'
import type { Workspace } from '../ports/tool.js'
import type { Checkpoints } from '../sessions/checkpoints.js'
import type { Environment } from '../util/objects.js'

interface WorkspaceSetting extends Pick<Workspace, 'host' | 'root' | 'home' | 'atEnd'> {
  info: HostInfo
  inherited: Environment
  added: Environment
  authority: PermissionManager
}

export class QueryWorkspace implements Workspace {
  readonly host: Host
  readonly root: string
  readonly home: string
  readonly atEnd: Workspace['atEnd']
  /** `settings.env`. */
  added: Environment
  sandbox: Sandbox | undefined
  checkpoints: Checkpoints | undefined
  readonly #setting: WorkspaceSetting
  #sessionSpills: string | undefined
  #spills: Promise<string> | undefined

  constructor(setting: WorkspaceSetting) {
    this.host = setting.host
    this.root = setting.root
    this.home = setting.home
    this.atEnd = setting.atEnd
    this.added = setting.added
    this.#setting = setting
  }

  get environment(): Workspace['environment'] {
    return { inherited: this.#setting.inherited, env: this.added }
  }

  directories(): readonly string[] {
    return this.#setting.authority.policy.directories
  }

  /** Spill files go beside the transcript where they can, so that a resumed session can still read them. */
  useSessionFolder(folder: string | undefined): void {
    this.#sessionSpills = folder && this.#setting.info.local ? posix.join(folder, 'tool-results') : undefined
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
  async confine(settings: SandboxSettings = {}, option: SandboxSettings = {}): Promise<void> {
    if (!(option.enabled ?? settings.enabled)) return
    const { createSandbox, joined } = await import('../hosts/sandbox/index.js')
    const { host, root, home, environment } = this
    const sandbox = await createSandbox(joined(settings, option), {
      host,
      root,
      home,
      environment,
      directories: () => this.directories(),
      denied: () => deniedPaths(this.#setting.authority.policy),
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
    const folder = posix.join(this.#setting.info.tmp, `agent-kernel-${randomUUID()}`)
    this.atEnd(() => this.host.remove(folder))
    return this.#makeFolder(folder)
  }

  async #makeFolder(folder: string): Promise<string> {
    await this.host.writeFile(posix.join(folder, '.keep'), new Uint8Array(), { private: true })
    return this.#makeReadable(folder)
  }

  async #makeReadable(folder: string): Promise<string> {
    const real = await this.host.realPath(folder)
    this.#setting.authority.amend((policy) => withScratch(policy, real))
    return real
  }
}
