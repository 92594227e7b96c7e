import type { HostProcess } from '../../api/host.js'
import type { KeptShells, ShellJob, Workspace } from '../../ports/tool.js'
import { KeptShell } from './shell.js'

/** The kept shells of one query. It has one for each call that runs at the same time. */
export class KeptShellPool implements KeptShells {
  readonly #atEnd: Workspace['atEnd']
  readonly #idle = new Set<KeptShell>()
  /** What the idle shells were started with. */
  #startedWith: { env: string; inherited: ShellJob['inherited']; setup: string } | undefined

  constructor(atEnd: Workspace['atEnd']) {
    this.#atEnd = atEnd
  }

  async run(job: ShellJob, signal: AbortSignal): Promise<HostProcess | undefined> {
    this.#closeOutdated(job)
    const shell = this.#claimIdle(job.owner) ?? (await this.#start(job, signal))
    return shell.run(job.script, job.cwd, signal)
  }

  /** Variables change with the settings and the session, and the set-up with each SessionStart hook. */
  #closeOutdated({ env: variables, inherited, setup }: ShellJob): void {
    const env = JSON.stringify(variables)
    const before = this.#startedWith
    if (before?.env === env && before.inherited === inherited && before.setup === setup) return
    this.#startedWith = { env, inherited, setup }
    for (const shell of this.#idle) void shell.close()
    this.#idle.clear()
  }

  #claimIdle(owner: unknown): KeptShell | undefined {
    for (const shell of this.#idle) {
      this.#idle.delete(shell)
      if (shell.claim(owner)) return shell
    }
    return undefined
  }

  async #start(job: ShellJob, signal: AbortSignal): Promise<KeptShell> {
    const startedWith = this.#startedWith
    const shell = await KeptShell.start(job, signal)
    shell.onIdle = () => {
      if (startedWith === this.#startedWith) this.#idle.add(shell)
      else void shell.close()
    }
    const cancel = this.#atEnd(() => {
      // Closing is much cheaper than killing, which reads the whole process table.
      if (this.#idle.has(shell)) void shell.close()
      else shell.process.kill()
    })
    void shell.process.gone?.then(() => {
      cancel()
      this.#idle.delete(shell)
    })
    return shell
  }
}
