// What the model is told of background subagents. Each start is recorded, so that one which never reported is noticed.
import type { Agent } from '../loop/agent.js'
import { recordNote } from '../loop/record.js'
import type { Task } from '../ports/tasks.js'
import { lostTaskNote } from '../prompt/notes.js'
import { reminder } from '../prompt/reminders.js'
import type { Entry, TaskEntry, TreeEntry } from '../transcript/entries.js'

/** Only a subagent that has `ended` by itself starts a turn. The other news waits for the next one. */
export type TaskReport = { taskId: string; text: string } & (
  | { kind: 'ended' | 'stopped' }
  | { kind: 'lost'; task: TaskEntry }
)

export function createTaskEntry(sessionId: string, { id, toolUseId, description, outputFile }: Task): TaskEntry {
  return { type: 'agent-kernel-task', sessionId, taskId: id, toolUseId, description, outputFile }
}

/** Reports on the subagents that this branch started in the background, and of whose end it never heard. */
export function findLostTasks(entries: readonly Entry[], chain: readonly TreeEntry[]): TaskReport[] {
  const tasks = entries.filter((entry): entry is TaskEntry => entry.type === 'agent-kernel-task')
  if (tasks.length === 0) return []
  const [root] = chain
  const compacted = root?.type === 'system' ? entries.slice(0, entries.indexOf(root as Entry)) : []
  const calls = new Set<unknown>()
  const reported = new Set<unknown>()
  for (const entry of compacted) {
    if (entry.type === 'agent-kernel-task') calls.add(entry.toolUseId)
    else reported.add(entry.taskId)
  }
  for (const entry of chain) {
    if (entry.type === 'user') reported.add(entry.taskId)
    if (entry.type !== 'assistant') continue
    for (const block of entry.message.content) if (block.type === 'tool_use') calls.add(block.id)
  }
  return tasks
    .filter(({ toolUseId, taskId }) => calls.has(toolUseId) && !reported.has(taskId))
    .filter(({ taskId, description }) => typeof taskId === 'string' && typeof description === 'string')
    .map((task) => ({ kind: 'lost', task, taskId: task.taskId, text: lostTaskNote(task.taskId, task.description) }))
}

export function recordTaskReport(agent: Agent, report: TaskReport): void {
  const { taskId, text } = report
  if (report.kind === 'stopped') {
    // Whoever stopped it knows, so no message is yielded.
    const message = { role: 'user' as const, content: [{ type: 'text' as const, text: reminder(text) }] }
    agent.transcript.add({ type: 'user', message, isMeta: true, taskId })
    return
  }
  if (report.kind === 'lost') {
    const { toolUseId: tool_use_id, outputFile: output_file } = report.task
    const task = { task_id: taskId, tool_use_id, output_file }
    agent.emit({ type: 'system', subtype: 'task_notification', ...task, status: 'stopped', summary: text })
  }
  recordNote(agent, text, { taskId })
}
