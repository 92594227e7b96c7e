// Agents and their versions. The latest version is the agent itself, and each earlier one is an object of its own.
import { ApiError, refuse } from '../errors.js'
import type { Agent } from '../wire.js'
import { Collection, isSameJson } from './collection.js'
import type { Sql } from './database.js'

const toVersionId = (id: string, version: number): string => `${id}v${String(version).padStart(10, '0')}`

export class Agents {
  readonly latest: Collection<Agent>
  readonly #earlier: Collection<{ id: string; agent: Agent }>

  constructor(sql: Sql) {
    this.latest = new Collection(sql, 'agent', 'agent')
    this.#earlier = new Collection(sql, 'agent_version', 'agent')
  }

  async get(workspace: string, id: string, version?: number): Promise<Agent> {
    const latest = await this.latest.get(workspace, id)
    if (version === undefined || version === latest.version) return latest
    const found = await this.#earlier.findAnywhere(toVersionId(id, version))
    if (!found) throw new ApiError(404, `The agent ${id} has no version ${version}.`)
    return { ...found.item.agent, archived_at: latest.archived_at }
  }

  update(workspace: string, id: string, expected: number | undefined, change: (agent: Agent) => Agent): Promise<Agent> {
    return this.latest.update(workspace, id, async (old) => {
      if (old.archived_at) refuse(`The agent ${id} is archived, and cannot be changed.`)
      if (expected !== undefined && expected !== old.version) {
        throw new ApiError(409, `The agent is at version ${old.version}, not ${expected}. Get it again, and repeat.`)
      }
      const changed = change(old)
      if (isSameJson(changed, old)) return old
      // Saved first, so that no crash loses a version.
      await this.#earlier.add(workspace, { id: toVersionId(id, old.version), agent: old }, id)
      return { ...changed, version: old.version + 1 }
    })
  }

  /** Newest first, from below the version `before`. */
  async listVersions(workspace: string, id: string, before: number | undefined, limit: number): Promise<Agent[]> {
    const latest = await this.latest.get(workspace, id)
    const range = { order: 'desc', after: toVersionId(id, before ?? latest.version), limit } as const
    const rows = await this.#earlier.list(workspace, { parent: id }, range)
    const earlier = rows.map(({ agent }) => ({ ...agent, archived_at: latest.archived_at }))
    return before === undefined ? [latest, ...earlier].slice(0, limit) : earlier
  }
}
