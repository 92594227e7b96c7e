import type { ServerContext, StandardSchemaWithJSON } from '@modelcontextprotocol/server'
import { AgentKernelError } from '../api/errors.js'
import type { SdkMcpToolDefinition } from '../api/index.js'
import type { CallToolResult, McpServer } from '../api/peer-types.js'
import { type ShapeParser, selectCompiler, type ZodModules } from './shapes.js'

const LIBRARY = '@modelcontextprotocol/server'

export interface ServerDefinition {
  readonly info: { name: string; version: string }
  readonly instructions: string | undefined
  readonly tools: readonly SdkMcpToolDefinition[]
}

/** The official server for a set of tools. It is wanted in the middle of a property access, so `load` cannot wait. */
export function buildMcpServer({ info, instructions, tools }: ServerDefinition, load: NodeJS.Require): McpServer {
  const library = loadLibrary(load)
  const server = new library.McpServer(info, { instructions, capabilities: { tools: { listChanged: true } } })
  for (const { name, description, inputSchema, annotations, _meta, handler } of tools) {
    const { modules, compile } = selectCompiler(inputSchema)
    const parser = compile(Object.fromEntries(modules.map((module) => [module, load(module)])) as unknown as ZodModules)
    server.registerTool(
      name,
      { description, annotations, _meta, inputSchema: toStandardSchema(parser) },
      (input: unknown, context: ServerContext): Promise<CallToolResult> => {
        const { signal, _meta, id } = context.mcpReq
        return handler(input as never, { ...context, signal, _meta, requestId: id })
      },
    )
  }
  return server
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
