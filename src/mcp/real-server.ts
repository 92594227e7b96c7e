import type { RegisteredTool, ServerContext, StandardSchemaWithJSON } from '@modelcontextprotocol/server'
import { AgentKernelError } from '../api/errors.js'
import type { AnyZodRawShape, SdkMcpToolDefinition } from '../api/index.js'
import type { CallToolResult, McpServer, ToolAnnotations } from '../api/peer-types.js'
import { isRecord } from '../util/objects.js'
import { type ShapeParser, selectCompiler, type ZodModules } from './shapes.js'

const LIBRARY = '@modelcontextprotocol/server'

type ToolDefinition = Omit<SdkMcpToolDefinition, 'description'> & { description?: string }

export interface ServerDefinition {
  readonly info: { name: string; version: string }
  readonly instructions: string | undefined
  readonly tools: readonly SdkMcpToolDefinition[]
}

/** The official server for a set of tools. It is wanted in the middle of a property access, so `load` cannot wait. */
export function buildMcpServer({ info, instructions, tools }: ServerDefinition, load: NodeJS.Require): McpServer {
  const library = loadLibrary(load)
  const server = new library.McpServer(info, { instructions, capabilities: { tools: { listChanged: true } } })
  function register({ name, description, inputSchema, annotations, _meta, handler }: ToolDefinition): RegisteredTool {
    const { modules, compile } = selectCompiler(inputSchema)
    const parser = compile(Object.fromEntries(modules.map((module) => [module, load(module)])) as unknown as ZodModules)
    return server.registerTool(
      name,
      { description, annotations, _meta, inputSchema: toStandardSchema(parser) },
      (input: unknown, context: ServerContext): Promise<CallToolResult> => {
        const { signal, _meta, id } = context.mcpReq
        return handler(input as never, { ...context, signal, _meta, requestId: id })
      },
    )
  }
  for (const each of tools) register(each)
  return Object.assign(server, { tool: (name: string, ...rest: unknown[]) => register(parseToolArguments(name, rest)) })
}

/** Version 1's `tool(name, description?, shape?, annotations?, handler)`. With no shape, a handler gets only `extra`. */
function parseToolArguments(name: string, rest: unknown[]): ToolDefinition {
  const callback = rest.pop()
  if (typeof callback !== 'function') {
    throw new AgentKernelError('invalid_argument', `The last argument of tool("${name}") must be its handler.`)
  }
  const description = typeof rest[0] === 'string' ? (rest.shift() as string) : undefined
  // Annotations hold only plain values, and a shape only schemas.
  const hasShape = isRecord(rest[0]) && (Object.keys(rest[0]).length === 0 || Object.values(rest[0]).some(isRecord))
  const [inputSchema, annotations] = (hasShape ? rest : [{}, ...rest]) as [AnyZodRawShape, ToolAnnotations?]
  const handler: ToolDefinition['handler'] = (input, extra) => (hasShape ? callback(input, extra) : callback(extra))
  return { name, description, inputSchema, annotations, handler }
}

/** The program's own copy comes first, as it does for the types. Ours is missing only from a bundled program. */
function loadLibrary(load: NodeJS.Require): typeof import('@modelcontextprotocol/server') {
  const found = [LIBRARY, '#mcp-server'].find((specifier) => {
    try {
      return load.resolve(specifier)
    } catch {
      return false
    }
  })
  if (found) return load(found)
  const message = `In a bundled program, a server's "instance" needs a package that is missing: npm install ${LIBRARY}`
  throw new AgentKernelError('missing_peer', message)
}

function toStandardSchema({ jsonSchema, schema }: ShapeParser): StandardSchemaWithJSON {
  const write = (): Record<string, unknown> => jsonSchema
  return { '~standard': { ...schema['~standard'], jsonSchema: { input: write, output: write } } }
}
