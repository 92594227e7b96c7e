import type { Host, HostCommand, HostProcess } from '../api/host.js'
import type { ModelRequest } from '../api/provider.js'
import type { StructuredPatch } from '../api/tool-io.js'
import type { Reply, ToolContent, ToolSpec } from '../api/wire.js'
import type { Fact } from './facts.js'
import type { Hooks } from './hooks.js'
import type { Sandbox } from './sandbox.js'
import type { SubagentJob, SubagentOutput, Tasks } from './tasks.js'

export type ToolInput = Record<string, unknown>

/**
 * A call passes through: the schema check, `prepare`, PreToolUse hooks, `facts`, the permission decision, `run`,
 * PostToolUse hooks and `present`. Whatever a stage throws becomes an error result for the model.
 */
export interface Tool<Input = ToolInput, Output = unknown> {
  readonly spec: ToolSpec
  /** Whether calls may overlap with others of this kind. */
  readonly concurrent: boolean
  /** Its input is checked elsewhere, so the loop does not check it against `spec.input_schema`. */
  readonly checksOwnInput?: boolean
  /** It is never run here: a call waits until a worker's client supplies the result. */
  readonly isExternal?: boolean
  /** Tool search may keep its schema out of the context. */
  readonly deferrable?: boolean
  /** More words for tool search to find it by. */
  readonly searchHint?: string
  /** The MCP server that it comes from. */
  readonly server?: { name: string; source: string }
  /** Makes paths absolute, and refuses a call that cannot succeed before anyone is asked. It changes nothing. */
  prepare?(input: Input, context: ToolContext): Input | Promise<Input>
  facts(input: Input, context: ToolContext): Fact[] | Promise<Fact[]>
  /** The change that `run` would make to a file, for whoever is asked to approve it. It changes nothing. */
  preview?(input: Input, context: ToolContext): Promise<StructuredPatch>
  /** Its value is what programs see as `tool_use_result` and `tool_response`. */
  run(input: Input, context: ToolContext): Promise<Output>
  /** What the model sees. A hook may have replaced `output` with another of the same shape. */
  present(output: Output, input: Input): ToolContent
}

/** A failure that the model can correct. The message says what to do next. */
export class ToolError extends Error {
  override name = 'ToolError'
}

/** Checks a tool against its own input and output types, and gives it the type that lists of tools have. */
export function defineTool<Input, Output>(tool: Tool<Input, Output>): Tool {
  return tool as Tool
}

export interface ToolContext {
  readonly toolUseId: string
  readonly sessionId: string
  readonly effort: string | undefined
  readonly signal: AbortSignal
  readonly workspace: Workspace
  readonly agent: AgentFileState
  readonly hooks: Hooks
  readonly tasks: Tasks
  readonly state: SessionValues
  /** The most text that a result should hold, which is less for a small model. The loop spills what is over it. */
  readonly maxResultChars: number
  /** As the host's, but with one answer for the whole call, so that the file which is used is the one that was judged. */
  realPath(path: string): Promise<string>
  /** Whether a deny rule covers reading this path, so that a search must leave it out. */
  isHidden(path: string): boolean
  /** To be called before an image or a document is loaded. Throws if the reply's results have no room for it. */
  reserveMedia(bytes: number): void
  /** Gives the model a text after the results of this reply's calls. */
  note(text: string): void
  /** Takes the end of what a running command has printed. Absent unless the program wants it. */
  readonly reportOutput?: (end: string) => void
  /** A request of its own to the agent's model, retried and charged like any other. */
  ask(request: SideRequest): Promise<Reply>
  /** Calls another tool under the same rules and hooks as the model would, and returns the text of its result. */
  call(name: string, input: ToolInput): Promise<string>
  /** Has another model answer for the rest of the turn. */
  useModel(name: string): void
  /** Starts a subagent. Resolves when it has ended, or has gone to the background. */
  spawn(job: SubagentJob): Promise<SubagentOutput>
}

export interface SideRequest extends Pick<ModelRequest, 'webSearch'> {
  system: string
  text: string
  maxTokens?: number
}

/** The part of a machine that one query works on. */
export interface Workspace {
  readonly host: Host
  /** The real path of the `cwd` option. */
  readonly root: string
  /** On the host: what `~` stands for. */
  readonly home: string
  /** For children: the query's variables less the provider's secrets, those of `settings.env`, and its id. */
  readonly environment: Required<Pick<HostCommand, 'env' | 'inherited'>> & Pick<HostCommand, 'owner'>
  readonly sandbox?: Sandbox
  readonly blockPrivateNetwork: boolean
  /** Only on the local host. Reading it loads their code. */
  readonly keptShells: Promise<KeptShells> | undefined
  readonly shellStartup: ShellStartup
  /** Gives a SessionStart hook a file on the host to write shell code to. That replaces what the same hook wrote before. */
  withEnvFile<Value>(hookId: string, runHook: (path: string) => Promise<Value>): Promise<Value>
  /** Tells the program of a fault that does not stop the query. */
  warn(text: string): void
  /** `root` and the additional directories, as they are now. */
  directories(): readonly string[]
  /** A path on the host, in a folder that exists and that Read may open unasked, for output too big for the model. */
  spillPath(name: string): Promise<string>
  /** To be awaited before a tool changes a file, so that the change can be rewound. */
  checkpoint(realPath: string): Promise<void>
  /** Has `cleanUp` run when the query ends. The function returned cancels that. */
  atEnd(cleanUp: () => void | Promise<void>): () => void
}

/** Where commands get variables, functions and aliases from, in this order. */
export interface ShellStartup {
  readsBashrc: boolean
  envFile: string | undefined
  hookScripts: readonly string[]
}

/** Forking a shell that is running already costs far less than starting one from Node. */
export interface KeptShells {
  /**
   * Runs a script in a subshell. Both its streams come on `stdout`, and its descriptor 117 on `stderr`.
   * Resolves to `undefined` if nothing was run.
   */
  run(job: ShellJob, signal: AbortSignal): Promise<HostProcess | undefined>
}

export interface ShellJob extends Omit<HostCommand, 'argv'> {
  /** Run once in each kept shell. */
  setup: string
  script: string
}

/** What one agent, the main one or a subagent, has of its own. */
export interface AgentFileState {
  /** Where its next command starts, and what its relative paths are resolved against. */
  cwd: string
  /** The files that it has read or written, by absolute path. */
  readonly seen: Map<string, FileReadState>
}

export interface FileReadState {
  /** The file has changed if its modification time is later than this, unless its digest is still the same. */
  modifiedMs: number
  size?: number
  digest?: string
  /** The lines, or a notebook's cells, that the agent has not been shown. Absent if there are none. */
  unread?: LineRange[]
}

/** Counted from 1, with both ends included. */
export interface LineRange {
  first: number
  last: number
}

/** Small JSON values that are saved with the session, and so outlive compaction and resume. */
export interface SessionValues {
  get<Value>(key: string): Value | undefined
  set(key: string, value: unknown): void
}
