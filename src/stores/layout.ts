// Where transcripts lie on disk. The layout is the reference's, so each finds the other's sessions.
//
//   projects/KEY/ID.jsonl                         the transcript
//   projects/KEY/ID/subagents/agent-AGENT.jsonl   a subagent's transcript
//   projects/KEY/ID/tool-results/                 output that was too large to send
//   projects/KEY/ID/archived.json                 whether the session is archived
//   file-history/ID/SHA256                        file backups
import { join } from 'node:path'
import { AgentKernelError } from '../api/errors.js'
import type { SessionKey } from '../api/sessions.js'

const LONGEST_KEY = 200
export const EXTENSION = '.jsonl'
export const SUBAGENT_PREFIX = 'subagents/agent-'

/** The key of the project at a real path. Paths that differ only in punctuation or non-ASCII letters share one. */
export function toProjectKey(path: string): string {
  const key = path.replace(/[^a-zA-Z0-9]/g, '-')
  if (key.length <= LONGEST_KEY) return key
  let hash = 0
  for (let index = 0; index < path.length; index++) hash = (hash * 31 + path.charCodeAt(index)) | 0
  return `${key.slice(0, LONGEST_KEY)}-${Math.abs(hash).toString(36)}`
}

export function isSessionId(id: unknown): id is string {
  return typeof id === 'string' && /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i.test(id)
}

/** Whether the text can be the name of one file or folder, and so cannot lead out of its parent. */
export function isPlainName(name: unknown): boolean {
  return typeof name === 'string' && /^(?!\.\.?$)[^/\\\0]+$/.test(name) && Buffer.byteLength(name) <= 255
}

export function checkProjectKey(projectKey: string, code: 'invalid_option' | 'invalid_argument'): string {
  if (isPlainName(projectKey)) return projectKey
  const rule = 'a name of 1 to 255 bytes with no slash, since it also names a folder'
  throw new AgentKernelError(code, `projectKey must be ${rule}, but is ${JSON.stringify(projectKey)}.`)
}

export function projectsFolder(configDir: string): string {
  return join(configDir, 'projects')
}

/** The path of a transcript less its extension, which for a session is also the folder of what belongs to it. */
export function transcriptStem(configDir: string, { projectKey, sessionId, subpath }: SessionKey): string {
  const names = [projectKey, sessionId, ...(subpath?.split('/') ?? [])]
  if (names.every(isPlainName)) return join(configDir, 'projects', ...names)
  throw new AgentKernelError('invalid_argument', `${JSON.stringify(names.join('/'))} cannot name a transcript on disk.`)
}

export function transcriptPath(configDir: string, key: SessionKey): string {
  return transcriptStem(configDir, key) + EXTENSION
}

export function backupsFolder(configDir: string, sessionId: string): string {
  return join(configDir, 'file-history', sessionId)
}
