import { join } from 'node:path'
import type { Host } from '../../api/host.js'
import type { McpTokenStore } from '../../api/index.js'
import { MCP_TOKEN_FOLDER } from '../../permissions/guarded-paths.js'

const MAX_FILE_BYTES = 1024 * 1024

/** The address keeps tokens from another server of the same name, and the name keeps two accounts at one address apart. */
export async function computeTokenKey(name: string, url: string): Promise<string> {
  const digest = await crypto.subtle.digest('SHA-256', Buffer.from(JSON.stringify([name, new URL(url).href])))
  return Buffer.from(digest).toString('hex')
}

export function createMemoryTokenStore(): McpTokenStore {
  const values = new Map<string, string | undefined>()
  return { load: async (key) => values.get(key), save: async (key, value) => void values.set(key, value) }
}

/** What `agent-kernel mcp login` saves: a file for each server, which only its owner can read. */
export function createFileTokenStore(host: Host, configDir: string): McpTokenStore {
  const locate = (key: string): string => join(configDir, MCP_TOKEN_FOLDER, `${key}.json`)
  return {
    async load(key) {
      if (!(await host.stat(locate(key)))) return undefined
      return Buffer.from(await host.readFile(locate(key), { length: MAX_FILE_BYTES })).toString()
    },
    save: (key, value) =>
      value === undefined
        ? host.remove(locate(key))
        : host.writeFile(locate(key), Buffer.from(value), { private: true }),
  }
}
