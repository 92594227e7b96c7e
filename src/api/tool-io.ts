// What the built-in tools take (`tool_input`) and give (`tool_use_result`, and `tool_response` in a hook).

import type { EffortLevel } from './models.js'
import type { PermissionMode } from './permissions.js'
import type {
  FileEditInput,
  FileEditOutput,
  FileReadInput,
  FileReadOutput,
  FileWriteInput,
  FileWriteOutput,
  GlobInput,
  GlobOutput,
  GrepInput,
  GrepOutput,
  NotebookEditInput,
  NotebookEditOutput,
} from './tool-io-files.js'
import type {
  TaskCreateInput,
  TaskCreateOutput,
  TaskGetInput,
  TaskGetOutput,
  TaskListInput,
  TaskListOutput,
  TaskUpdateInput,
  TaskUpdateOutput,
  TodoWriteInput,
  TodoWriteOutput,
} from './tool-io-tasks.js'

export type * from './tool-io-files.js'
export type * from './tool-io-tasks.js'

/**
 * The input of Bash. A command also gets `CLAUDECODE=1`, `CLAUDE_CODE_SESSION_ID` and `GIT_EDITOR=true`. Any exit code
 * but 0 is an error result, except that `grep` and `rg` may find nothing.
 */
export type BashInput = {
  command: string
  /** In milliseconds. */
  timeout?: number
  description?: string
  run_in_background?: boolean
  dangerouslyDisableSandbox?: boolean
  allowed_domains?: string[]
}

/** The output of Bash. */
export type BashOutput = {
  /** Both of the command's streams, interleaved. */
  stdout: string
  stderr: string
  interrupted: boolean
  isImage?: boolean
  backgroundTaskId?: string
  backgroundedByUser?: boolean
  timedOutAfterMs?: number
  /** The file that holds all of an output too long to show. */
  persistedOutputPath?: string
  persistedOutputSize?: number
  returnCodeInterpretation?: string
  noOutputExpected?: boolean
  dangerouslyDisableSandbox?: boolean
}

/** The input of TaskOutput. Unless `block` is false, it waits for the command's end, for up to `timeout` ms. */
export type TaskOutputInput = { task_id: string; block?: boolean; timeout?: number }

/** The output of TaskOutput. */
export type TaskOutputOutput = {
  task_id: string
  status: 'running' | 'completed' | 'failed' | 'stopped'
  summary: string
  /** What the command has printed since the last call. */
  output: string
}

/** The input of TaskStop. `shell_id` is the older name of `task_id`. */
export type TaskStopInput = { task_id?: string; shell_id?: string }

/** The output of TaskStop. */
export type TaskStopOutput = { message: string; task_id: string; task_type: string; command?: string }

/**
 * The input of WebFetch. `prompt` is the question to answer from the page. `http:` is fetched as `https:`, and a host
 * name needs a dot. HTML is read as Markdown, and a binary file is saved for Read. A long page gives the next `offset`.
 */
export type WebFetchInput = { url: string; prompt: string; offset?: number }

/** The output of WebFetch. */
export type WebFetchOutput = {
  url: string
  /** The HTTP status. */
  code: number
  codeText: string
  bytes: number
  result: string
  durationMs: number
}

/** The input of WebSearch. Only one of the two lists may be given. */
export type WebSearchInput = { query: string; allowed_domains?: string[]; blocked_domains?: string[] }

/** The output of WebSearch: lists of links, and the text between them. */
export type WebSearchOutput = {
  query: string
  results: (string | { tool_use_id: string; content: { title: string; url: string; snippet?: string }[] })[]
  durationSeconds: number
  searchCount?: number
}

/** The input of ToolSearch: keywords, or `select:a,b` for exact names. */
export type ToolSearchInput = { query: string; max_results?: number }

/** The output of ToolSearch. */
export type ToolSearchOutput = { query: string; matches: string[]; total_deferred_tools: number }

/** The input of Agent. */
export type AgentInput = {
  /** A few words to show while it runs. */
  description: string
  prompt: string
  subagent_type?: string
  model?: 'sonnet' | 'opus' | 'haiku' | 'fable'
  effort?: EffortLevel
  run_in_background?: boolean
  name?: string
  team_name?: string
  mode?: PermissionMode
  isolation?: 'worktree' | 'remote'
}

type AgentUsage = {
  input_tokens: number
  output_tokens: number
  cache_creation_input_tokens: number | null
  cache_read_input_tokens: number | null
  cache_creation: { ephemeral_1h_input_tokens: number; ephemeral_5m_input_tokens: number } | null
  server_tool_use: { web_search_requests: number; web_fetch_requests: number } | null
  service_tier: string | null
}

type AgentRun = { agentId: string; prompt: string; resolvedModel?: string }

