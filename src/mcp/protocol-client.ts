import { basename } from 'node:path'
import { setImmediate as nextLoopTurn } from 'node:timers/promises'
import { pathToFileURL } from 'node:url'
import { Client, SdkHttpError, type StandardSchemaV1, type Tool, type Transport } from '@modelcontextprotocol/client'
import { abortScope, onAbort, unlessAborted } from '../util/abort.js'
import { LONGEST_TIMER_MS } from '../util/deadline.js'
import { JsonScanner } from '../util/json-scanner.js'
import { isRecord } from '../util/objects.js'
import { errorCode, errorMessage, head } from '../util/text.js'
import { forEachInSlices } from '../util/time-slice.js'
import { VERSION } from '../util/version.js'
import type { ListKind, McpClient, McpClientEvents } from './client.js'
import { findHeaderFault } from './header-annotations.js'
import {
  LimitExceeded,
  limitOpenRequests,
  MAX_MESSAGE_BYTES,
  MAX_MESSAGE_MIB,
  MAX_MESSAGE_VALUES,
} from './message-limits.js'
import { type Negotiation, negotiate } from './negotiation.js'

const MAX_PAGES = 1000
const MAX_ENTRIES: Record<ListKind, number> = { tools: 5000, prompts: 5000, resources: 50_000 }
const MAX_ERROR_CHARS = 1000

/** A transport that can explain why it closed. */
export interface ServerTransport extends Transport {
  explain?(): string | undefined
}

const ANYTHING: StandardSchemaV1 = {
  '~standard': { version: 1, vendor: 'agent-kernel', validate: (value) => ({ value }) },
}

/** Connects the official client. `dial` is called again for a server that fails on the first protocol offered. */
export function connectProtocolClient(
  kind: Parameters<typeof negotiate>[0],
  dial: () => ServerTransport,
  events: McpClientEvents,
  signal: AbortSignal,
): Promise<McpClient> {
  return negotiate(kind, (negotiation) => connect(dial(), negotiation, events, signal), signal)
}

async function connect(
  transport: ServerTransport,
  negotiation: Negotiation,
  events: McpClientEvents,
  signal: AbortSignal,
): Promise<McpClient> {
  const client = createClient(negotiation, events)
  const explained = (cause: unknown): Error =>
    new Error([describe(cause), transport.explain?.()].filter(Boolean).join('. '), { cause })
  const close = (): Promise<void> => {
    client.onclose = undefined
    return transport.close().catch(() => {})
  }
  const refusal = abortScope(signal)
  limitOpenRequests(transport, refusal.abort)
  const { onerror } = transport
  transport.onerror = (error) => (error instanceof LimitExceeded ? refusal.abort(error) : onerror?.(error))
  try {
    await unlessAborted(client.connect(transport, within(signal)), refusal.signal)
  } catch (error) {
    const failure = explained(error)
    await close()
    throw failure
  } finally {
    refusal.release()
  }
  client.onclose = () => events.lost(explained('Connection closed').message)
  onAbort(refusal.signal, () => {
    events.lost(errorMessage(refusal.signal.reason))
    void close()
  })
  return toMcpClient(client, events, close)
}

function toMcpClient(client: Client, events: McpClientEvents, close: McpClient['close']): McpClient {
  const { tools, prompts, resources } = client.getServerCapabilities() ?? {}
  const info = client.getServerVersion()
  let roots = events.roots?.()
  return {
    handshake: {
      serverInfo: info && { name: info.name, version: info.version },
      instructions: client.getInstructions(),
      offers: { tools: Boolean(tools), prompts: Boolean(prompts), resources: Boolean(resources) },
    },
    list: (kind, signal) => listAll(client, kind, signal),
    async callTool({ tool: { name, inputSchema }, input, meta }, signal) {
      // Under the newest protocol a server asks for the roots whenever it needs them.
      if (client.getProtocolEra() !== 'modern' && String(roots) !== String(events.roots?.())) {
        roots = events.roots?.()
        await unlessAborted(client.sendRootsListChanged(), signal)
      }
      // The newest protocol repeats some arguments as headers, which the client finds in the schema.
      const toolDefinition = { name, inputSchema } as Tool
      return client.callTool(
        { name, arguments: structuredClone(input), _meta: meta },
        { ...within(signal), toolDefinition },
      )
    },
    async readResource(uri, signal) {
      return (await client.readResource({ uri }, { ...within(signal), cacheMode: 'bypass' })).contents
    },
    async getPrompt(name, args, signal) {
      const { messages } = await client.getPrompt({ name, arguments: args }, within(signal))
      return messages.map((message) => message.content)
    },
    close,
  }
}

