// One running sandbox. A bubblewrap process holds its namespaces and relays a port to the proxy. Each shell joins them
// with nsenter, so that all commands share their processes and their loopback, and gives up its rights in a second
// bubblewrap.
import { once } from 'node:events'
import { type FileHandle, open } from 'node:fs/promises'
import type { Server } from 'node:net'
import type { Readable } from 'node:stream'
import { type HostProcess, localHost } from '../../../hosts/index.js'
import { unlessAborted } from '../../../util/abort.js'
import { withDeadline } from '../../../util/deadline.js'
import { readTail } from '../run.js'
import { HOME } from './mounts.js'

export const SYSTEM_PATH = '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin'
export const PROXY_PORT = 3128

const PROXY_SOCKET = '/run/proxy.sock'
const START_MS = 30_000
const USER_ID = '1000'

/** Whatever started the server may have left it open files, which Node passes on to every child. */
const CLOSE_INHERITED = [
  ...['bash', '--norc', '-c'],
  'cd /proc/self/fd || exit; for fd in *; do ((fd > 2)) && exec {fd}>&-; done; cd /; exec "$@"',
  'bash',
]
/** Descriptor 3 reports the sandbox's first process, and the others are files of its /etc. */
const LAUNCHER = `exec "$@" 3>&1 4<<PASSWD 5<<GROUP 6<<HOSTS
agent:x:${USER_ID}:${USER_ID}::${HOME}:/bin/bash
PASSWD
agent:x:${USER_ID}:
GROUP
127.0.0.1 localhost sandbox
::1 localhost
HOSTS`
const ETC_FILES = ['--file', '4', '/etc/passwd', '--file', '5', '/etc/group', '--file', '6', '/etc/hosts']
const RELAY = ['socat', '-d', '-d', '-t', '30', `TCP4-LISTEN:${PROXY_PORT},fork,backlog=512`, `UNIX:${PROXY_SOCKET}`]
const UNSHARED = ['ipc', 'pid', 'net', 'uts', 'cgroup'].map((name) => `--unshare-${name}`)
/** Without user namespaces of their own, commands can mount nothing, and reach much less of the kernel. */
const CONFINED = `bwrap --unshare-user --disable-userns --uid ${USER_ID} --gid ${USER_ID} --cap-drop ALL
  --dev-bind / / --remount-ro /run --chdir /`.split(/\s+/)

export interface NamespaceOptions {
  mounts: string[]
  /** Under a server that is root, the user that the session runs as. Other servers use a user namespace. */
  uid: number | undefined
  proxy: Server
}

export class Namespaces {
  /** Resolves when no process is left in them. */
  readonly ended: Promise<unknown>
  readonly #holder: HostProcess
  /** The first process's folder in /proc. Unlike its id, this can never come to mean another process. */
  readonly #process: FileHandle
  readonly #options: NamespaceOptions

  static async start(options: NamespaceOptions): Promise<Namespaces> {
    const { mounts, uid, proxy } = options
    const user = uid === undefined ? ['--unshare-user', '--uid', '0', '--gid', '0', '--cap-drop', 'ALL'] : []
    const flags = [...user, ...UNSHARED, '--hostname', 'sandbox', '--die-with-parent', '--info-fd', '3']
    const bwrap = ['bwrap', ...flags, ...mounts, ...ETC_FILES, '--remount-ro', '/', ...becomeUser(uid), ...RELAY]
    const argv = [...CLOSE_INHERITED, '/bin/sh', '-c', LAUNCHER, 'sh', ...bwrap]
    const holder = await localHost().spawn({ argv, cwd: '/', env: { PATH: SYSTEM_PATH }, lasting: true })
    let namespaces: Namespaces | undefined
    try {
      const pid = await waitUntilReady(holder)
      namespaces = new Namespaces(holder, await open(`/proc/${pid}`), options)
      // The socket is in the sandbox's own memory, so a server that is killed leaves no file behind.
      await once(proxy.listen({ path: namespaces.root + PROXY_SOCKET, writableAll: true }), 'listening')
      return namespaces
    } catch (error) {
      holder.kill()
      await namespaces?.release()
      throw error
    }
  }

  private constructor(holder: HostProcess, process: FileHandle, options: NamespaceOptions) {
    this.#holder = holder
    this.#process = process
    this.#options = options
    this.ended = holder.exited
  }

  /** The sandbox's `/`, as a path on the server. */
  get root(): string {
    return `${this.#folder}/root`
  }

  get #folder(): string {
    return `/proc/${process.pid}/fd/${this.#process.fd}`
  }

  /** The prefix of a command of the session. `limits` is a prefix too, and must not depend on the session's files. */
  enter(limits: string[], env: Record<string, string>): string[] {
    // The session's PATH has folders that it can write to, so it is set only once the rights are gone.
    const variables = Object.entries(env).flatMap((variable) => ['--setenv', ...variable])
    const joined = this.#join(['mnt', 'ipc', 'pid', 'net', 'uts', 'cgroup'])
    return [...CLOSE_INHERITED, ...joined, ...becomeUser(this.#options.uid), ...limits, ...CONFINED, ...variables]
  }

  /** The prefix of a command of ours, which can read all of the session's files and is out of its reach. */
  inspect(): string[] {
    return this.#join(['mnt'])
  }

  kill(): void {
    this.#holder.kill()
  }

  /** Afterwards, `root` and the prefixes may lead to another session, and must not be used. */
  async release(): Promise<void> {
    this.#options.proxy.close()
    await this.#process.close()
  }

  #join(kinds: string[]): string[] {
    const user = this.#options.uid === undefined ? ['user'] : []
    const flags = [...user, ...kinds].map((kind) => `--${kind === 'mnt' ? 'mount' : kind}=${this.#folder}/ns/${kind}`)
    return ['nsenter', '--preserve-credentials', ...flags]
  }
}

function becomeUser(uid: number | undefined): string[] {
  return uid === undefined ? [] : ['setpriv', `--reuid=${uid}`, `--regid=${uid}`, '--clear-groups', '--no-new-privs']
}

/** Resolves to the id of the sandbox's first process, once the relay listens. */
function waitUntilReady({ stdout, stderr }: HostProcess): Promise<string | undefined> {
  const failure = readTail(stderr).then((words) => Promise.reject(new Error(words || 'bubblewrap ended.')))
  const ready = Promise.all([readUntil(stdout, /"child-pid": (\d+)\D/), readUntil(stderr, /listening on/)])
  const limit = { ms: START_MS, message: `The sandbox did not start in ${START_MS / 1000} seconds.`, signals: [] }
  return withDeadline(limit, (signal) => unlessAborted(Promise.race([ready, failure]), signal)).then(([[, pid]]) => pid)
}

function readUntil(stream: Readable, pattern: RegExp): Promise<RegExpExecArray> {
  return new Promise((resolve) => {
    let text = ''
    stream.on('data', function look(chunk) {
      text += chunk
      const match = pattern.exec(text)
      if (!match) return
      stream.off('data', look)
      resolve(match)
    })
  })
}
