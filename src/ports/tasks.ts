import type { AgentInput, AgentOutput } from '../api/tool-io.js'
import type { Skill } from './project.js'

/** The input of the Agent tool, with the type of subagent settled. */
export type SubagentJob = AgentInput & {
  subagent_type: string
  /** The skill whose text is the prompt. Its rules and hooks apply to the subagent. */
  skill?: Skill
}
export type SubagentOutput = Exclude<AgentOutput, { status: 'remote_launched' }>

/** Work that can be stopped by id: background commands and subagents. */
export interface Tasks {
  /** Announces the task, runs `work`, and announces its end. Returns at once. `work` ends soon after its signal aborts. */
  start(task: Task, work: (signal: AbortSignal) => Promise<TaskEnd>): void
  /** Stops a running task and waits for its end. `undefined` if none has this id. */
  stop(id: string): Promise<Task | undefined>
  /** Waits up to `ms` for one of this agent's commands. `end` is absent if it still runs. */
  wait(id: string, ms: number, signal: AbortSignal): Promise<{ task: Task; end?: TaskEnd } | undefined>
  /** What to tell an agent that is about to end, and so to kill commands of its own. Each is named only once. */
  takeEndWarning(): string | undefined
}

export interface Task {
  id: string
  type: 'local_bash' | 'local_agent'
  toolUseId: string
  description: string
  outputFile: string
  command?: string
}

export interface TaskEnd {
  status: 'completed' | 'failed' | 'stopped'
  /** For the model and the program: an exit code, or a subagent's report. */
  summary: string
  usage?: { total_tokens: number; tool_uses: number; duration_ms: number }
}
