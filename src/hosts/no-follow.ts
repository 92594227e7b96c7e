// Keeps work on a real path from following a link that has appeared in it since it was resolved.
import { constants, mkdir } from 'node:fs/promises'
import { basename, dirname, join } from 'node:path'
import { close, open, readlink, realpath } from '../util/descriptors.js'
import { errorCode } from '../util/text.js'
import { becameLink } from './errors.js'

/** Linux's O_PATH, which Node does not name. It needs no right to list the folder. */
const LOCATE_ONLY = process.platform === 'linux' ? 0o10000000 : constants.O_RDONLY
/** /proc is missing, or closed to this process by the system or by Node's permission model. */
const NO_PROC = ['ENOENT', 'EACCES', 'ERR_ACCESS_DENIED']

/**
 * Rejects unless `fd` is open on `real`. Resolves to a path that leads to the open file, whatever is renamed or linked
 * later. Without /proc there is none, and `real` is only checked again.
 */
export async function pinOpenFile(fd: number, real: string): Promise<string> {
  const alias = `/proc/self/fd/${fd}`
  const opened = await readlink(alias).catch((error: unknown): undefined => {
    if (!NO_PROC.includes(errorCode(error) ?? '')) throw error
  })
  const found = opened ?? (await realpath(real))
  // Another writer may have replaced the file since it was opened.
  if (found !== real && found !== `${real} (deleted)`) throw becameLink(real)
  return opened === undefined ? real : alias
}

/** Gives `work` a path that stays on the real folder. The folder and its parents are made if they are missing. */
export async function inFolder(real: string, mode: number, work: (pinned: string) => Promise<unknown>): Promise<void> {
  const openFolder = (): Promise<number> => open(real, LOCATE_ONLY | constants.O_DIRECTORY)
  const fd = await openFolder().catch(async (error: unknown) => {
    if (errorCode(error) !== 'ENOENT') throw error
    await inFolder(dirname(real), mode, (parent) => mkdir(join(parent, basename(real)), { mode }).catch(unlessExists))
    return openFolder()
  })
  try {
    const pinned = await pinOpenFile(fd, real)
    await work(pinned).catch((error: Error) => {
      error.message = error.message.replaceAll(`${pinned}/`, () => join(real, '/'))
      throw error
    })
  } finally {
    await close(fd)
  }
}

function unlessExists(error: unknown): void {
  if (errorCode(error) !== 'EEXIST') throw error
}
