import type { StandardSchemaV1 } from '@modelcontextprotocol/server'
import type { SdkMcpToolDefinition } from '../api/index.js'
import { unlessAborted } from '../util/abort.js'
import { errorMessage } from '../util/text.js'
import type { ListedTool, McpClient, McpClientEvents, McpToolCall } from './client.js'
import type { SdkServer } from './sdk-server.js'
import { selectCompiler, type ZodModules } from './shapes.js'

interface CompiledTool extends ListedTool {
  handler: SdkMcpToolDefinition['handler']
  schema?: StandardSchemaV1
}

const IMPORTS = {
  'zod/v4': () => import('zod/v4'),
  'zod/v3': () => import('zod/v3'),
  'zod-to-json-schema': () => import('zod-to-json-schema'),
}

/** Compiled once, however many queries share the server. */
const compiledTools = new WeakMap<SdkServer, Promise<CompiledTool[]>>()

/** Calls the handlers of `createSdkMcpServer` with no protocol in between, and so in the caller's async context. */
export function createDirectClient(server: SdkServer, events: McpClientEvents): McpClient {
  const refuse = (): Promise<never> => Promise.reject(new Error('This server has only tools.'))
  server.watchers.add(events.outdated)
  return {
    handshake: {
      serverInfo: server.info,
      instructions: server.instructions,
      offers: { tools: true, prompts: false, resources: false },
    },
    list: () => compileTools(server),
    callTool: (call, signal) => unlessAborted(runHandler(call, signal), signal),
    readResource: refuse,
    getPrompt: refuse,
    async close() {
      server.watchers.delete(events.outdated)
    },
  }

  async function runHandler({ tool: { name }, input, meta }: McpToolCall, signal: AbortSignal): Promise<unknown> {
    const tool = (await compileTools(server)).find((each) => each.name === name && each.schema)
    if (!tool?.schema) throw new Error(`The server has no tool named ${name}.`)
    // The input is part of the history, which a handler must not be able to change.
    const parsed = await tool.schema['~standard'].validate(structuredClone(input))
    if (parsed.issues) throw new Error(`Invalid input. ${parsed.issues.map(describeIssue).join('; ')}`)
    const result = await tool.handler(parsed.value as never, { signal, _meta: meta })
    // A JSON round trip, as with a real transport: the handler cannot change the saved result later, and a value that
    // JSON cannot carry fails here.
    return JSON.parse(JSON.stringify(result) ?? 'null')
  }
}

function compileTools(server: SdkServer): Promise<CompiledTool[]> {
  const tools = compiledTools.get(server) ?? Promise.all(server.tools.map(compileTool))
  compiledTools.set(server, tools)
  return tools
}

async function compileTool({ inputSchema, ...tool }: SdkMcpToolDefinition): Promise<CompiledTool> {
  try {
    if (typeof tool.handler !== 'function') throw new Error('its handler is not a function')
    const { modules, compile } = selectCompiler(inputSchema)
    const loaded = await Promise.all(modules.map(async (module) => [module, await IMPORTS[module]()]))
    const { schema, jsonSchema } = compile(Object.fromEntries(loaded) as ZodModules)
    return { ...tool, schema, inputSchema: jsonSchema }
  } catch (error) {
    return { ...tool, fault: errorMessage(error) }
  }
}

function describeIssue({ path = [], message }: StandardSchemaV1.Issue): string {
  const field = path.map((step) => String(typeof step === 'object' ? step.key : step)).join('.')
  return field ? `${field}: ${message}` : message
}