type FinishedAgent = AgentRun & {
  status: 'completed'
  agentType?: string
  content: { type: 'text'; text: string; citations?: unknown[] | null }[]
  totalToolUseCount: number
  totalDurationMs: number
  totalTokens: number
  usage: AgentUsage
}

type BackgroundAgent = AgentRun & {
  status: 'async_launched'
  isAsync?: true
  description: string
  outputFile: string
  canReadOutputFile?: boolean
}

/** Never given. Declared so that a program which handles it still compiles. */
type RemoteAgent = {
  status: 'remote_launched'
  taskId: string
  sessionUrl: string
  description: string
  prompt: string
  outputFile: string
}

/** The output of Agent: the subagent's report, or word that it is running in the background. */
export type AgentOutput = FinishedAgent | BackgroundAgent | RemoteAgent

/** The input of Skill. */
export type SkillInput = { skill: string; args?: string }

/** The output of Skill. The skill's text follows as a message of its own. */
export type SkillOutput = { success: boolean; commandName: string }

type TwoToFour<Item> = [Item, Item] | [Item, Item, Item] | [Item, Item, Item, Item]

type Question = {
  question: string
  /** A short label for the question. */
  header: string
  options: TwoToFour<{ label: string; description: string; preview?: string }>
  multiSelect: boolean
}

type AnswerNotes = Record<string, { preview?: string; notes?: string }>

/** The input of AskUserQuestion. `canUseTool` answers by allowing the call with `answers` filled in. */
export type AskUserQuestionInput = {
  questions: [Question] | TwoToFour<Question>
  /** By the text of the question. */
  answers?: Record<string, string>
  annotations?: AnswerNotes
  metadata?: { source?: string }
}

/** The output of AskUserQuestion. */
export type AskUserQuestionOutput = {
  questions: Question[]
  answers: Record<string, string>
  annotations?: AnswerNotes
  response?: string
}

/** The input of EnterPlanMode. */
export type EnterPlanModeInput = Record<string, never>

/** The output of EnterPlanMode. */
export type EnterPlanModeOutput = { message: string }

/** The input of ExitPlanMode. */
export type ExitPlanModeInput = {
  allowedPrompts?: { tool: 'Bash'; prompt: string }[]
  [field: string]: unknown
}

/** The output of ExitPlanMode. */
export type ExitPlanModeOutput = {
  plan: string | null
  isAgent: boolean
  filePath?: string
  planWasEdited?: boolean
}

/** The input of an MCP server's tool. */
export type McpInput = Record<string, unknown>

/** The output of an MCP server's tool. */
export type McpOutput = string | { type: string; [field: string]: unknown }[] | Record<string, unknown>

/** The input of ListMcpResourcesTool. Without `server`, every server is asked. */
export type ListMcpResourcesInput = { server?: string }

/** The output of ListMcpResourcesTool. */
export type ListMcpResourcesOutput = {
  server: string
  uri: string
  name: string
  mimeType?: string
  description?: string
}[]

/** The input of ReadMcpResourceTool. */
export type ReadMcpResourceInput = { server: string; uri: string }

/** The output of ReadMcpResourceTool. Bytes that are not text go to the file `blobSavedTo`. */
export type ReadMcpResourceOutput = {
  contents: { uri: string; mimeType?: string; text?: string; blobSavedTo?: string }[]
  error?: string
}

/** The input of any tool. */
export type ToolInputSchemas =
  | FileReadInput
  | FileWriteInput
  | FileEditInput
  | NotebookEditInput
  | GlobInput
  | GrepInput
  | BashInput
  | TaskOutputInput
  | TaskStopInput
  | WebFetchInput
  | WebSearchInput
  | ToolSearchInput
  | AgentInput
  | SkillInput
  | AskUserQuestionInput
  | EnterPlanModeInput
  | ExitPlanModeInput
  | TaskCreateInput
  | TaskGetInput
  | TaskUpdateInput
  | TaskListInput
  | TodoWriteInput
  | McpInput
  | ListMcpResourcesInput
  | ReadMcpResourceInput

/** The output of any tool. */
export type ToolOutputSchemas =
  | FileReadOutput
  | FileWriteOutput
  | FileEditOutput
  | NotebookEditOutput
  | GlobOutput
  | GrepOutput
  | BashOutput
  | TaskOutputOutput
  | TaskStopOutput
  | WebFetchOutput
  | WebSearchOutput
  | ToolSearchOutput
  | AgentOutput
  | SkillOutput
  | AskUserQuestionOutput
  | EnterPlanModeOutput
  | ExitPlanModeOutput
  | TaskCreateOutput
  | TaskGetOutput
  | TaskUpdateOutput
  | TaskListOutput
  | TodoWriteOutput
  | McpOutput
  | ListMcpResourcesOutput
  | ReadMcpResourceOutput
