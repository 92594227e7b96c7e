import type { Emit } from '../ports/emit.js'
import type { Task, TaskEnd } from '../ports/tasks.js'
import { ToolError } from '../ports/tool.js'
import { quotedReport } from '../prompt/reminders.js'
import { type AbortScope, abortScope } from '../util/abort.js'
import { errorMessage } from '../util/text.js'

const MAX_RUNNING_TASKS = 100

type TaskWork = (signal: AbortSignal) => Promise<TaskEnd>

export interface TaskDetails {
  subagent_type?: string
  prompt?: string
  spawn_depth?: number
}

interface RunningTask {
  task: Task
  details: TaskDetails
  scope: AbortScope
  ended?: Promise<void>
  isBackground: boolean
  onEnd(end: TaskEnd): void
  /** Present while the task can still be moved to the background. */
  move?(): void
}

/** What the model is told when a background task ends. */
export function describeTaskEnd({ id, description, outputFile, type }: Task, { status, summary }: TaskEnd): string {
  const details = type === 'local_bash' ? `${summary}\nIts output is in ${outputFile}` : quotedReport(summary)
  return `The background task ${id} (${description}) has ${status === 'stopped' ? 'been stopped' : status}.\n${details}`
}

export function describeRunningTask({ id, description, outputFile, type }: Task): string {
  const details = type === 'local_bash' ? `a command, whose output is in ${outputFile}` : 'a subagent'
  return `- Task ${id} (${description}): ${details}`
}

/** The background commands and subagents of one query. */
export class TaskManager {
  readonly #running = new Map<string, RunningTask>()
  readonly #emit: Emit

  constructor(emit: Emit) {
    this.#emit = emit
  }

  get hasSubagents(): boolean {
    return [...this.#running.values()].some(({ task }) => task.type === 'local_agent')
  }

  listBackground(): Task[] {
    return [...this.#running.values()].filter(({ isBackground }) => isBackground).map(({ task }) => task)
  }

  /** Runs a task in the background. `onEnd` is called in the same tick in which it stops counting as running. */
  start(task: Task, details: TaskDetails, work: TaskWork, onEnd: (end: TaskEnd) => void, signal?: AbortSignal): void {
    this.#launch(task, details, work, { onEnd, signal, isBackground: true })
    this.#announceBackground()
  }

  /** Runs a task for a call that waits for its end. If it is moved to the background first, `onLateEnd` gets the end. */
  run(
    task: Task,
    details: TaskDetails,
    work: TaskWork,
    onLateEnd: (end: TaskEnd) => void,
    signal: AbortSignal,
  ): Promise<TaskEnd | 'moved'> {
    return new Promise((resolve) => {
      const running = this.#launch(task, details, work, { onEnd: resolve, signal, isBackground: false })
      running.move = () => {
        running.scope.release()
        running.isBackground = true
        running.onEnd = onLateEnd
        running.move = undefined
        resolve('moved')
      }
    })
  }

  /** Moves the subagent of one call, or all that the main agent waits for. Says whether there was any. */
  moveToBackground(toolUseId?: string): boolean {
    const movable = [...this.#running.values()]
      .filter(({ move, details }) => move && details.spawn_depth === 1)
      .filter(({ task }) => task.toolUseId === (toolUseId ?? task.toolUseId))
    for (const { task, move } of movable) {
      move?.()
      this.#emit({ type: 'system', subtype: 'task_updated', task_id: task.id, patch: { is_backgrounded: true } })
      this.#announceBackground()
    }
    return movable.length > 0
  }

  async stop(id: string): Promise<Task | undefined> {
    const running = this.#running.get(id)
    running?.scope.abort()
    await running?.ended
    return running?.task
  }

  /** An interrupted call does not wait for its subagent, whose last messages still belong to the turn. */
  async waitForStoppedSubagents(): Promise<void> {
    for (const { isBackground, ended, scope } of this.#running.values()) {
      if (!isBackground && scope.signal.aborted) await ended
    }
  }

  async stopAll(): Promise<void> {
    await Promise.all([...this.#running.keys()].map((id) => this.stop(id)))
  }

  #launch(
    task: Task,
    details: TaskDetails,
    work: TaskWork,
    how: Pick<RunningTask, 'onEnd' | 'isBackground'> & { signal?: AbortSignal },
  ): RunningTask {
    if (this.#running.size >= MAX_RUNNING_TASKS) {
      throw new ToolError(`${MAX_RUNNING_TASKS} tasks are running already. Wait for some to end, or stop them.`)
    }
    const { id: task_id, toolUseId: tool_use_id, description, type: task_type } = task
    const { onEnd, isBackground, signal } = how
    this.#emit({
      type: 'system',
      subtype: 'task_started',
      task_id,
      tool_use_id,
      description,
      task_type,
      is_backgrounded: isBackground,
      ...details,
    })

    const scope = abortScope(signal)
    const running: RunningTask = { task, details, scope, onEnd, isBackground }
    running.ended = work(scope.signal)
      .catch((error: unknown): TaskEnd => ({ status: 'failed', summary: errorMessage(error) }))
      .then((end) => this.#finish(running, end))
    this.#running.set(task_id, running)
    return running
  }

  #finish({ task, scope, isBackground, onEnd }: RunningTask, reported: TaskEnd): void {
    const end: TaskEnd = scope.signal.aborted ? { ...reported, status: 'stopped' } : reported
    const { id: task_id, toolUseId: tool_use_id, outputFile: output_file } = task
    scope.release()
    this.#running.delete(task_id)
    const status = end.status === 'stopped' ? 'killed' : end.status
    this.#emit({ type: 'system', subtype: 'task_updated', task_id, patch: { status, end_time: Date.now() } })
    this.#emit({ type: 'system', subtype: 'task_notification', task_id, tool_use_id, output_file, ...end })
    if (isBackground) this.#announceBackground()
    onEnd(end)
  }

  #announceBackground(): void {
    const tasks = this.listBackground().map(({ id, type, description }) => ({
      task_id: id,
      task_type: type,
      description,
    }))
    this.#emit({ type: 'system', subtype: 'background_tasks_changed', tasks })
  }
}
