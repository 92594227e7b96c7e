// The kernel bounds each process, each file and the number of processes. The totals of memory and disk are measured,
// since cgroups and quotas need rights that a server seldom has.
import { readdir, readFile } from 'node:fs/promises'
import { release } from 'node:os'
import { localHost } from '../../../hosts/index.js'
import { sleep } from '../../../util/abort.js'
import { errorCode } from '../../../util/text.js'
import { run } from '../run.js'
import type { SessionLimits } from '../types.js'
import { WRITABLE } from './mounts.js'
import { type Namespaces, SYSTEM_PATH } from './namespaces.js'

const MB = 2 ** 20
const MEMORY_CHECK_MS = 1000
const DISK_CHECK_MS = 3000
/** After a check comes a pause at least this many times as long. */
const REST_FACTOR = 10

/** Before Linux 5.14, the limit on processes counts all those of a user, and not those of one user namespace. */
const countsProcesses = release().localeCompare('5.14', 'en', { numeric: true }) >= 0

/** Lowers the limits to the server's own, which its children cannot pass. */
export async function fitLimits({ memoryMb, processes, diskMb }: SessionLimits): Promise<SessionLimits> {
  const table = await readFile('/proc/self/limits', 'utf8')
  const hard = (name: string): number =>
    Number(new RegExp(`^Max ${name} +\\S+ +(\\d+)`, 'm').exec(table)?.[1] ?? Infinity)
  return {
    memoryMb: Math.min(memoryMb, Math.floor(hard('data size') / MB)),
    processes: Math.min(processes, hard('processes')),
    diskMb: Math.min(diskMb, Math.floor(hard('file size') / MB)),
  }
}

export function describeLimits({ memoryMb, processes, diskMb }: SessionLimits): string {
  return [
    `Each session may use ${memoryMb} MB of memory and ${diskMb} MB of disk.`,
    'No cgroup or quota enforces these totals: they are measured, and a session can pass them for some seconds.',
    countsProcesses ? `It may have ${processes} processes.` : 'Its processes have no limit, which needs Linux 5.14.',
  ].join(' ')
}

/** A prefix that sets the kernel's limits. If the machine runs out of memory, the session goes before the server. */
export function toLimitPrefix({ memoryMb, processes, diskMb }: SessionLimits, isDiskFull: boolean): string[] {
  const sizes = [`--data=${memoryMb * MB}`, `--fsize=${isDiskFull ? 0 : diskMb * MB}`, '--core=0']
  return ['choom', '-n', '1000', '--', 'prlimit', ...sizes, ...(countsProcesses ? [`--nproc=${processes}`] : [])]
}

export async function isOverDisk(
  namespaces: Namespaces,
  { diskMb }: SessionLimits,
  signal?: AbortSignal,
): Promise<boolean> {
  // du fails if a file goes while it counts, and its total still holds.
  const du = ['sh', '-c', 'du -skc "$@" 2>/dev/null; true', 'sh', ...Object.values(WRITABLE)]
  const output = await run(localHost(), ['/usr/bin/env', `PATH=${SYSTEM_PATH}`, ...namespaces.inspect(), ...du], {
    signal,
  })
  const [, kilobytes] = /^(\d+)\ttotal$/m.exec(output) ?? []
  if (!kilobytes) throw new Error('du gave no total.')
  return Number(kilobytes) > diskMb * 1024
}

async function isOverMemory({ root }: Namespaces, { memoryMb }: SessionLimits): Promise<boolean> {
  let kilobytes = 0
  for (const pid of (await readdir(`${root}/proc`)).filter((name) => /^\d+$/.test(name)))
    kilobytes += await measureProcess(`${root}/proc/${pid}`)
  return kilobytes > memoryMb * 1024
}

/** In kilobytes. A process counts as nothing only if it has ended. */
async function measureProcess(folder: string): Promise<number> {
  // Pages that processes share are divided among them here.
  const shares = await readFile(`${folder}/smaps_rollup`, 'utf8').catch(() => '')
  if (shares) return sumSizes(shares, /^(?:Pss_Anon|Pss_Shmem|SwapPss):\s+(\d+)/gm)
  // That file can be closed to us, and goes with the main thread. Any live thread tells the undivided sizes.
  for (const thread of (await readdir(`${folder}/task`).catch(unlessEnded)) ?? []) {
    const status = await readFile(`${folder}/task/${thread}/status`, 'utf8').catch(unlessEnded)
    const kilobytes = sumSizes(status ?? '', /^(?:RssAnon|RssShmem|VmSwap):\s+(\d+)/gm)
    if (kilobytes > 0) return kilobytes
  }
  return 0
}

function sumSizes(table: string, rows: RegExp): number {
  return [...table.matchAll(rows)].reduce((sum, [, size]) => sum + Number(size), 0)
}

function unlessEnded(error: unknown): undefined {
  if (errorCode(error) !== 'ENOENT' && errorCode(error) !== 'ESRCH') throw error
}

/** Each resolves to words for the model when its total is passed, and rejects if it cannot measure or is aborted. */
export function watchTotals(
  namespaces: Namespaces,
  limits: SessionLimits,
  isDiskFull: boolean,
  signal: AbortSignal,
): Promise<string>[] {
  async function watch(intervalMs: number, isOver: typeof isOverDisk, words: string): Promise<string> {
    for (let pauseMs = intervalMs; ; ) {
      await sleep(pauseMs, signal)
      const start = performance.now()
      if (await isOver(namespaces, limits, signal)) return words
      pauseMs = Math.max(intervalMs, (performance.now() - start) * REST_FACTOR)
    }
  }
  const memory = watch(MEMORY_CHECK_MS, isOverMemory, `They used more than ${limits.memoryMb} MB of memory.`)
  if (isDiskFull) return [memory]
  const advice = 'Delete some: nothing can be written until a turn starts with less.'
  return [memory, watch(DISK_CHECK_MS, isOverDisk, `Its files take more than ${limits.diskMb} MB. ${advice}`)]
}
