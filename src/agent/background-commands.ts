import type { Task, TaskEnd, Tasks } from '../ports/tasks.js'
import { NOTES, runningCommandsNote } from '../prompt/notes.js'
import { sleep } from '../util/abort.js'
import { withDeadline } from '../util/deadline.js'
import { describeTaskEnd, type TaskManager } from './tasks.js'

/** Of the commands that have ended, this many can still be asked about. */
const MAX_REMEMBERED = 200

interface BackgroundCommandsDeps {
  tasks: TaskManager
  /** Ends the commands. */
  lifetime: AbortSignal
  /** Tells the agent of a command's end. */
  report(task: Task, end: TaskEnd, text: string): void
  /** Whether a report still waits for a request that will take it to the agent. */
  isQueued(text: string): boolean
  /** Whether the agent ends with its present turn, so that no later report can reach it. */
  isLastTurn(): boolean
}

interface Command {
  task: Task
  end?: TaskEnd
  wasWarnedOf?: boolean
  /** Present while a call waits for the end, which then needs no report. */
  wake?(): void
}

/** The background commands of one agent. */
export class BackgroundCommands implements Tasks {
  readonly #deps: BackgroundCommandsDeps
  readonly #commands = new Map<string, Command>()
  #lastReport: string | undefined

  constructor(deps: BackgroundCommandsDeps) {
    this.#deps = deps
  }

  start(task: Task, work: (signal: AbortSignal) => Promise<TaskEnd>): void {
    const { tasks, lifetime, report } = this.#deps
    const command: Command = { task }
    const onEnd = (end: TaskEnd): void => {
      command.end = end
      if (command.wake) return void command.wake()
      const text = describeTaskEnd(task, end)
      if (end.status !== 'stopped') this.#lastReport = text
      report(task, end, text)
    }
    tasks.start(task, {}, work, onEnd, lifetime)
    this.#commands.set(task.id, command)
    const ended = [...this.#commands.values()].filter(({ end }) => end)
    for (const old of ended.slice(0, -MAX_REMEMBERED)) this.#commands.delete(old.task.id)
  }

  has(id: string): boolean {
    return this.#commands.has(id)
  }

  stop(id: string): Promise<Task | undefined> {
    return this.#deps.tasks.stop(id)
  }

  async wait(id: string, ms: number, signal: AbortSignal): ReturnType<Tasks['wait']> {
    const command = this.#commands.get(id)
    if (!command) return undefined
    if (!command.end && ms > 0) {
      const ended = new AbortController()
      command.wake = () => ended.abort()
      await withDeadline({ signals: [signal, ended.signal] }, (stop) => sleep(ms, stop)).catch(() => {})
      command.wake = undefined
      signal.throwIfAborted()
    }
    return { task: command.task, end: command.end }
  }

  takeEndWarning(): string | undefined {
    if (this.#commands.size === 0 || !this.#deps.isLastTurn()) return undefined
    if (this.#lastReport && this.#deps.isQueued(this.#lastReport)) return NOTES.commandEnded
    const running = [...this.#commands.values()].filter(({ end, wasWarnedOf }) => !end && !wasWarnedOf)
    if (running.length === 0) return undefined
    for (const command of running) command.wasWarnedOf = true
    return runningCommandsNote(running.map(({ task }) => `${task.id} (${task.description})`).join(', '))
  }
}
