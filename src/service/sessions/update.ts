import type { Client, SessionState } from '../../worker/index.js'
import { AGENT_NAME, toUsd } from '../agent/index.js'
import type { ServiceDeps } from '../deps.js'
import { refuse } from '../errors.js'
import { addEvent, type PromptData } from '../events/notes.js'
import { toStopReason } from '../events/translate.js'
import { toUuid } from '../ids.js'
import { applyBehaviour } from '../schemas/agents.js'
import { mergeMetadata, orKept } from '../schemas/common.js'
import type { SessionUpdate } from '../schemas/sessions.js'
import { isSameJson } from '../store/collection.js'
import type { StoredSession } from '../store/index.js'
import { checkRunnable } from './check.js'
import { readState, requireOpen } from './state.js'

const FIELDS = ['agent', 'budget', 'metadata', 'title'] as const
const GO_ON = 'The budget has been raised. Go on from where you stopped.'

export async function updateSession(
  deps: ServiceDeps,
  workspace: string,
  id: string,
  given: SessionUpdate,
): Promise<StoredSession> {
  let changed: (typeof FIELDS)[number][] = []
  const session = await deps.store.sessions.update(workspace, id, async (old) => {
    const state = requireOpen(await readState(deps.queue, id))
    const next = {
      ...old,
      agent: applyBehaviour(old.agent, given.agent ?? {}),
      budget: orKept(given.budget, old.budget),
      metadata: mergeMetadata(old.metadata, given.metadata),
      title: orKept(given.title, old.title),
    }
    changed = FIELDS.filter((field) => !isSameJson(next[field], old[field]))
    const fixedForRun = changed.find((field) => field === 'agent' || field === 'budget')
    if (fixedForRun && state.state === 'running')
      refuse(`${fixedForRun} cannot be changed while the session is running.`)
    if (changed.includes('budget')) checkBudget(old, next, state)
    if (fixedForRun) await checkRunnable(deps, next)
    return next
  })

  const fields = Object.fromEntries(changed.map((field) => [field, session[field]]))
  if (changed.length > 0) await addEvent(deps.queue, id, { type: 'session.updated', ...fields })
  if (changed.includes('budget')) await resumeAfterBudget(deps.queue, toUuid(id))
  return session
}

function checkBudget(old: StoredSession, { budget }: StoredSession, { totals }: SessionState): void {
  if (!old.budget) refuse('Only a session that was made with a budget can have one.', 'budget_create_only')
  if (budget && toUsd(budget) <= totals.costUsd) {
    refuse('The budget must be above what the session has cost so far.', 'budget_not_raised')
  }
}

async function resumeAfterBudget(queue: Client, sessionId: string): Promise<void> {
  for await (const entry of queue.history(sessionId, { order: 'desc' })) {
    if (entry.type !== 'stop') continue
    if (toStopReason(entry).type !== 'budget_reached') return
    const data: PromptData = { isHidden: true }
    // The key keeps two updates at once from resuming it twice.
    await queue.submit({ agent: AGENT_NAME, sessionId, prompt: GO_ON, data, idempotencyKey: entry.id })
    return
  }
}
