import { posix } from 'node:path'
import type { ServiceDeps } from '../deps.js'
import { refuse } from '../errors.js'
import { EventBatch } from '../events/send.js'
import { createId, creationTime, toUuid } from '../ids.js'
import { UPLOADS_FOLDER } from '../sandbox/index.js'
import { applyBehaviour } from '../schemas/agents.js'
import { mergeMetadata } from '../schemas/common.js'
import type { SessionCreation } from '../schemas/sessions.js'
import type { StoredFile } from '../store/files.js'
import type { Store, StoredSession } from '../store/index.js'
import type { SessionAgent } from '../wire.js'
import { checkRunnable } from './check.js'

export async function createSession(
  deps: ServiceDeps,
  workspace: string,
  given: SessionCreation,
): Promise<StoredSession> {
  const { store, queue } = deps
  const agent = await resolveAgent(store, workspace, given.agent)
  const environment = await store.environments.get(workspace, given.environment_id)
  if (environment.archived_at) refuse(`The environment ${environment.id} is archived.`, 'environment_archived')

  const id = createId('sesn')
  const now = creationTime(id)
  const session: StoredSession = {
    id,
    agent,
    environment_id: environment.id,
    environment: environment.config,
    title: given.title ?? null,
    metadata: mergeMetadata({}, given.metadata),
    budget: given.budget ?? null,
    resources: [],
    archived_at: null,
    updated_at: now,
  }
  await checkRunnable(deps, session)
  const mounts = await resolveMounts(store, workspace, given.resources)
  const firstEvents = await new EventBatch(deps, workspace, id, []).check(given.initial_events)

  for (const [mount_path, file] of mounts) {
    const { id: file_id } = await store.files.copyToSession(workspace, file, id)
    session.resources.push({
      id: createId('sesrsc'),
      type: 'file',
      file_id,
      mount_path,
      created_at: now,
      updated_at: now,
    })
  }
  // In this order, a session that a client can see always has its place in the queue.
  await queue.createSession({ sessionId: toUuid(id), owner: workspace })
  await store.sessions.add(workspace, session, agent.id, agent.version)
  await firstEvents.store()
  return session
}

async function resolveAgent(store: Store, workspace: string, given: SessionCreation['agent']): Promise<SessionAgent> {
  const found = await store.agents.get(workspace, given.id, given.version)
  const { archived_at, created_at, updated_at, metadata, ...agent } = found
  if (archived_at) refuse(`The agent ${agent.id} is archived.`)
  return { ...(given.type === 'agent' ? agent : applyBehaviour(agent, given)), multiagent: null }
}

/** The files by their paths in the sandbox. */
async function resolveMounts(
  store: Store,
  workspace: string,
  resources: SessionCreation['resources'],
): Promise<Map<string, StoredFile>> {
  const mounts = new Map<string, StoredFile>()
  for (const { file_id, mount_path } of resources) {
    const file = await store.files.metadata.get(workspace, file_id)
    const path = toMountPath(mount_path ?? file.id)
    const other = [...mounts.keys()].find((taken) => `${taken}/`.startsWith(`${path}/`) || path.startsWith(`${taken}/`))
    if (other) refuse(`The mount_path ${path} collides with ${other}.`)
    mounts.set(path, file)
  }
  return mounts
}

function toMountPath(given: string): string {
  const names = given.split('/')
  const isSound = (name: string): boolean => name !== '..' && !/\p{Cc}/u.test(name) && Buffer.byteLength(name) <= 255
  if (!names.every(isSound) || names.at(-1) === '' || names.at(-1) === '.') {
    refuse(`The mount_path ${JSON.stringify(given)} must be the path of a file, with no "..".`)
  }
  return given.startsWith(`${UPLOADS_FOLDER}/`) ? posix.normalize(given) : posix.join(UPLOADS_FOLDER, given)
}
