import type { Options } from '../../index.js'
import type { Log } from '../log.js'
import type { CloudConfig } from '../wire.js'

export const UPLOADS_FOLDER = '/mnt/session/uploads'
export const FOLDERS = { workspace: '/workspace', uploads: UPLOADS_FOLDER, outputs: '/mnt/session/outputs' }
export const WORKING_FOLDERS = { cwd: FOLDERS.workspace, additionalDirectories: [FOLDERS.uploads, FOLDERS.outputs] }

export interface SandboxOptions {
  /** Sessions' folders are kept in it. Their tools see nothing else of it. */
  dataFolder: string
  /** A command that gives a shell in a session's container or machine, in place of bubblewrap. */
  hostCommand?: string
  /** False runs tools with the server's own rights. */
  isolates: boolean
  allowsPrivateNetwork: boolean
  sessionLimits: SessionLimits
  /** The server's own, which may name a proxy. No sandbox sees it. */
  env: Record<string, string | undefined>
  log: Log
}

export interface SessionLimits {
  memoryMb: number
  /** Threads count too. */
  processes: number
  diskMb: number
}

/** Where the tools of sessions run. Each session's files last until it is removed. */
export interface Sandboxes {
  /** Why no session may have the toolset, with the remedy. */
  readonly unavailable: string | undefined
  /** What of an environment cannot be provided here, by name. */
  findUnsupported(config: Partial<CloudConfig>): string | undefined
  /** For one run, on any machine. It rejects if the sandbox cannot be as `spec` says. */
  open(spec: SandboxSpec): Promise<Sandbox>
  remove(sessionId: string): Promise<void>
}

export interface SandboxSpec {
  sessionId: string
  config: CloudConfig
  /** `source` is a path on the server, and `mountPath` a normalised one under `UPLOADS_FOLDER`. */
  uploads: { source: string; mountPath: string }[]
}

export interface Sandbox {
  /** What the query needs so that its tools run here. */
  options: Pick<Options, 'host' | 'cwd' | 'additionalDirectories'>
  /** As the tools see them. */
  folders: { workspace: string; uploads: string; outputs: string }
  /** For the end of a run: the regular files in the folder of outputs, at any depth. No link is followed. */
  outputs(): AsyncIterable<OutputFile>
  /** Leaves no process. */
  close(): Promise<void>
}

export interface OutputFile {
  /** Its path from the folder of outputs. */
  name: string
  size: number
  modifiedMs: number
  /** At most `size` bytes. */
  read(): AsyncIterable<Uint8Array>
}
