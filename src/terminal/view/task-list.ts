import { plainLine } from '../../presentation/plain.js'
import type { ToolCall } from '../../presentation/tool-call.js'
import { isRecord } from '../../util/objects.js'
import { paint } from '../style.js'

const MAX_ROWS = 5
const TASK_TOOLS = ['TaskCreate', 'TaskUpdate', 'TaskList', 'TaskGet', 'TodoWrite']

interface Task {
  subject: string
  status: unknown
}

/** The agent's own list of what it has to do, followed through the calls that change it. */
export class TaskList {
  readonly #tasks = new Map<unknown, Task>()

  /** Takes a call that has succeeded, and returns whether it was about the list. */
  follow({ name, input }: ToolCall, output: unknown): boolean {
    if (!TASK_TOOLS.includes(name) || !isRecord(input) || !isRecord(output) || output.success === false) return false
    if (name === 'TaskCreate' && isRecord(output.task)) {
      if (this.#isFinished) this.clear()
      this.#tasks.set(output.task.id, { subject: String(input.subject), status: 'pending' })
    }
    const task = name === 'TaskUpdate' ? this.#tasks.get(input.taskId) : undefined
    if (task)
      Object.assign(task, { subject: String(input.subject ?? task.subject), status: input.status ?? task.status })
    if (task?.status === 'deleted') this.#tasks.delete(input.taskId)
    if (name === 'TodoWrite' && Array.isArray(input.todos)) {
      this.clear()
      for (const todo of input.todos) this.#tasks.set(todo, { subject: String(todo?.content), status: todo?.status })
    }
    return true
  }

  clear(): void {
    this.#tasks.clear()
  }

  /** A few tasks, from just before the first that is open. Nothing once all are done. */
  render(): string[] {
    if (this.#isFinished) return []
    const tasks = [...this.#tasks.values()]
    const firstOpen = tasks.findIndex(({ status }) => status !== 'completed')
    const start = Math.max(Math.min(firstOpen - 1, tasks.length - MAX_ROWS), 0)
    const rows = tasks.slice(start, start + MAX_ROWS).map(({ subject, status }) => {
      if (status === 'completed') return paint('dim', `[x] ${plainLine(subject)}`)
      return status === 'in_progress' ? paint('bold', `[>] ${plainLine(subject)}`) : `[ ] ${plainLine(subject)}`
    })
    const more = tasks.length - start - MAX_ROWS
    return more > 0 ? [...rows, paint('dim', `    and ${more} more`)] : rows
  }

  get #isFinished(): boolean {
    return [...this.#tasks.values()].every(({ status }) => status === 'completed')
  }
}
