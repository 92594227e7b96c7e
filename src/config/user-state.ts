// `.claude.json`, where Claude Code keeps the user's MCP servers and what it knows of each project.
import { join } from 'node:path'
import { AgentKernelError } from '../api/errors.js'
import { isRecord } from '../util/objects.js'
import { withPathLock } from '../util/path-lock.js'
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
export async function readUserState(paths: ConfigPaths): Promise<UserState> {
  const { local, warn } = paths
  const path = locateUserState(paths)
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

/** The file holds much else, so one that cannot be read is left as it is. */
export async function saveTrustMark(paths: ConfigPaths, isTrusted: boolean): Promise<void> {
  const { local, projectRoot } = paths
  const path = locateUserState(paths)
  async function change(real: string): Promise<void> {
    const file = await readJson(local, real, MAX_BYTES)
    if (file?.isMisencoded) throw new Error('It is not UTF-8. Save it as UTF-8 first.')
    const { projects = {} } = file?.value ?? {}
    if (!isRecord(projects)) throw new Error('Its projects must be an object.')
    const before = projects[projectRoot]
    const project = { ...(isRecord(before) && before), hasTrustDialogAccepted: isTrusted }
    const state = { ...file?.value, projects: { ...projects, [projectRoot]: project } }
    await local.writeFile(real, Buffer.from(`${JSON.stringify(state, undefined, 2)}\n`), { private: true })
  }

  try {
    const real = await local.realPath(path)
    await withPathLock(real, () => change(real), local)
  } catch (cause) {
    throw new AgentKernelError('invalid_argument', `Nothing was saved to ${path}. ${errorMessage(cause)}`, { cause })
  }
}

function locateUserState({ env, configDir, home }: ConfigPaths): string {
  return join(env.CLAUDE_CONFIG_DIR ? configDir : home, '.claude.json')
}