function createClient(versionNegotiation: Negotiation, events: McpClientEvents): Client {
  const onChanged = { autoRefresh: false, debounceMs: 0, onChanged: events.listChanged }
  const client = new Client(
    { name: 'agent-kernel', version: VERSION },
    {
      capabilities: {
        elicitation: { form: { applyDefaults: true }, url: {} },
        ...(events.roots && { roots: { listChanged: true } }),
      },
      versionNegotiation,
      logger: {}, // It would write to the program's console.
      listChanged: { tools: onChanged, prompts: onChanged },
    },
  )
  // The option above hears only servers that promised the notification, and only after the handshake.
  client.setNotificationHandler('notifications/tools/list_changed', events.listChanged)
  client.setRequestHandler('elicitation/create', ({ params }, { mcpReq }) => {
    const { _meta, task, ...request } = params
    return events.elicit(request, mcpReq.signal)
  })
  client.setNotificationHandler('notifications/elicitation/complete', ({ params }) =>
    events.elicited(params.elicitationId),
  )
  const { roots } = events
  if (roots) {
    const toRoot = (folder: string) => ({ uri: pathToFileURL(folder).href, name: basename(folder) })
    client.setRequestHandler('roots/list', () => ({ roots: roots().map(toRoot) }))
  }
  return client
}

/** The client's own listing would leave these tools out too, but without a word. */
async function markHeaderFaults(client: Client, tools: unknown[]): Promise<void> {
  if (client.getProtocolEra() !== 'modern' || !client.transport?.hasPerRequestStream) return
  await forEachInSlices(tools.filter(isRecord), (tool) => {
    tool.fault = findHeaderFault(tool.inputSchema)
  })
}

/** The client's own listing refuses a whole page for one malformed entry. */
async function listAll(client: Client, kind: ListKind, signal: AbortSignal): Promise<unknown[]> {
  const pages: unknown[][] = []
  const cursors = new Set<string>()
  let params: { cursor?: string } = {}
  const size = { entries: 0, chars: 0, values: 0 }
  while (pages.length < MAX_PAGES) {
    const page = await client.request({ method: `${kind}/list`, params }, ANYTHING, within(signal))
    if (!isRecord(page) || !Array.isArray(page[kind])) throw new Error(`The answer to ${kind}/list holds no list`)
    await nextLoopTurn()
    const json = JSON.stringify(page)
    size.entries += page[kind].length
    size.chars += json.length
    size.values += new JsonScanner().scan(json).values
    if (size.entries > MAX_ENTRIES[kind]) throw new Error(`The server has more than ${MAX_ENTRIES[kind]} ${kind}`)
    if (size.chars > MAX_MESSAGE_BYTES || size.values > MAX_MESSAGE_VALUES) {
      throw new Error(`The list of ${kind} has more than ${MAX_MESSAGE_MIB} MiB or ${MAX_MESSAGE_VALUES} JSON values`)
    }
    if (kind === 'tools') await markHeaderFaults(client, page[kind])
    pages.push(page[kind])
    const cursor = page.nextCursor
    if (typeof cursor !== 'string' || !cursor || cursors.has(cursor)) return pages.flat()
    cursors.add(cursor)
    params = { cursor }
  }
  throw new Error(`The list of ${kind} has more than ${MAX_PAGES} pages`)
}

/** The client's own limit of a minute cannot be turned off. */
function within(signal: AbortSignal): { signal: AbortSignal; timeout: number } {
  return { signal, timeout: LONGEST_TIMER_MS }
}

/** The client's HTTP errors keep their status out of the message, and may have a whole page in it. */
function describe(error: unknown): string {
  const text = head(errorMessage(error) || String(errorCode(error)), MAX_ERROR_CHARS).replace(/[.:\s]+$/, '')
  return error instanceof SdkHttpError ? `HTTP ${error.status}: ${text}` : text
}
