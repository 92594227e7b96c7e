// A sandbox from its start to its end, with its shells and the watch over its limits.
import { PassThrough } from 'node:stream'
import { type CommandHost, commandHost, type HostProcess } from '../../../hosts/index.js'
import { abortScope } from '../../../util/abort.js'
import { errorMessage } from '../../../util/text.js'
import type { SessionLimits } from '../types.js'
import { isOverDisk, toLimitPrefix, watchTotals } from './limits.js'
import { HOME, OWN_PROGRAMS } from './mounts.js'
import { type NamespaceOptions, Namespaces, PROXY_PORT, SYSTEM_PATH } from './namespaces.js'
import { PACKAGE_VARIABLES } from './packages.js'

const PROXY = `http://127.0.0.1:${PROXY_PORT}`
const OWN_LOOPBACK = 'localhost,127.0.0.1,::1'

const VARIABLES = {
  ...{ HOME, USER: 'agent', LANG: 'C.UTF-8', PATH: `${HOME}/.local/bin:${SYSTEM_PATH}:${OWN_PROGRAMS}` },
  ...{ HTTP_PROXY: PROXY, HTTPS_PROXY: PROXY, NO_PROXY: OWN_LOOPBACK, NODE_USE_ENV_PROXY: '1' },
  ...{ http_proxy: PROXY, https_proxy: PROXY, no_proxy: OWN_LOOPBACK },
  ...PACKAGE_VARIABLES,
}

export interface InstanceOptions extends NamespaceOptions {
  limits: SessionLimits
  /** Told why the sandbox was ended early. */
  onExcess(reason: string): void
}

export class Instance {
  readonly host: CommandHost
  readonly #namespaces: Namespaces
  readonly #stopping = abortScope()
  readonly #watches: Promise<string>[]
  #stopped: Promise<void> | undefined
  #notice: string | undefined

  static async start(options: InstanceOptions): Promise<Instance> {
    const namespaces = await Namespaces.start(options)
    try {
      return new Instance(namespaces, await isOverDisk(namespaces, options.limits), options)
    } catch (error) {
      namespaces.kill()
      await namespaces.release()
      throw error
    }
  }

  private constructor(namespaces: Namespaces, isDiskFull: boolean, { limits, onExcess }: InstanceOptions) {
    this.#namespaces = namespaces
    this.host = commandHost(namespaces.enter(toLimitPrefix(limits, isDiskFull), VARIABLES), {
      env: { PATH: SYSTEM_PATH },
    })
    this.#watches = watchTotals(namespaces, limits, isDiskFull, this.#stopping.signal)
    void namespaces.ended.then(() => this.stop())
    void Promise.race(this.#watches)
      .catch((error: unknown) => `Its limits could not be checked: ${errorMessage(error)}`)
      .then((reason) => {
        if (!this.isRunning) return
        this.#notice = `All of the sandbox's processes were ended. ${reason}`
        onExcess(this.#notice)
        return this.stop()
      })
  }

  get isRunning(): boolean {
    return !this.#stopping.signal.aborted
  }

  /** The same process, whose output ends with the reason if a limit ends it. */
  withNotice(child: HostProcess): HostProcess {
    const { stdin, stderr, gone } = child
    const stdout = new PassThrough().on('close', () => child.stdout.destroy())
    child.stdout.on('end', () => stdout.end(this.#notice && `\n${this.#notice}\n`)).pipe(stdout, { end: false })
    return { stdin, stdout, stderr, gone, exited: child.exited, kill: () => child.kill() }
  }

  stop(): Promise<void> {
    this.#stopping.abort()
    this.#stopped ??= this.#stop()
    return this.#stopped
  }

  async #stop(): Promise<void> {
    this.#namespaces.kill()
    await Promise.allSettled([this.#namespaces.ended, this.host.close(), ...this.#watches])
    await this.#namespaces.release()
  }
}
