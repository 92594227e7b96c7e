import type { CallToolResult, ElicitResult, McpServer, ToolAnnotations } from './peer-types.js'

/** How calls to one of a server's tools are approved. */
export type McpServerToolPolicy = {
  /** `*` stands for every tool that has no policy of its own. */
  name: string
  permission_policy?: 'always_allow' | 'always_ask' | 'always_deny'
  org_max_permission?: 'allow' | 'ask' | 'blocked'
}

type OutsideServerConfig = {
  /** The longest that a tool call may take, in milliseconds. */
  timeout?: number
  /** Keeps the server's tools in the context even when tool search is on. */
  alwaysLoad?: boolean
}

type RemoteServerConfig = OutsideServerConfig & {
  url: string
  /** Sent with every request. */
  headers?: Record<string, string>
  tools?: McpServerToolPolicy[]
  oauth?: McpOAuthConfig
}

/** How to sign in to a remote server. Without `authorize`, `store` or `provider`, `agent-kernel mcp login` does it. */
export type McpOAuthConfig = {
  /** A client that is registered already. By default one is registered at the sign-in. */
  clientId?: string
  clientSecret?: string
  /** The address of the client's metadata document, which is its id where the server takes one. */
  clientMetadataUrl?: string
  /** The only authorization server to sign in at. By default the MCP server names it. */
  issuer?: string
  /** With spaces between. By default those that the server asks for. */
  scopes?: string
  /** The port on which `agent-kernel mcp login` waits for the browser. By default any. */
  callbackPort?: number
  /** Where the browser returns to after `authorize`. */
  redirectUrl?: string
  /** Sends the user to `url`, and resolves with the address to which the browser returned. */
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

/** A server that runs as a child process. */
export type McpStdioServerConfig = OutsideServerConfig & {
  type?: 'stdio'
  command: string
  args?: string[]
  /** Added to the query's environment. */
  env?: Record<string, string>
}

/** A server reached over streamable HTTP. */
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

/** An in-process server, as `createSdkMcpServer` returns it. */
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
  inputSchema: Schema
  /** With `readOnlyHint`, calls to the tool may run side by side. */
  annotations?: ToolAnnotations
  _meta?: Record<string, unknown>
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
