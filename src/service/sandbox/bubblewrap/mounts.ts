// What a sandbox sees: this machine's programs, and the session's own folders.
import { readdir, realpath } from 'node:fs/promises'
import { join } from 'node:path'
import { isWithin } from '../../../util/paths.js'
import { exists } from '../folders.js'
import { FOLDERS } from '../types.js'

export const HOME = '/home/agent'
export const OWN_PROGRAMS = '/opt/agent-kernel/bin'
/** By their names in the session's folder. */
export const WRITABLE = { workspace: FOLDERS.workspace, outputs: FOLDERS.outputs, home: HOME, tmp: '/tmp' }

const PROGRAMS = ['/usr', '/bin', '/sbin', '/lib', '/lib32', '/lib64']
/** Applications and their settings are often kept here, among the programs. */
const HIDDEN = ['/usr/src', '/usr/etc', '/usr/local/src', '/usr/local/etc', '/usr/local/var']
/** The rest of /etc may hold secrets, such as a registry's token in npmrc. */
const SETTINGS =
  /^(alternatives|ca-certificates|crypto-policies|fonts|ImageMagick.*|java.*|ld\.so\.(cache|conf.*)|libreoffice|localtime|magic|matplotlibrc|mime\.types|os-release|perl|protocols|python3.*|R|services|terminfo|texmf)$/
const CERTIFICATES = [
  'ssl/certs',
  'ssl/cert.pem',
  'ssl/openssl.cnf',
  'pki/ca-trust',
  'pki/tls/certs',
  'pki/tls/cert.pem',
]
const SHARED_MEMORY_BYTES = 64 * 2 ** 20

/** The flags of bubblewrap that are the same for all sessions. */
export async function listSystemMounts(dataFolder: string): Promise<string[]> {
  const settings = [...(await readdir('/etc')).filter((name) => SETTINGS.test(name)), ...CERTIFICATES]
  const flags = ['/etc/ssl', '/etc/pki/tls', '/home', '/mnt/session', OWN_PROGRAMS].flatMap((path) => ['--dir', path])
  const hidden = [await realpath(dataFolder), ...HIDDEN]
  for (const path of [...PROGRAMS, ...settings.map((name) => `/etc/${name}`)]) {
    const real = await realpath(path).catch(() => undefined)
    if (!real) continue
    flags.push('--ro-bind', real, path)
    // /lib is often a link to /usr/lib, so one folder can show in two places.
    for (const secret of hidden) {
      const place = path + secret.slice(real.length)
      if (isWithin(secret, real) && (await exists(secret))) flags.push('--tmpfs', place, '--remount-ro', place)
    }
  }
  // Without a build for this platform, the one among the machine's programs is used.
  const ripgrep = await import('@vscode/ripgrep').catch(() => undefined)
  if (ripgrep) flags.push('--ro-bind', ripgrep.rgPath, `${OWN_PROGRAMS}/rg`)
  const sharedMemory = ['--size', String(SHARED_MEMORY_BYTES), '--perms', '1777', '--tmpfs', '/dev/shm']
  return [...flags, '--proc', '/proc', '--dev', '/dev', ...sharedMemory, '--remount-ro', '/dev', '--tmpfs', '/run']
}

export function listSessionMounts(folder: string): string[] {
  const writable = Object.entries(WRITABLE).flatMap(([name, path]) => ['--bind', join(folder, name), path])
  return [...writable, '--ro-bind', join(folder, 'uploads'), FOLDERS.uploads]
}
