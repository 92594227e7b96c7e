import { homedir } from 'node:os'
import { join, resolve } from 'node:path'

type Variables = Readonly<Record<string, string | undefined>>

export function homeOf(env: Variables): string {
  return env.HOME || homedir()
}

/** Where the user's settings and the transcripts are. */
export function configDirOf(env: Variables): string {
  return resolve(env.CLAUDE_CONFIG_DIR || join(homeOf(env), '.claude'))
}
