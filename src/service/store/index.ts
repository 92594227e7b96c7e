import { mkdir } from 'node:fs/promises'
import { join } from 'node:path'
import type { CloudConfig, Environment, FileResource, Session } from '../wire.js'
import { Agents } from './agents.js'
import { Collection } from './collection.js'
import { type Database, prepareTable } from './database.js'
import { Files, INCOMING } from './files.js'

type ClientFields = 'agent' | 'archived_at' | 'budget' | 'environment_id' | 'id' | 'metadata' | 'title' | 'updated_at'

/** What clients have set of a session. Its state, usage and events are the queue's. */
export interface StoredSession extends Pick<Session, ClientFields> {
  resources: FileResource[]
  /** As it was when the session was made. */
  environment: CloudConfig
}

export interface Store {
  agents: Agents
  environments: Collection<Environment>
  /** A session's parent is its agent. */
  sessions: Collection<StoredSession>
  files: Files
}

export async function openStore(database: Database, dataFolder: string): Promise<Store> {
  const filesFolder = join(dataFolder, 'files')
  await Promise.all([prepareTable(database), mkdir(join(filesFolder, INCOMING), { recursive: true, mode: 0o700 })])
  return {
    agents: new Agents(database),
    environments: new Collection(database, 'environment', 'env'),
    sessions: new Collection(database, 'session', 'sesn'),
    files: new Files(database, filesFolder),
  }
}
