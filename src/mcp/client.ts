import type { ElicitationRequest, ElicitationResult } from '../api/index.js'

/** A client that is connected to one server. Its requests have no time limit other than their signal. */
export interface McpClient {
  readonly handshake: ServerHandshake
  /** Every page. The entries are as the server sent them, so that one bad entry does not cost the others. */
  list(kind: ListKind, signal: AbortSignal): Promise<readonly unknown[]>
  callTool(call: McpToolCall, signal: AbortSignal): Promise<unknown>
  readResource(uri: string, signal: AbortSignal): Promise<ResourceContent[]>
  /** The content of each of the prompt's messages. */
  getPrompt(name: string, args: Record<string, string>, signal: AbortSignal): Promise<unknown[]>
  /** Never rejects, and fires no event. */
  close(): Promise<void>
}

/** The notifications and requests that a server may send on its own. */
export interface McpClientEvents {
  listChanged(): void
  /** The connection has ended without `close` being called. */
  lost(reason: string): void
  /** The connection still works, but a new one would offer more. */
  outdated(): void
  elicit(request: Omit<ElicitationRequest, 'serverName'>, signal: AbortSignal): Promise<ElicitationResult>
  /** The user has completed an elicitation that sent them to a web page. */
  elicited(id: string): void
  /** The folders to work in. Absent where several queries share the connection, or the server has its own. */
  roots?(): readonly string[]
}

export type ListKind = 'tools' | 'prompts' | 'resources'

/** What a server says of itself in the handshake. */
export interface ServerHandshake {
  serverInfo?: { name: string; version: string }
  instructions?: string
  offers: Record<ListKind, boolean>
}

export interface ListedPrompt {
  name: string
  description?: unknown
  arguments?: unknown
}

export interface ListedTool {
  name: string
  description?: string
  inputSchema?: unknown
  annotations?: { readOnlyHint?: boolean; destructiveHint?: boolean; openWorldHint?: boolean }
  execution?: { taskSupport?: string }
  _meta?: Record<string, unknown>
  /** Why it cannot be used, where that is known before its schema is checked. */
  fault?: string
}

export interface McpToolCall {
  tool: ListedTool
  input: Record<string, unknown>
  meta: Record<string, unknown>
}

export interface ResourceContent {
  uri: string
  mimeType?: string
  text?: string
  blob?: string
}

/** The server has forgotten the session, and did nothing with the request, which is therefore safe to send again. */
export class SessionExpired extends Error {
  override name = 'SessionExpired'
}

/** The server did nothing with the request, and wants a sign-in first. */
export class AuthRequired extends Error {
  override name = 'AuthRequired'
  /** Present if the program can ask its user. */
  readonly signIn: ((signal: AbortSignal) => Promise<void>) | undefined

  constructor(message: string, signIn?: AuthRequired['signIn']) {
    super(message)
    this.signIn = signIn
  }
}

/** The error itself or the first of its causes that is of this class. */
export function findCause<Found>(error: unknown, type: new (...args: never[]) => Found, depth = 8): Found | undefined {
  if (error instanceof type) return error
  return error instanceof Error && depth > 0 ? findCause(error.cause, type, depth - 1) : undefined
}
