// Loaded with the package, so zod and the MCP libraries are only types here.
import { createRequire } from 'node:module'
import type {
  AnyZodRawShape,
  CreateSdkMcpServerOptions,
  McpSdkServerConfigWithInstance,
  SdkMcpToolDefinition,
} from '../api/index.js'
import type { CallToolResult, McpServer, ToolAnnotations } from '../api/peer-types.js'
import { buildMcpServer, type ServerDefinition } from './real-server.js'

export const ALWAYS_LOAD = 'anthropic/alwaysLoad'
export const SEARCH_HINT = 'anthropic/searchHint'

/** Registered, so that a server made by one copy of this package is known to another. */
const DEFINITION = Symbol.for('agent-kernel.sdkMcpServer.v1')

/** What stands behind the `instance` of `createSdkMcpServer`. */
export interface SdkServer extends ServerDefinition {
  /** There once the program has touched `instance`, after which it may hold more than `tools`. */
  real?: McpServer
  /** Called when `real` comes to be. */
  readonly watchers: Set<() => void>
}

/**
 * Defines a tool that runs in this process. The handler gets the input as the shape parses it, and an `extra` with
 * the call's `signal`. Hand the tool to `createSdkMcpServer`.
 */
export function tool<Schema extends AnyZodRawShape>(
  name: string,
  description: string,
  inputSchema: Schema,
  handler: SdkMcpToolDefinition<Schema>['handler'],
  extras: {
    annotations?: ToolAnnotations
    /** More words for ToolSearch to find the tool by. */
    searchHint?: string
    /** Keeps the tool in the context even when tool search is on. */
    alwaysLoad?: boolean
  } = {},
): SdkMcpToolDefinition<Schema> {
  const { annotations, searchHint, alwaysLoad } = extras
  const meta = { ...(searchHint && { [SEARCH_HINT]: searchHint }), ...(alwaysLoad && { [ALWAYS_LOAD]: true }) }
  return { name, description, inputSchema, handler, annotations, _meta: searchHint || alwaysLoad ? meta : undefined }
}

type ToolResult = CallToolResult | Promise<CallToolResult>
type ToolHandler<Schema extends AnyZodRawShape> = (
  ...call: Parameters<SdkMcpToolDefinition<Schema>['handler']>
) => ToolResult
type RegisteredTool = ReturnType<McpServer['registerTool']>

/** Has the `tool` method of version 1 too, which programs written for the reference call. */
type SdkServerInstance = McpServer & {
  tool(name: string, ...rest: [...description: [string] | [], handler: (extra: unknown) => ToolResult]): RegisteredTool
  tool<Schema extends AnyZodRawShape>(
    name: string,
    description: string,
    shape: Schema,
    handler: ToolHandler<Schema>,
  ): RegisteredTool
  tool<Schema extends AnyZodRawShape>(name: string, shape: Schema, handler: ToolHandler<Schema>): RegisteredTool
  tool<Schema extends AnyZodRawShape>(
    name: string,
    description: string,
    shape: Schema,
    annotations: ToolAnnotations,
    handler: ToolHandler<Schema>,
  ): RegisteredTool
}

/** Bundles tools as an entry of `mcpServers`. Any number of queries may share it, at the same time too. */
export function createSdkMcpServer(
  options: CreateSdkMcpServerOptions,
): McpSdkServerConfigWithInstance & { instance: SdkServerInstance } {
  const { name, version = '1.0.0', instructions, tools = [], alwaysLoad, timeout } = options
  const server: SdkServer = {
    info: { name, version },
    instructions,
    tools: tools.map((each) => (alwaysLoad ? { ...each, _meta: { ...each._meta, [ALWAYS_LOAD]: true } } : each)),
    watchers: new Set(),
  }
  return { type: 'sdk', name, instance: createLazyServer(server), ...(timeout !== undefined && { timeout }) }
}

export function sdkServerBehind(instance: object): SdkServer | undefined {
  return (instance as { [DEFINITION]?: () => SdkServer })[DEFINITION]?.()
}

/** What promises, serialisers and deep copies ask of any object. */
const PROBES = new Set(['then', 'toJSON', 'constructor', 'length', 'hasOwnProperty', 'toString', 'valueOf'])

/**
 * An `McpServer` that is built when it is first used, which most programs never do: the library takes longer to load
 * than a whole query to start. A getter would not do, since spreading the config would call it.
 */
function createLazyServer(server: SdkServer): SdkServerInstance {
  const real = (): McpServer => {
    if (!server.real) {
      server.real = buildMcpServer(server, createRequire(import.meta.url))
      for (const watcher of server.watchers) queueMicrotask(watcher)
    }
    return server.real
  }
  const pickTarget = (key: string | symbol, face: object): object =>
    typeof key === 'symbol' || PROBES.has(key) ? face : real()
  return new Proxy({ [DEFINITION]: () => server } as object, {
    get: (face, key) => Reflect.get(pickTarget(key, face), key),
    set: (face, key, value) => Reflect.set(pickTarget(key, face), key, value),
    has: (face, key) => Reflect.has(pickTarget(key, face), key),
  }) as SdkServerInstance
}
