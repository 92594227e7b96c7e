// Finds the servers that the service tests and the benchmarks start.
import { existsSync, readdirSync } from 'node:fs'
import { homedir } from 'node:os'
import { delimiter, join } from 'node:path'

const DEBIAN_POSTGRES = '/usr/lib/postgresql'

const ADVICE = {
  postgres: 'apt-get install postgresql',
  pgbouncer: 'apt-get install pgbouncer',
  'redis-server': 'apt-get install redis-server',
  tmux: 'apt-get install tmux',
  weed: 'micromamba create -y -p ~/.cache/agent-kernel/seaweedfs -c conda-forge seaweedfs',
}

/** PATH, then where Debian puts sshd and PostgreSQL, newest first, and where .ci/install-services puts SeaweedFS. */
function folders() {
  const versions = existsSync(DEBIAN_POSTGRES) ? readdirSync(DEBIAN_POSTGRES).sort((a, b) => b - a) : []
  return [
    ...(process.env.PATH ?? '').split(delimiter),
    '/usr/sbin',
    ...versions.map((version) => join(DEBIAN_POSTGRES, version, 'bin')),
    '/opt/agent-kernel/seaweedfs/bin',
    join(homedir(), '.cache/agent-kernel/seaweedfs/bin'),
  ]
}

export function findProgram(name) {
  const path = folders()
    .map((folder) => join(folder, name))
    .find(existsSync)
  if (path) return path
  throw new Error(`${name} is not installed. Run .ci/install-services${ADVICE[name] ? `, or: ${ADVICE[name]}` : ''}`)
}

export const PROGRAMS = Object.keys(ADVICE)
