import { AgentKernelError } from '../../api/errors.js'
import type { Host, HostCommand, HostInfo, HostProcess } from '../../api/host.js'
import { onAbort } from '../../util/abort.js'
import { toEnvironment } from '../../util/objects.js'
import { SlotPool } from '../../util/slot-pool.js'
import { TREE_VARIABLE } from '../end-trees.js'
import { createScriptRunner, type RunScript, remoteFiles } from './files.js'
import { ConnectionPool } from './pool.js'
import { buildStartScript, RemoteProcess } from './process.js'

const DEFAULT_TIMEOUT_MS = 30_000
const MAX_PROGRAMS = 32
/** What ssh, docker, podman and kubectl need to find their settings. */
const PASSED_ON =
  /^(PATH|HOME|USER|LOGNAME|LANG|SSH_AUTH_SOCK|XDG_RUNTIME_DIR|KUBECONFIG|CONTAINER_HOST|DOCKER_(HOST|CONTEXT|CONFIG|CERT_PATH|TLS_VERIFY))$/

export interface CommandHostOptions {
  /**
   * The whole environment of the prefix. By default it gets only the few variables that ssh, docker and kubectl need,
   * because a prefix such as `bwrap` hands its own on to the agent's commands.
   */
  env?: Record<string, string | undefined>
  /** How long the host may give no sign of life before it counts as lost. Default: 30,000. */
  timeoutMs?: number
}

export interface CommandHost extends Host {
  /** Ends its connections and all that runs through them. Idle connections do not keep the process alive. */
  close(): Promise<void>
}

/**
 * The machine that a command prefix leads to, such as `['docker', 'exec', '-i', name]` or `['ssh', address]`. The
 * prefix is run with the one further word `sh`, and must pass its input and output through unchanged. So it must not
 * allocate a terminal or ask for a password. Each run of it must see the same files: give `bwrap` a real folder as
 * `/tmp`, not `--tmpfs`.
 *
 * Commands get the far side's own environment and the setting `env`. A query that starts while the host is lost fails
 * with `host_failed`, and later calls connect again.
 */
export function commandHost(prefix: readonly string[], options: CommandHostOptions = {}): CommandHost {
  const { timeoutMs = DEFAULT_TIMEOUT_MS } = options
  if (!Array.isArray(prefix) || prefix.length === 0 || prefix.some((word) => typeof word !== 'string')) {
    throw new AgentKernelError('invalid_argument', "The prefix must be a list of words, such as ['ssh', 'build-box'].")
  }
  if (!(timeoutMs > 0 && timeoutMs < 2 ** 31)) {
    throw new AgentKernelError('invalid_argument', 'timeoutMs must be a positive number of milliseconds.')
  }
  const env = options.env ?? Object.fromEntries(Object.entries(process.env).filter(([name]) => PASSED_ON.test(name)))
  // Unmarked, because a daemon that the prefix starts, such as a shared ssh connection, may serve others too.
  const unmarked = toEnvironment({ ...env, [TREE_VARIABLE]: '' })
  const command = { argv: [...prefix, 'sh'], cwd: process.cwd(), env: unmarked, stdin: true, lasting: true }
  const pool = new ConnectionPool({ command, timeoutMs })
  const ask = createScriptRunner(pool)
  const slots = new SlotPool(MAX_PROGRAMS)
  let info: HostInfo | undefined

  return {
    ...remoteFiles(ask),
    async describe() {
      info ??= await describe(ask)
      return info
    },
    async spawn(command, signal = new AbortController().signal) {
      if (command.lasting) return start(command, pool, signal)
      const { release } = await slots.take(command.owner, signal)
      const starting = start(command, pool, signal)
      starting.then(({ exited }) => exited).then(release, release)
      return starting
    },
    close: () => pool.close(),
  }
}

async function describe(ask: RunScript): Promise<HostInfo> {
  const answer = await ask(`printf '%s\\000' "$(uname -s)" "$HOME" "$TMPDIR"`, 'uname')
  const [system = '', home, tmp] = String(answer).split('\0')
  return { local: false, platform: system.toLowerCase(), home: home || '/', tmp: tmp || '/tmp' }
}

async function start(command: HostCommand, pool: ConnectionPool, signal: AbortSignal): Promise<HostProcess> {
  signal.throwIfAborted()
  const order = buildStartScript(command)
  const connection = await pool.take(signal, command.owner)
  if (!connection.isOpen) throw new AgentKernelError('host_failed', 'The connection to the host has ended.')
  const remote = new RemoteProcess(command, connection, pool)
  connection.send(order)
  const stopListening = onAbort(signal, () => remote.kill())
  remote.started.then(() => remote.exited).then(stopListening, stopListening)
  await remote.started.catch((error) => {
    throw signal.aborted ? signal.reason : error
  })
  return remote
}
