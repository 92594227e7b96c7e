import type { CallToolResult, ElicitResult, McpServer, ToolAnnotations } from './peer-types.js'

/** How calls to one of a server's tools are approved. */
export type McpServerToolPolicy = {
  /** `*` stands for every tool that has no policy of its own. */
  name: string
  /**
   * `always_deny` hides the tool, and `always_ask` asks in spite of rules and modes. `always_allow` approves it, unless
   * the config comes from a project or a plugin.
   */
  permission_policy?: 'always_allow' | 'always_ask' | 'always_deny'
  org_max_permission?: 'allow' | 'ask' | 'blocked'
}

type OutsideServerConfig = {
  /** The longest that a tool call may take, in milliseconds. */
  timeout?: number
  /** Keeps the server's tools in the context even when tool search is on. The first turn waits for such a server. */
  alwaysLoad?: boolean
}

type RemoteServerConfig = OutsideServerConfig & {
  url: string
  /** Sent with every request. An `Authorization` here turns OAuth off. */
  headers?: Record<string, string>
  tools?: McpServerToolPolicy[]
  oauth?: McpOAuthConfig
}

/**
 * How to sign in to a remote server. Without `authorize`, `store` or `provider`, `agent-kernel mcp login` does it.
 * Queries in one process refresh a shared token once. Two processes may both try, which some servers answer by ending
 * the sign-in.
 */
export type McpOAuthConfig = {
  /** A client that is registered already. By default one is registered at the sign-in. */
  clientId?: string
  clientSecret?: string
  /** The address of the client's metadata document, which is its id where the server takes one. */
  clientMetadataUrl?: string
  /**
   * The only authorization server to sign in at. Give it with a `clientSecret`, or the MCP server decides who gets
   * that.
   */
  issuer?: string
  /** With spaces between. By default those that the server asks for. */
  scopes?: string
  /** The port on which `agent-kernel mcp login` waits for the browser. By default any. */
  callbackPort?: number
  /** Where the browser returns to after `authorize`. */
  redirectUrl?: string
  /**
   * Sends the user to `url`, and resolves with the address to which the browser returned. It is called again if a tool
   * needs more scopes.
   */
  authorize?: (url: string, options: { signal: AbortSignal }) => Promise<string>
  /** Keeps one user's tokens. By default those from `authorize` last as long as the query. */
  store?: McpTokenStore
  /** An `OAuthClientProvider` of the MCP client library, such as `ClientCredentialsProvider`, in place of all the above but `scopes`. */
  provider?: { tokens(): unknown; clientInformation(): unknown }
}

/** Secret text by key. A key stands for a server's name and address. */
export type McpTokenStore = {
  load(key: string): Promise<string | null | undefined>
  /** `undefined` deletes it. */
  save(key: string, value: string | undefined): Promise<void>
}

/**
 * A server that runs as a child process, with no shell. It gets the working directories as its roots, unless `args`
 * ends with a folder, which the roots could replace.
 */
export type McpStdioServerConfig = OutsideServerConfig & {
  type?: 'stdio'
  command: string
  args?: string[]
  /** Added to the query's environment. */
  env?: Record<string, string>
}

/** A server reached over streamable HTTP. One that answers 404 or 405 is tried as `sse`. */
export type McpHttpServerConfig = RemoteServerConfig & { type: 'http' }

/** A server reached over the older transport of server-sent events. */
export type McpSSEServerConfig = RemoteServerConfig & { type: 'sse' }

/** The part of an in-process server's configuration that can be written as JSON. */
export type McpSdkServerConfig = {
  type: 'sdk'
  name: string
  /** The longest that a tool call may take, in milliseconds. */
  timeout?: number
  tools?: McpServerToolPolicy[]
}

/**
 * An in-process server, as `createSdkMcpServer` returns it.
 *
 * `instance` stands for an `McpServer` of `@modelcontextprotocol/server` 2, but is not an `instanceof` that class. It
 * is built on first use, from your copy of that package if you have one; a bundled program must ship it. Tools that you
 * add to it reach running queries too.
 */
export type McpSdkServerConfigWithInstance = McpSdkServerConfig & { instance: McpServer }

/** What is needed of an in-process server. The `McpServer` of either major version of the MCP SDK fits. */
export type McpServerInstance = {
  connect(transport: object): Promise<void>
}

