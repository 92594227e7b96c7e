import type { ListMcpResourcesOutput, ReadMcpResourceOutput } from '../api/tool-io.js'
import type { Fact } from '../ports/facts.js'
import { saveBytes } from '../ports/save-bytes.js'
import { defineTool, type Tool, type ToolContext, ToolError } from '../ports/tool.js'
import { isRecord } from '../util/objects.js'
import { errorMessage } from '../util/text.js'
import type { McpConnection } from './connection.js'
import { checkBinaryParts } from './results.js'
import { qualifiedName } from './tools.js'

const facts = (): Fact[] => [{ kind: 'action', needs: 'nothing', readOnly: true }]

/** The two tools that reach the resources of `servers`, which are those that have any. */
export function resourceTools(servers: () => McpConnection[]): Tool[] {
  const list = defineTool<{ server?: string }, ListMcpResourcesOutput>({
    spec: {
      name: 'ListMcpResourcesTool',
      description: 'Lists the resources of one MCP server, or of all.',
      input_schema: { type: 'object', properties: { server: { type: 'string' } }, additionalProperties: false },
    },
    concurrent: true,
    facts,
    async run({ server }, context) {
      if (server) return listResources(named(server, servers()), context)
      const orNote = (connection: McpConnection): Promise<ListMcpResourcesOutput> =>
        listResources(connection, context).catch((error) => {
          context.signal.throwIfAborted()
          context.note(`The resources of ${connection.name} could not be listed: ${errorMessage(error)}`)
          return []
        })
      return (await Promise.all(servers().map(orNote))).flat()
    },
    present: (resources) => resources.map((each) => JSON.stringify(each)).join('\n') || 'There are no resources.',
  })

  const read = defineTool<{ server: string; uri: string }, ReadMcpResourceOutput>({
    spec: {
      name: 'ReadMcpResourceTool',
      description: 'Reads a resource of an MCP server.',
      input_schema: {
        type: 'object',
        properties: { server: { type: 'string' }, uri: { type: 'string' } },
        required: ['server', 'uri'],
        additionalProperties: false,
      },
    },
    concurrent: true,
    facts,
    async run({ server, uri }, { signal, workspace }) {
      const parts = await named(server, servers()).use((client, limit) => client.readResource(uri, limit), signal)
      checkBinaryParts(parts.filter(({ blob }) => blob !== undefined).length)
      const contents = parts.map(async ({ uri, mimeType, text, blob }) => {
        if (blob === undefined) return { uri, mimeType, text }
        return { uri, mimeType, blobSavedTo: await saveBytes(Buffer.from(blob, 'base64'), mimeType, workspace) }
      })
      return { contents: await Promise.all(contents) }
    },
    present({ contents }) {
      const parts = contents.map(({ uri, text, blobSavedTo }) =>
        blobSavedTo ? `Resource ${uri} is in the file ${blobSavedTo}` : `Resource ${uri}:\n${text}`,
      )
      return parts.join('\n\n').toWellFormed() || 'The resource is empty.'
    },
  })

  return [list, read]
}

/** The model may know a server only by the form that its name has in the names of its tools. */
function named(name: string, servers: McpConnection[]): McpConnection {
  const server =
    servers.find((each) => each.name === name) ??
    servers.find((each) => qualifiedName(each.name, '') === qualifiedName(name, ''))
  if (server) return server
  throw new ToolError(`No server named ${name} has resources. These do: ${servers.map((each) => each.name).join(', ')}`)
}

async function listResources(connection: McpConnection, { signal }: ToolContext): Promise<ListMcpResourcesOutput> {
  const listed = await connection.use((client, limit) => client.list('resources', limit), signal)
  return listed.filter(isRecord).map(({ uri, name, mimeType, description }) => ({
    uri,
    name,
    mimeType,
    description,
    server: connection.name,
  })) as ListMcpResourcesOutput
}
