import { homedir } from 'node:os'
import { join, resolve } from 'node:path'
import type { Variables } from './index.js'

type FolderVariables = Pick<Variables, 'HOME' | 'CLAUDE_CONFIG_DIR'>

export function findHome(variables: FolderVariables): string {
  return variables.HOME || homedir()
}

/** Where the user's settings and the transcripts are. */
export function findConfigDir(variables: FolderVariables): string {
  return resolve(variables.CLAUDE_CONFIG_DIR || join(findHome(variables), '.claude'))
}
