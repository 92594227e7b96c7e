import type { ToolSpec } from '../api/wire.js'
import type { Fact } from '../ports/facts.js'
import { defineTool, type SessionValues, type Tool, type ToolContext, ToolError } from '../ports/tool.js'
import { measureJson } from '../util/objects.js'
import { yieldIfDue } from '../util/time-slice.js'

const MAX_TASK_CHARS = 50_000
const MAX_NEW_LINKS = 100

type StoredStatus = 'pending' | 'in_progress' | 'completed'

interface TaskFields {
  subject: string
  description: string
  activeForm?: string
  metadata?: Record<string, unknown>
}

interface StoredTask extends TaskFields {
  id: string
  status: StoredStatus
  owner?: string
  blockedBy: string[]
}

interface TaskPatch extends Partial<TaskFields> {
  taskId: string
  status?: StoredStatus | 'deleted'
  owner?: string
  addBlocks?: string[]
  addBlockedBy?: string[]
}

interface TaskPatchResult {
  success: boolean
  taskId: string
  updatedFields: string[]
  statusChange?: { from: string; to: string }
  error?: string
}

type TaskSummary = Pick<StoredTask, 'id' | 'subject' | 'status' | 'owner' | 'blockedBy'>
type FullView = TaskSummary & { description: string; blocks: string[] }

// Each task has a key of its own, so that a change adds one task to the transcript and not the whole list.
const LAST_ID = 'tasks.lastId'
const taskKey = (id: string): string => `tasks.byId.${id}`

function find(state: SessionValues, id: string): StoredTask | undefined {
  return state.get<StoredTask | null>(taskKey(id)) ?? undefined
}

async function listTasks(state: SessionValues): Promise<TaskSummary[]> {
  const tasks: TaskSummary[] = []
  const lastId = state.get<number>(LAST_ID) ?? 0
  for (let number = 1; number <= lastId; number++) {
    const task = find(state, String(number))
    if (task) {
      const { id, subject, status, owner, blockedBy } = task
      tasks.push({ id, subject, status, ...(owner && { owner }), blockedBy })
    }
    await yieldIfDue()
  }
  return tasks
}

/** Each change stores the task again, so it has to stay small. */
function requireSmall(task: object): void {
  if (measureJson(task, MAX_TASK_CHARS) <= MAX_TASK_CHARS) return
  throw new ToolError(`A task may hold about ${MAX_TASK_CHARS} characters. Put the details in a file.`)
}

/** Why a hook refuses the event, if one does. */
async function runTaskHook(
  event: 'TaskCreated' | 'TaskCompleted',
  { id, subject, description }: StoredTask,
  context: ToolContext,
): Promise<string | undefined> {
  if (!context.hooks.has(event)) return undefined
  const fields = { task_id: id, task_subject: subject, task_description: description }
  const verdict = await context.hooks.fire(event, fields, context.signal)
  const reason = verdict.blocked ?? verdict.stopped
  return reason === undefined ? undefined : `A ${event} hook refused: ${reason}`
}

function formatTask({ id, status, subject, owner, blockedBy }: TaskSummary): string {
  const waiting = blockedBy.length > 0 ? ` (blocked by ${blockedBy.join(', ')})` : ''
  return `${id}. [${status}] ${subject}${owner ? ` (owner: ${owner})` : ''}${waiting}`
}

/** The list as the model is reminded of it. */
export async function describeTaskList(state: SessionValues): Promise<string> {
  return (await listCurrentTasks(state)).map(formatTask).join('\n')
}

/** The tasks, each with only the blockers that are still open. */
async function listCurrentTasks(state: SessionValues): Promise<TaskSummary[]> {
  const tasks = await listTasks(state)
  const open = new Set(tasks.filter(({ status }) => status !== 'completed').map(({ id }) => id))
  return tasks.map((task) => ({ ...task, blockedBy: task.blockedBy.filter((id) => open.has(id)) }))
}

function buildSpec(name: string, description: string, properties: object, required: string[]): ToolSpec {
  return { name, description, input_schema: { type: 'object', properties, required } }
}

const TEXT = { type: 'string' }
const IDS = { type: 'array', items: TEXT }
const DETAILS = { subject: TEXT, description: TEXT, activeForm: TEXT, metadata: { type: 'object' } }

const shared = {
  concurrent: false,
  deferrable: true,
  facts: (): Fact[] => [{ kind: 'action', needs: 'nothing', readOnly: true }],
}

const taskCreate = defineTool<TaskFields, { task: { id: string; subject: string } }>({
  ...shared,
  spec: buildSpec(
    'TaskCreate',
    'Add a task to your list, which the user sees. Use it for work of several steps. ' +
      'activeForm is shown while it is in progress: "Running tests".',
    DETAILS,
    ['subject', 'description'],
  ),
  async run({ subject, description, activeForm, metadata }, context) {
    requireSmall({ subject, description, activeForm, metadata })
    // The id is taken before the hook is awaited, because subagents share the list.
    const number = (context.state.get<number>(LAST_ID) ?? 0) + 1
    context.state.set(LAST_ID, number)
    const id = String(number)
    const task: StoredTask = { id, subject, description, activeForm, metadata, status: 'pending', blockedBy: [] }
    const refusal = await runTaskHook('TaskCreated', task, context)
    if (refusal) throw new ToolError(refusal)
    context.state.set(taskKey(id), task)
    return { task: { id, subject } }
  },
  present: ({ task }) => `Created task ${task.id}: ${task.subject}`,
})

