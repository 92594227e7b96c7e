// Archiving and deleting. Either can be repeated after it was cut off.
import { errorCode } from '../../util/text.js'
import { type Client, QueueError } from '../../worker/index.js'
import type { ServiceDeps } from '../deps.js'
import { refuse } from '../errors.js'
import { toUuid } from '../ids.js'
import type { StoredSession } from '../store/index.js'

export async function archiveSession(
  { store, queue }: ServiceDeps,
  workspace: string,
  id: string,
): Promise<StoredSession> {
  await store.sessions.get(workspace, id)
  await close(queue, id)
  return store.sessions.archive(workspace, id)
}

export async function deleteSession(deps: ServiceDeps, workspace: string, id: string): Promise<void> {
  const { store, queue, sandboxes } = deps
  await archiveSession(deps, workspace, id)
  await sandboxes.remove(id)
  for (const file of await store.files.listInSession(workspace, id)) await store.files.remove(workspace, file.id)
  await queue.deleteSession(toUuid(id))
  await store.sessions.remove(workspace, id)
}

async function close(queue: Client, id: string): Promise<void> {
  try {
    await queue.closeSession(toUuid(id))
  } catch (error) {
    if (error instanceof QueueError) refuse(error.message)
    if (errorCode(error) !== 'session_not_found') throw error
  }
}
