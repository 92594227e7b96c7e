import type { Dirent, Stats } from 'node:fs'
import * as fs from 'node:fs/promises'
import { basename, dirname, join } from 'node:path'
import type { FileInfo, FileKind, FolderEntry, Host, WriteOptions } from '../api/host.js'
import { close, fstat, open, readRange, realpath, stat as statOf } from '../util/descriptors.js'
import { Semaphore } from '../util/semaphore.js'
import { errorCode } from '../util/text.js'
import { becameLink, notRegularFile } from './errors.js'
import { inFolder, pinOpenFile } from './no-follow.js'
import { resolveWriteTarget, type SymlinkReader } from './real-path.js'

const MAX_OPEN_FILES = 64
const SMALLEST_PIECE = 8192
const MAX_BLIND_READ = 65_536
const { O_APPEND, O_CREAT, O_NOFOLLOW, O_NONBLOCK, O_RDONLY, O_WRONLY } = fs.constants
const IN_PLACE = O_WRONLY | O_NONBLOCK | O_NOFOLLOW

/** Process-wide, like the limit on descriptors that it guards. */
const openFiles = new Semaphore(MAX_OPEN_FILES)

const links: SymlinkReader = {
  resolve: (path) => realpath(path).catch(unless('ENOENT', 'ENOTDIR', 'EACCES')),
  read: (path) => fs.readlink(path).catch(unless('ENOENT', 'ENOTDIR', 'EACCES', 'EINVAL')),
}

export const localFiles: Omit<Host, 'describe' | 'spawn'> = {
  realPath: (path) => resolveWriteTarget(path, links),
  stat,
  readFile,
  writeFile: (path, bytes, options = {}) => openFiles.run(() => writeFile(path, bytes, options)),
  remove: (path) => fs.rm(path, { recursive: true, force: true }),
  list,
}

/** For `catch`: errors with these codes become `undefined`. */
function unless(...codes: string[]): (error: unknown) => undefined {
  return (error) => {
    if (!codes.includes(errorCode(error) ?? '')) throw error
  }
}

function toFileKind(entry: Stats | Dirent): FileKind {
  if (entry.isFile()) return 'file'
  return entry.isDirectory() ? 'folder' : 'other'
}

async function stat(path: string): Promise<FileInfo | undefined> {
  const stats = await statOf(path).catch(unless('ENOENT', 'ENOTDIR'))
  return stats && { kind: toFileKind(stats), size: stats.size, modifiedMs: stats.mtimeMs }
}

async function list(folder: string): Promise<FolderEntry[]> {
  const entries = await fs.readdir(folder, { withFileTypes: true }).catch(unless('ENOENT', 'ENOTDIR'))
  return Promise.all(
    (entries ?? []).map(async (entry) => {
      const target = entry.isSymbolicLink() ? await fs.stat(join(folder, entry.name)).catch(() => entry) : entry
      return { name: entry.name, kind: toFileKind(target) }
    }),
  )
}

async function readFile(path: string, range: Parameters<Host['readFile']>[1]): Promise<Buffer> {
  await openFiles.acquire()
  let fd: number | undefined
  try {
    // Without O_NONBLOCK, opening a named pipe would hold one of Node's four threads for ever.
    fd = await open(path, O_RDONLY | O_NONBLOCK)
    const reading = readOpenFile(fd, path, range.offset ?? 0, range.length)
    // The check runs beside the read, and both end before the descriptor is closed.
    const [check] = await Promise.allSettled([range.noFollow && pinOpenFile(fd, path), reading])
    if (check.status === 'rejected') throw check.reason
    return await reading
  } finally {
    // The caller need not wait for this.
    const release = (): void => openFiles.release()
    if (fd === undefined) release()
    else close(fd).then(release, release)
  }
}

async function readOpenFile(fd: number, path: string, offset: number, length: number): Promise<Buffer> {
  // A caller that knows the size is served by one read. A pipe or a folder fails it, and is explained below.
  const first =
    length > 0 && length <= MAX_BLIND_READ ? await readRange(fd, offset, offset + length).catch(() => {}) : undefined
  if (first?.length === length) return first
  const stats = await fstat(fd)
  if (!stats.isFile()) throw notRegularFile(path, stats.isDirectory())
  return first && offset + first.length === stats.size ? first : readPieces(fd, stats.size, offset, length)
}

async function readPieces(fd: number, size: number, offset: number, length: number): Promise<Buffer> {
  // Files under /proc have content, but a size of 0.
  const end = size > 0 ? Math.min(offset + length, size) : offset + length
  const pieces: Buffer[] = []
  for (let position = offset; position < end; ) {
    const piece = await readRange(fd, position, Math.min(end, position + (size || SMALLEST_PIECE)))
    if (piece.length === 0) break
    pieces.push(piece)
    position += piece.length
  }
  return pieces.length === 1 ? (pieces[0] as Buffer) : Buffer.concat(pieces)
}

async function writeFile(path: string, bytes: Uint8Array, options: WriteOptions): Promise<void> {
  const real = options.noFollow ? path : await resolveWriteTarget(path, links)
  await inFolder(dirname(real), options.private ? 0o700 : 0o777, async (folder) => {
    const pinned = join(folder, basename(real))
    const old = await fs.lstat(pinned).catch(unless('ENOENT'))
    if (old?.isSymbolicLink()) throw becameLink(real)
    if (old && !old.isFile()) throw notRegularFile(path, old.isDirectory())
    const mode = options.private ? 0o600 : 0o666
    if (options.append) await fs.writeFile(pinned, bytes, { flag: IN_PLACE | O_CREAT | O_APPEND, mode })
    else await (old ? update(pinned, bytes, old) : replace(pinned, bytes, mode))
  })
}

async function update(path: string, bytes: Uint8Array, old: Stats): Promise<void> {
  // A rename would get past a read-only mode, and would part a file from its other hard links.
  await fs.access(path, fs.constants.W_OK)
  if (old.nlink > 1) return overwrite(path, bytes, old.size)
  try {
    await replace(path, bytes, 0o600, old)
  } catch (error) {
    // The folder is closed to us, the owner cannot be kept, or the file is a mount point.
    unless('EACCES', 'EPERM', 'EBUSY', 'EROFS')(error)
    await overwrite(path, bytes, old.size)
  }
}

async function replace(path: string, bytes: Uint8Array, mode: number, old?: Stats): Promise<void> {
  const draft = join(dirname(path), `.agent-kernel-${crypto.randomUUID()}.tmp`)
  const file = await fs.open(draft, 'wx', mode)
  try {
    await file.writeFile(bytes)
    if (old) {
      await file.chown(old.uid, old.gid)
      await file.chmod(old.mode)
    }
    await file.close()
    await fs.rename(draft, path)
  } catch (error) {
    await Promise.allSettled([file.close(), fs.unlink(draft)])
    throw error
  }
}

/** The part that makes the file longer goes first, so that a full disk leaves the old content as it was. */
async function overwrite(path: string, bytes: Uint8Array, oldSize: number): Promise<void> {
  const file = await fs.open(path, IN_PLACE)
  async function writeRange(start: number, end: number): Promise<void> {
    for (let at = start; at < end; ) at += (await file.write(bytes, at, end - at, at)).bytesWritten
  }
  try {
    await writeRange(oldSize, bytes.length).catch(async (error: unknown) => {
      await file.truncate(oldSize)
      throw error
    })
    await writeRange(0, Math.min(oldSize, bytes.length))
    await file.truncate(bytes.length)
  } finally {
    await file.close()
  }
}
