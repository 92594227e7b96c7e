// `--host-command`: the operator's command leads to each session's container or machine. Files travel through it.
import { createReadStream } from 'node:fs'
import { mkdir, stat } from 'node:fs/promises'
import { join, posix } from 'node:path'
import { type CommandHost, commandHost, type Host } from '../../hosts/index.js'
import { errorMessage } from '../../util/text.js'
import type { Log } from '../log.js'
import { exists, removeFolder } from './folders.js'
import { run, streamOutput } from './run.js'
import { FOLDERS, type OutputFile, type Sandboxes, type SandboxSpec, WORKING_FOLDERS } from './types.js'
import { findNeedOfSandbox } from './unsupported.js'

/** It names the session that a host belongs to, so that a command which gives two the same host is found out. */
const OWNER_FILE = `${FOLDERS.uploads}/.agent-kernel-session`
const ALL_FOLDERS = Object.values(FOLDERS).join(' ')

const CLAIM = `mkdir -p ${ALL_FOLDERS} || exit
(set -C; echo "$0" >${OWNER_FILE}) 2>/dev/null
owner=$(cat ${OWNER_FILE}) || exit
[ "$owner" = "$0" ] || { echo 'It led to the host of another session.' >&2; exit 1; }`
const EMPTY = `[ "$(cat ${OWNER_FILE})" = "$0" ] || exit 0; chmod -R u+rwX ${ALL_FOLDERS}; find ${ALL_FOLDERS} -mindepth 1 -delete`
/** Takes the path and the size, by which it knows a copy that was cut off. */
const RECEIVE = `draft=${FOLDERS.uploads}/.agent-kernel-$$
mkdir -p "$(dirname "$0")" && cat >$draft && [ $(wc -c <$draft) = "$1" ] && chmod 444 $draft && mv -f $draft "$0"`

export function createCommandSandboxes(root: string, command: string, log: Log): Sandboxes {
  function connect(sessionId: string): CommandHost {
    const variables = [`AGENT_KERNEL_SESSION_ID=${sessionId}`, `AGENT_KERNEL_SESSION_FOLDER=${join(root, sessionId)}`]
    return commandHost(['/usr/bin/env', ...variables, '/bin/sh', '-c', `${command.trim()} "$@"`, 'host-command'])
  }

  return {
    unavailable: undefined,
    findUnsupported: (config) => findNeedOfSandbox(config, '--host-command'),
    async open(spec) {
      await mkdir(join(root, spec.sessionId), { recursive: true })
      const host = connect(spec.sessionId)
      try {
        await prepare(host, spec)
      } catch (error) {
        await host.close()
        throw new Error(`The server's --host-command failed. ${errorMessage(error)}`)
      }
      return {
        options: { host, ...WORKING_FOLDERS },
        folders: FOLDERS,
        outputs: () => listOutputs(host),
        close: () => host.close(),
      }
    },
    async remove(sessionId) {
      const folder = join(root, sessionId)
      if (!(await exists(folder))) return
      const host = connect(sessionId)
      // A host that is gone for good must not keep its session from being deleted.
      await run(host, ['sh', '-c', EMPTY, sessionId]).catch((error: unknown) =>
        log('error', `Files may remain on the session's host. ${errorMessage(error)}`, { session_id: sessionId }),
      )
      await host.close()
      await removeFolder(folder)
    },
  }
}

async function prepare(host: Host, { sessionId, uploads }: SandboxSpec): Promise<void> {
  await run(host, ['sh', '-c', CLAIM, sessionId])
  for (const { source, mountPath } of uploads) {
    if (mountPath === OWNER_FILE) throw new Error(`The mount_path ${OWNER_FILE} is reserved.`)
    if (await host.stat(mountPath)) continue
    const { size } = await stat(source)
    await run(host, ['sh', '-c', RECEIVE, mountPath, String(size)], { input: createReadStream(source) })
  }
}

/** A link that is swapped in after `find` has looked leads only to what the session could have copied. */
async function* listOutputs(host: Host): AsyncGenerator<OutputFile> {
  const found = await run(host, ['find', FOLDERS.outputs, '-type', 'f', '-print0'])
  for (const path of found.split('\0').slice(0, -1)) {
    const name = posix.relative(FOLDERS.outputs, path)
    const info = name.split('/')[0] === '..' ? undefined : await host.stat(path)
    if (info?.kind !== 'file') throw new Error(`The output ${JSON.stringify(path)} cannot be read.`)
    yield { name, size: info.size, modifiedMs: info.modifiedMs, read: () => read(host, path, info.size) }
  }
}

async function* read(host: Host, path: string, size: number): AsyncGenerator<Uint8Array> {
  if (size === 0) return
  let room = size
  for await (const chunk of streamOutput(host, ['head', '-c', String(size), path])) {
    room -= chunk.length
    if (room < 0) throw new Error('The host sent more than the file holds.')
    yield chunk
  }
}