/** Any server that a query can be given. */
export type McpServerConfig =
  | McpStdioServerConfig
  | McpSSEServerConfig
  | McpHttpServerConfig
  | (McpSdkServerConfig & { instance: McpServerInstance })

/** A server's configuration in a form that can be written as JSON. */
export type McpServerConfigForProcessTransport =
  McpStdioServerConfig | McpSSEServerConfig | McpHttpServerConfig | McpSdkServerConfig

/** A claude.ai connector. Never reported. */
export type McpClaudeAIProxyServerConfig = { type: 'claudeai-proxy'; url: string; id: string; timeout?: number }

/** The configuration that a status reports. */
export type McpServerStatusConfig = McpServerConfigForProcessTransport | McpClaudeAIProxyServerConfig

/** The state of one server. */
export type McpServerStatus = {
  name: string
  status: 'connected' | 'failed' | 'needs-auth' | 'pending' | 'disabled'
  serverInfo?: { name: string; version: string }
  /** Why it failed. */
  error?: string
  config?: McpServerStatusConfig
  scope?: string
  /** Where it was configured: `sdk`, `dynamic`, `project` or `plugin`, for example. */
  source?: string
  tools?: {
    /** The server's own name for the tool, without the `mcp__` prefix. */
    name: string
    description?: string
    annotations?: { readOnly?: boolean; destructive?: boolean; openWorld?: boolean }
    _meta?: Record<string, unknown>
  }[]
}

/** The server that a tool belongs to, and where that server was configured. */
export type McpServerProvenance = { name: string; source: string; built_in?: true }

/** What `setMcpServers` changed, by server name. */
export type McpSetServersResult = {
  added: string[]
  removed: string[]
  errors: Record<string, string>
}

/** A pointer to a resource on a server. */
export type SDKMcpResourceLink = {
  uri: string
  name: string
  title?: string
  description?: string
  mimeType?: string
  size?: number
  annotations?: Record<string, unknown>
}

/** Told by its form, since zod's own types refuse the schemas of any other version of zod. */
type ZodSchema<Output = unknown> = { _output: Output } | { _zod: { output: Output } }

/** A tool's arguments as an object of schemas, from zod 3 or zod 4. */
export type AnyZodRawShape = Readonly<Record<string, ZodSchema>>

/** The arguments that parsing with a shape gives. */
export type InferShape<Shape extends AnyZodRawShape> = {
  [Field in keyof Shape]: Shape[Field] extends ZodSchema<infer Output> ? Output : never
} & {}

/** An in-process tool, as `tool` returns it. */
export type SdkMcpToolDefinition<Schema extends AnyZodRawShape = AnyZodRawShape> = {
  name: string
  description: string
  /** Types that JSON cannot carry leave the tool out: for `z.date()`, use `z.iso.datetime()` or `z.coerce.date()`. */
  inputSchema: Schema
  /** With `readOnlyHint`, calls may run side by side and in `plan` mode. They still need approval. */
  annotations?: ToolAnnotations
  _meta?: Record<string, unknown>
  /**
   * `extra` has `signal` and `_meta['claudecode/toolUseId']`. Audio and other binary results reach the model as the
   * path of a file.
   */
  handler: (args: InferShape<Schema>, extra: unknown) => Promise<CallToolResult>
}

/** Options of `createSdkMcpServer`. */
export type CreateSdkMcpServerOptions = {
  name: string
  /** Default: `1.0.0`. */
  version?: string
  /** Tells the model how to use the server. */
  instructions?: string
  // biome-ignore lint/suspicious/noExplicitAny: each tool has its own shape, and a handler written inline needs usable arguments
  tools?: SdkMcpToolDefinition<any>[]
  /** Keeps the tools in the context even when tool search is on. */
  alwaysLoad?: boolean
  /** The longest that a tool call may take, in milliseconds. */
  timeout?: number
}

/** A server's request for input from the user: a form to fill in, or a page to visit. */
export type ElicitationRequest = {
  serverName: string
  message: string
  mode?: 'form' | 'url'
  url?: string
  elicitationId?: string
  /** The form's JSON Schema. */
  requestedSchema?: Record<string, unknown>
  title?: string
  displayName?: string
  description?: string
}

/** The user's answer to an `ElicitationRequest`. */
export type ElicitationResult = ElicitResult

/** Answers a server's request for input from the user. */
export type OnElicitation = (
  request: ElicitationRequest,
  options: { signal: AbortSignal; requestId: string },
) => Promise<ElicitationResult | null>