const taskGet = defineTool<{ taskId: string }, { task: FullView | null }>({
  ...shared,
  spec: buildSpec('TaskGet', 'Show one task of your list in full.', { taskId: TEXT }, ['taskId']),
  async run({ taskId }, { state }) {
    const task = find(state, taskId)
    if (!task) return { task: null }
    const { id, subject, description, status } = task
    const tasks = await listTasks(state)
    const existing = new Set(tasks.map((other) => other.id))
    const blocks = tasks.flatMap((other) => (other.blockedBy.includes(id) ? [other.id] : []))
    const blockedBy = task.blockedBy.filter((blocker) => existing.has(blocker))
    return { task: { id, subject, description, status, blocks, blockedBy } }
  },
  present({ task }, { taskId }) {
    if (!task) return `There is no task ${taskId}.`
    return `${formatTask(task)}\n${task.description}${task.blocks.length > 0 ? `\nBlocks ${task.blocks.join(', ')}` : ''}`
  },
})

const taskList = defineTool<object, { tasks: TaskSummary[] }>({
  ...shared,
  spec: buildSpec('TaskList', 'List your tasks and their status.', {}, []),
  run: async (_input, { state }) => ({ tasks: await listCurrentTasks(state) }),
  present: ({ tasks }) => tasks.map(formatTask).join('\n') || 'There are no tasks.',
})

const taskUpdate = defineTool<TaskPatch, TaskPatchResult>({
  ...shared,
  spec: buildSpec(
    'TaskUpdate',
    'Change a task. Mark it in_progress when you start, and completed only when it is really done.',
    {
      taskId: TEXT,
      status: { type: 'string', enum: ['pending', 'in_progress', 'completed', 'deleted'] },
      ...DETAILS,
      owner: TEXT,
      addBlocks: IDS,
      addBlockedBy: IDS,
    },
    ['taskId'],
  ),
  async run(update, context) {
    const error = validateUpdate(update, context.state) ?? (await runCompletionHook(update, context))
    // Looked up after the hook, during which another agent may have changed it.
    const task = find(context.state, update.taskId)
    if (task && !error) return apply(update, task, context.state)
    return { success: false, taskId: update.taskId, updatedFields: [], error: error ?? 'The task has been deleted.' }
  },
  present: ({ taskId, updatedFields, error }) =>
    error ?? `Updated task ${taskId}: ${updatedFields.join(', ') || 'nothing changed'}.`,
})

function validateUpdate(
  { taskId, addBlocks = [], addBlockedBy = [] }: TaskPatch,
  state: SessionValues,
): string | undefined {
  const linked = [...addBlocks, ...addBlockedBy]
  if (linked.length > MAX_NEW_LINKS) return `One call may link at most ${MAX_NEW_LINKS} tasks.`
  const unknown = [taskId, ...linked].find((id) => !find(state, id))
  if (unknown !== undefined) return `There is no task ${unknown}.`
  return linked.includes(taskId) ? 'A task cannot block itself.' : undefined
}

async function runCompletionHook(update: TaskPatch, context: ToolContext): Promise<string | undefined> {
  const task = find(context.state, update.taskId)
  const completes = task && update.status === 'completed' && task.status !== 'completed'
  return completes ? runTaskHook('TaskCompleted', task, context) : undefined
}

function apply(update: TaskPatch, task: StoredTask, state: SessionValues): TaskPatchResult {
  const { taskId, status, metadata, addBlocks = [], addBlockedBy = [] } = update
  const statusChange = status && status !== task.status && { statusChange: { from: task.status, to: status } }
  if (status === 'deleted') {
    state.set(taskKey(taskId), null)
    return { success: true, taskId, updatedFields: ['deleted'], ...statusChange }
  }

  const changes: Record<string, unknown> = {}
  for (const field of ['subject', 'description', 'activeForm', 'owner', 'status'] as const) {
    if (update[field] !== undefined && update[field] !== task[field]) changes[field] = update[field]
  }
  if (metadata) {
    const entries = Object.entries({ ...task.metadata, ...metadata })
    changes.metadata = Object.fromEntries(entries.filter(([, value]) => value !== null))
  }
  if (addBlockedBy.length > 0) changes.blockedBy = [...new Set([...task.blockedBy, ...addBlockedBy])]
  if (Object.keys(changes).some((field) => field !== 'status')) requireSmall({ ...task, ...changes })
  state.set(taskKey(taskId), { ...task, ...changes })

  for (const id of addBlocks) {
    const blocked = find(state, id)
    if (blocked) state.set(taskKey(id), { ...blocked, blockedBy: [...new Set([...blocked.blockedBy, taskId])] })
  }
  const updatedFields = [...Object.keys(changes), ...(addBlocks.length > 0 ? ['blocks'] : [])]
  return { success: true, taskId, updatedFields, ...statusChange }
}

export const taskTools: Tool[] = [taskCreate, taskGet, taskUpdate, taskList]
