// The sandbox runtime keeps its policy and proxy in module state and installs signal handlers, so it is never loaded
// here. Each query that needs it gets a process of it.
import { createRequire } from 'node:module'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { pathToFileURL } from 'node:url'
import { unlessAborted } from '../../util/abort.js'
import { withDeadline } from '../../util/deadline.js'
import { loadPeer } from '../../util/peer.js'
import { errorMessage } from '../../util/text.js'
import type { LocalProcess } from '../children.js'
import { spawnLocally } from '../local.js'
import { HELPER_TIMEOUT_MS, type SandboxContext, SYSTEM_PATH, unenforceable } from './context.js'

const PACKAGE = '@anthropic-ai/sandbox-runtime'
const MAX_ERROR_CHARS = 2000
/** The runtime is not confined, so it gets no variable that could choose the code that it runs. */
const PASSED_ON = /^((https?|no)_proxy|NODE_EXTRA_CA_CERTS|JAVA_TOOL_OPTIONS|ELECTRON_RUN_AS_NODE)$/i

/** Answers each line of JSON with one. The first starts the proxy, and the others ask for a command's confinement. */
const PROGRAM = `
Promise.all([import(process.argv.at(-1)), import('node:readline')]).then(async ([runtime, { createInterface }]) => {
  const manager = runtime.SandboxManager
  async function answer({ command, ...given }) {
    const { data: config, error } = runtime.SandboxRuntimeConfigSchema.safeParse(given)
    if (error) throw new Error(error.issues.map(({ path, message }) => path.join('.') + ': ' + message).join(' '))
    if (command) return { line: await manager.wrapWithSandbox(command, undefined, config) }
    await manager.initialize(config)
    return { socket: manager.getLinuxHttpSocketPath(), password: manager.getProxyAuthToken() }
  }
  for await (const line of createInterface({ input: process.stdin })) {
    console.log(JSON.stringify(await answer(JSON.parse(line)).catch((error) => ({ error: error.message }))))
  }
  process.exit()
})`

export interface RuntimeOptions extends Pick<SandboxContext, 'host' | 'home' | 'environment'> {
  network: { allowedDomains: string[]; deniedDomains: string[] }
  /** Where it keeps its sockets. */
  folder: string
  /** The commands' $TMPDIR. */
  tmp: string
  bwrapPath?: string
}

type RuntimeFiles = Record<'allowWrite' | 'denyWrite' | 'allowRead' | 'denyRead', string[]>

interface ProxyAddress {
  /** On Linux, the name of its socket in the runtime's folder. */
  socket: string
  password: string
}

interface Running {
  connection: Connection
  proxy: ProxyAddress
}

const NO_FILES: RuntimeFiles = { allowWrite: [], denyWrite: [], allowRead: [], denyRead: [] }

/** One query's process of the runtime. It is started on first use, and again if it has died. */
export class SandboxRuntime {
  readonly packageFolder: string
  readonly folder: string
  readonly #options: RuntimeOptions
  #running: Promise<Running> | undefined
  #isClosed = false

  static async find(options: RuntimeOptions): Promise<SandboxRuntime> {
    const purpose = 'A sandbox on macOS, or with a list of allowed domains,'
    const entry = await loadPeer(PACKAGE, purpose, async () =>
      createRequire(import.meta.url).resolve(`${PACKAGE}/dist/index.js`),
    )
    return new SandboxRuntime(join(entry, '../..'), options)
  }

  private constructor(packageFolder: string, options: RuntimeOptions) {
    this.packageFolder = packageFolder
    this.folder = options.folder
    this.#options = options
  }

  async proxy(): Promise<ProxyAddress> {
    return (await this.#ensureRunning()).proxy
  }

  /** Returns a shell line that runs `command` confined. */
  async wrap(command: string, filesystem: RuntimeFiles): Promise<string> {
    const { connection } = await this.#ensureRunning()
    return (await connection.ask<{ line: string }>({ command, filesystem, network: this.#options.network })).line
  }

  async close(): Promise<void> {
    this.#isClosed = true
    await (await this.#running?.catch(() => undefined))?.connection.close()
  }

  #ensureRunning(): Promise<Running> {
    if (this.#isClosed) throw unenforceable('Its query has ended.')
    if (this.#running) return this.#running
    const running = this.#start()
    const forget = (): void => {
      this.#running = undefined
    }
    running.then(({ connection }) => connection.exited).then(forget, forget)
    this.#running = running
    return running
  }

  async #start(): Promise<Running> {
    const { host, home, environment, network, folder, tmp, bwrapPath } = this.#options
    const { rgPath } = await import('@vscode/ripgrep')
    await host.writeFile(`${folder}/.keep`, new Uint8Array(), { private: true })
    const variables = Object.entries({ ...environment.inherited, ...environment.env })
    const child = await spawnLocally({
      argv: [process.execPath, '-e', PROGRAM, pathToFileURL(join(this.packageFolder, 'dist/index.js')).href],
      cwd: folder,
      inherited: Object.fromEntries(variables.filter(([name]) => PASSED_ON.test(name))),
      // A socket's path may have 103 bytes on macOS. A relative one fits, however deep the folder is.
      env: { PATH: SYSTEM_PATH, HOME: home, TMPDIR: '.', CLAUDE_CODE_TMPDIR: tmp },
      owner: environment.owner,
      stdin: true,
      lasting: true,
      waitMs: HELPER_TIMEOUT_MS,
    })
    const connection = new Connection(child)
    try {
      const config = { network, filesystem: NO_FILES, ripgrep: { command: rgPath }, bwrapPath }
      return { connection, proxy: await connection.ask<ProxyAddress>(config) }
    } catch (error) {
      await connection.close()
      throw error
    }
  }
}

/** Our side of the exchange with `PROGRAM`. It keeps the event loop alive only while it waits for an answer. */
class Connection {
  readonly exited: Promise<void>
  readonly #child: LocalProcess
  readonly #answers: AsyncIterator<string>
  #errors = ''

  constructor(child: LocalProcess) {
    this.#child = child
    this.#answers = createInterface({ input: child.stdout })[Symbol.asyncIterator]()
    child.stderr.setEncoding('utf8').on('data', (text: string) => {
      this.#errors = (this.#errors + text).slice(-MAX_ERROR_CHARS)
    })
    // On Linux it has a child of its own.
    this.exited = child.exited.then(() => child.kill())
    child.keepAlive(false)
  }

  async ask<Answer>(request: object): Promise<Answer> {
    this.#child.stdin?.write(`${JSON.stringify(request)}\n`)
    const limit = { ms: HELPER_TIMEOUT_MS, message: 'It did not answer.', signals: [] }
    const line = await withDeadline(limit, (signal) => unlessAborted(this.#answers.next(), signal)).catch((error) => {
      this.#child.kill()
      throw unenforceable(`${PACKAGE} failed. ${errorMessage(error)}`)
    })
    if (line.done) throw unenforceable(`${PACKAGE} has exited. ${this.#errors.trim()}`)
    const answer = JSON.parse(line.value)
    if (answer.error) throw unenforceable(answer.error)
    return answer
  }

  close(): Promise<void> {
    this.#child.keepAlive(true)
    this.#child.kill()
    return this.exited
  }
}
