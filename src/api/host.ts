import type { Readable, Writable } from 'node:stream'

/**
 * The machine on which tools read, write and run. Paths are absolute. A failure rejects with an error whose `code` is
 * the usual one (`ENOENT`, `EACCES`…) where there is one.
 */
export interface Host {
  describe(): Promise<HostInfo>
  /**
   * Resolves links and `..`. A path that does not exist resolves to where a write to it would land. The permissions
   * rest on this.
   */
  realPath(path: string): Promise<string>
  /** Follows links. `undefined` if nothing is there. */
  stat(path: string): Promise<FileInfo | undefined>
  /**
   * At most `length` bytes of a regular file, from `offset`; fewer only at its end. It must never wait on a pipe.
   * `noFollow` is as in `WriteOptions`.
   */
  readFile(path: string, range: { offset?: number; length: number; noFollow?: boolean }): Promise<Uint8Array>
  /** Replaces the content whole or not at all, keeping the file's mode and links. Makes missing folders. */
  writeFile(path: string, bytes: Uint8Array, options?: WriteOptions): Promise<void>
  /** Removes a file, or a folder with all that is in it, without following links. Nothing being there is no error. */
  remove(path: string): Promise<void>
  /** Follows links. Empty if the folder is not there. */
  list(folder: string): Promise<FolderEntry[]>
  /**
   * Starts a program, or rejects with `ENOENT` if it or its folder is missing. Glob and Grep start `rg`.
   * The signal ends the wait for a free slot, and then acts as `kill` until the program has ended.
   */
  spawn(command: HostCommand, signal?: AbortSignal): Promise<HostProcess>
}

export interface HostInfo {
  /** Whether this is the machine, and the file system, of the calling process. */
  local: boolean
  platform: string
  /** Absent on the local host, where the query's `HOME` decides. */
  home?: string
  tmp: string
}

export type FileKind = 'file' | 'folder' | 'other'

export interface FileInfo {
  kind: FileKind
  size: number
  modifiedMs: number
}

export interface FolderEntry {
  name: string
  kind: FileKind
}

export interface WriteOptions {
  /** Adds to the end of the file instead. */
  append?: boolean
  /** What is newly made is for its owner alone. */
  private?: boolean
  /** The path is from `realPath`. A host that can tell rejects with `ELOOP` if any part of it has become a link. */
  noFollow?: boolean
}

export interface HostCommand {
  /** Run as it is, with no shell in between. */
  argv: readonly string[]
  cwd: string
  /** Variables that the program gets on any host. */
  env?: Readonly<Record<string, string>>
  /** The query's environment, which only a host on the caller's own machine puts beneath `env`. */
  inherited?: Readonly<Record<string, string>>
  /** Without it the program reads end of file at once. */
  stdin?: boolean
  /** It may run for as long as the query does, so it must not hold up short commands. */
  lasting?: boolean
  /** The same for all programs of one query, so that a host can share its slots fairly. */
  owner?: string
}

export interface HostProcess {
  stdin?: Writable
  stdout: Readable
  stderr: Readable
  /** Resolves when the program itself has ended, whatever it left running, or the host is lost. It never rejects. */
  exited: Promise<{ code: number | null; signal: string | null }>
  /** Resolves once `kill` has nothing left to end. Without it, the process is remembered until the query ends. */
  gone?: Promise<void>
  /** Ends the program and everything that it started. Harmless when they have all ended. */
  kill(): void
}
