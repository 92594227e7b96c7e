import type { Emit } from '../ports/emit.js'
import type { Task, TaskEnd } from '../ports/tasks.js'
import { ToolError } from '../ports/tool.js'
import { abortScope, type Scope } from '../util/abort.js'
import { messageOf } from '../util/text.js'

const MAX_RUNNING_TASKS = 100

type Work = (signal: AbortSignal) => Promise<TaskEnd>

export interface TaskDetails {
  subagent_type?: string
  prompt?: string
  spawn_depth?: number
}

interface Running {
  task: Task
  details: TaskDetails
  scope: Scope
  ended: Promise<void>
  isBackground: boolean
  onEnd(end: TaskEnd): void
  move?(): void
}

/** The background commands and subagents of one query. */
export class TaskBoard {
  readonly #running = new Map<string, Running>()
  readonly #emit: Emit

  constructor(emit: Emit) {
    this.#emit = emit
  }

  get hasSubagents(): boolean {
    return [...this.#running.values()].some(({ task }) => task.type === 'local_agent')
  }

  /** Runs a task in the background. `onEnd` is called in the same tick in which it leaves the board. */
  start(task: Task, details: TaskDetails, work: Work, onEnd: (end: TaskEnd) => void, signal?: AbortSignal): void {
    this.#launch(task, details, work, { onEnd, signal, isBackground: true })
    this.#announceBackground()
  }

  /** Runs a task for a call that waits for its end. If it is moved to the background first, `onLateEnd` gets the end. */
  run(
    task: Task,
    details: TaskDetails,
    work: Work,
    onLateEnd: (end: TaskEnd) => void,
    signal: AbortSignal,
  ): Promise<TaskEnd | 'moved'> {
    return new Promise((resolve) => {
      const running = this.#launch(task, details, work, { onEnd: resolve, signal, isBackground: false })
      running.move = () => {
        running.scope.release()
        Object.assign(running, { isBackground: true, onEnd: onLateEnd, move: undefined })
        resolve('moved')
      }
    })
  }

  /** Moves the subagent of one call, or all that the main agent waits for. Says whether there was any. */
  moveToBackground(toolUseId?: string): boolean {
    const movable = [...this.#running.values()].filter(
      ({ task, details, move }) =>
        move && details.spawn_depth === 1 && (toolUseId ?? task.toolUseId) === task.toolUseId,
    )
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
  async foregroundEnded(): Promise<void> {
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
    work: Work,
    how: Pick<Running, 'onEnd' | 'isBackground'> & { signal?: AbortSignal },
  ): Running {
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
    const ended = work(scope.signal)
      .catch((error: unknown): TaskEnd => ({ status: 'failed', summary: messageOf(error) }))
      .then((end) => this.#finish(running, scope.signal.aborted ? { ...end, status: 'stopped' } : end))
    const running: Running = { task, details, scope, ended, onEnd, isBackground }
    this.#running.set(task_id, running)
    return running
  }

  #finish({ task, scope, isBackground, onEnd }: Running, end: TaskEnd): void {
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
    const tasks = [...this.#running.values()]
      .filter(({ isBackground }) => isBackground)
      .map(({ task }) => ({ task_id: task.id, task_type: task.type, description: task.description }))
    this.#emit({ type: 'system', subtype: 'background_tasks_changed', tasks })
  }
}
