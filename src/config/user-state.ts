// `.claude.json`, where Claude Code keeps the user's MCP servers and what it knows of each project.
import { join } from 'node:path'
import { isRecord } from '../util/objects.js'
import { errorMessage } from '../util/text.js'
import { readJson } from './json.js'
import type { ConfigPaths } from './paths.js'

const MAX_BYTES = 64 * 1024 * 1024

export interface UserState {
  path: string
  mcpServers: unknown
  findProject(folder: string): Record<string, unknown>
}

/** A file that cannot be read is reported, and counts as empty. */
export async function readUserState({ local, env, configDir, home, warn }: ConfigPaths): Promise<UserState> {
  const path = join(env.CLAUDE_CONFIG_DIR ? configDir : home, '.claude.json')
  const file = await readJson(local, path, MAX_BYTES).catch((error) => warn(errorMessage(error)))
  const { mcpServers, projects } = file?.value ?? {}
  return {
    path,
    mcpServers,
    findProject(folder) {
      const project = isRecord(projects) && projects[folder]
      return isRecord(project) ? project : {}
    },
  }
}
