import { dirname } from 'node:path'
import type { FileKind, Host } from '../../api/host.js'
import { isWithin } from '../../util/paths.js'
import type { FilePolicy } from './file-policy.js'

/** Other programs' files and sockets are here, so a command gets empty ones. */
const SHARED = ['/tmp', '/var/tmp', '/run']
/** What a command needs in order to run at all, when the rest is hidden. */
const SYSTEM = ['/usr', '/bin', '/sbin', '/lib', '/lib32', '/lib64', '/etc', '/opt', '/nix']
const NEEDED_IN_RUN = [
  '/run/systemd/resolve/stub-resolv.conf',
  '/run/systemd/resolve/resolv.conf',
  '/run/current-system',
]

type Access = 'write' | 'read' | 'none'

/** Adds what every policy on Linux hides, and what it has to show. */
function forLinux(policy: FilePolicy): FilePolicy {
  const visible = [...policy.visible, ...NEEDED_IN_RUN, ...(policy.hidden.includes('/') ? SYSTEM : [])]
  return { ...policy, visible, hidden: [...policy.hidden, ...SHARED.filter((folder) => !visible.includes(folder))] }
}

/**
 * The flags that confine a command. It gets a /proc of its own, in which the caller and its key do not appear, and
 * no capabilities, with which root could undo the mounts.
 */
export async function bubblewrapFlags(policy: FilePolicy, hasNetwork: boolean, host: Host): Promise<string[]> {
  const isRootHidden = policy.hidden.includes('/')
  const whole = forLinux(policy)
  const shared = SHARED.filter((folder) => whole.hidden.includes(folder))
  const kinds = await statKinds([...whole.visible, ...whole.readOnly, ...whole.hidden], host)

  const flags = ['--unshare-all', ...(hasNetwork ? ['--share-net'] : []), '--cap-drop', 'ALL']
  if (!isRootHidden) flags.push(accessTo('/', whole) === 'write' ? '--bind' : '--ro-bind', '/', '/')
  flags.push(
    '--dev',
    '/dev',
    '--proc',
    '/proc',
    ...shared.filter((path) => kinds.has(path)).flatMap((path) => ['--tmpfs', path]),
  )
  const closing = isRootHidden ? ['/'] : []
  for (const path of mountPoints([...kinds.keys()], whole).filter((path) => !shared.includes(path))) {
    const access = accessTo(path, whole)
    if (access !== 'none') {
      flags.push(access === 'write' ? '--bind' : '--ro-bind', path, path)
    } else if (kinds.get(path) === 'folder') {
      flags.push('--tmpfs', path)
      closing.push(path)
    } else {
      flags.push('--ro-bind', '/dev/null', path)
    }
  }
  return [...flags, ...closing.flatMap((path) => ['--remount-ro', path])]
}

/** Returns the kind of each path that exists. */
async function statKinds(paths: string[], host: Host): Promise<Map<string, FileKind>> {
  const kinds = new Map<string, FileKind>()
  const lookAt = async (path: string): Promise<void> => {
    // A path that we may not access is out of the command's reach too, so it needs no rule.
    const info = await host.stat(path).catch((error) => {
      if (error.code !== 'EACCES') throw error
    })
    if (info) kinds.set(path, info.kind)
  }
  await Promise.all([...new Set(paths)].map(lookAt))
  return kinds
}

function accessTo(path: string, policy: FilePolicy): Access {
  const closest = (folders: string[]): number =>
    Math.max(0, ...folders.filter((folder) => isWithin(path, folder)).map((folder) => folder.length))
  const hiddenAt = closest(policy.hidden)
  if (hiddenAt > 0 && hiddenAt >= closest(policy.visible)) return 'none'
  return closest(policy.writable) > hiddenAt && closest(policy.readOnly) === 0 ? 'write' : 'read'
}

/**
 * The paths whose access differs from their folder's, outer ones first. The writable folders above such a path are
 * mounted too, because a mount point cannot be renamed, and renaming one would carry the path out of its rule.
 */
function mountPoints(paths: string[], policy: FilePolicy): string[] {
  const points = new Set<string>()
  for (const path of paths) {
    if (accessTo(path, policy) === accessTo(dirname(path), policy)) continue
    points.add(path)
    for (let folder = dirname(path); folder !== '/' && accessTo(folder, policy) === 'write'; folder = dirname(folder)) {
      points.add(folder)
    }
  }
  return [...points].sort((a, b) => a.length - b.length)
}
