// Loopback servers for each protocol. Most only translate, and leave the judging to the scripted model behind them.
import { once } from 'node:events'
import { createServer } from 'node:http'
import { text } from 'node:stream/consumers'
import { EventStreamCodec } from '@smithy/eventstream-codec'
import { scriptedModel } from 'agent-kernel/testing'
import { onTestFinished } from 'vitest'

export const KEY = 'dummy-secret-4417'

/** `handle` gets each request with its body read. */
export async function server(handle) {
  const seen = []
  const http = createServer(async (request, response) => {
    const raw = await text(request)
    const body = request.headers['content-type']?.includes('json') && raw ? JSON.parse(raw) : undefined
    const each = { path: decodeURIComponent(request.url), headers: request.headers, raw, body, socket: request.socket }
    seen.push(each)
    await handle(each, response)
  })
  return { http, seen, url: await listening(http) }
}

export async function listening(http) {
  await once(http.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => {
    http.close()
    http.closeAllConnections()
  })
  return `http://127.0.0.1:${http.address().port}`
}

export const SSE = { 'content-type': 'text/event-stream' }
export const sse = (events) =>
  events.map((event) => `data: ${typeof event === 'string' ? event : JSON.stringify(event)}\n\n`).join('')

export const answer = (words) => [
  { type: 'message_start', message: { id: 'msg_1', role: 'assistant', content: [], usage: { input_tokens: 5 } } },
  { type: 'content_block_start', index: 0, content_block: { type: 'text', text: '' } },
  { type: 'content_block_delta', index: 0, delta: { type: 'text_delta', text: words } },
  { type: 'content_block_stop', index: 0 },
  { type: 'message_delta', delta: { stop_reason: 'end_turn' }, usage: { output_tokens: 2 } },
  { type: 'message_stop' },
]

export const chunk = (delta, finish_reason = null) => ({ choices: [{ index: 0, delta, finish_reason }] })

const codec = new EventStreamCodec(
  (bytes) => Buffer.from(bytes).toString(),
  (string) => Buffer.from(string),
)

export function awsFrame(event) {
  const [fields, payload] = event.error
    ? [{ ':message-type': 'exception', ':exception-type': 'serviceUnavailableException' }, event.error]
    : [
        { ':message-type': 'event', ':event-type': 'chunk' },
        { bytes: Buffer.from(JSON.stringify(event)).toString('base64') },
      ]
  const headers = Object.fromEntries(Object.entries(fields).map(([name, value]) => [name, { type: 'string', value }]))
  return codec.encode({ headers, body: Buffer.from(JSON.stringify(payload)) })
}

function fromChat({ model, max_tokens, tools, messages }) {
  const partOf = (part) => {
    if (part.type === 'text') return part
    const [, media_type, data] = part.image_url.url.match(/^data:(.+);base64,(.+)$/)
    return { type: 'image', source: { type: 'base64', media_type, data } }
  }
  const blocksOf = ({ role, content, tool_call_id, tool_calls = [] }) => {
    if (role === 'tool') return [{ type: 'tool_result', tool_use_id: tool_call_id, content }]
    const parts = Array.isArray(content) ? content.map(partOf) : content ? [{ type: 'text', text: content }] : []
    const uses = tool_calls.map(({ id, function: f }) => ({
      type: 'tool_use',
      id,
      name: f.name,
      input: JSON.parse(f.arguments),
    }))
    return [...parts, ...uses]
  }
  return {
    model,
    max_tokens,
    system: messages.find(({ role }) => role === 'system')?.content,
    tools: tools?.map(({ function: f }) => ({ name: f.name, description: f.description, input_schema: f.parameters })),
    messages: messages
      .filter(({ role }) => role !== 'system')
      .map((message) => ({ role: message.role === 'assistant' ? 'assistant' : 'user', content: blocksOf(message) })),
  }
}

function toChunks({ type, index, content_block: block, delta, usage, error }) {
  if (error) return [{ error }]
  if (type === 'message_stop') return ['[DONE]']
  if (block?.type === 'tool_use')
    return [chunk({ tool_calls: [{ index, id: block.id, function: { name: block.name } }] })]
  if (delta?.partial_json) return [chunk({ tool_calls: [{ index, function: { arguments: delta.partial_json } }] })]
  if (type !== 'message_delta') return [chunk({ content: delta?.text, reasoning_content: delta?.thinking })]
  const cached_tokens = usage.cache_read_input_tokens
  const counts = { prompt_tokens: usage.input_tokens + cached_tokens, completion_tokens: usage.output_tokens }
  return [
    chunk({}, { tool_use: 'tool_calls', max_tokens: 'length' }[delta.stop_reason] ?? 'stop'),
    { choices: [], usage: { ...counts, prompt_tokens_details: { cached_tokens } } },
  ]
}

/** A request to the Responses API, by way of Chat Completions. */
function fromResponses({ model, max_output_tokens, instructions, tools, input }) {
  const partOf = ({ text, image_url }) => (text ? { type: 'text', text } : { image_url: { url: image_url } })
  const messages = input.flatMap(({ type, role, content, call_id, output, ...call }) => {
    if (type === 'function_call') return { role: 'assistant', tool_calls: [{ id: call_id, function: call }] }
    if (type === 'function_call_output') return { role: 'tool', tool_call_id: call_id, content: output }
    return type === 'message' ? { role, content: Array.isArray(content) ? content.map(partOf) : content } : []
  })
  if (instructions) messages.push({ role: 'system', content: instructions })
  return fromChat({ model, max_tokens: max_output_tokens, tools: tools?.map((tool) => ({ function: tool })), messages })
}

function toResponseEvents({ type, index: output_index, content_block: block, delta, usage, error }) {
  const event = (name, fields) => [{ type: `response.${name}`, output_index, ...fields }]
  if (error) return event('failed', { response: { error } })
  if (type === 'message_start') return event('created', { response: { output: [] } })
  if (block?.type === 'tool_use')
    return event('output_item.added', { item: { type: 'function_call', call_id: block.id, name: block.name } })
  if (delta?.partial_json) return event('function_call_arguments.delta', { delta: delta.partial_json })
  if (delta?.text) return event('output_text.delta', { delta: delta.text })
  if (delta?.thinking) return event('reasoning_summary_text.delta', { delta: delta.thinking })
  if (type !== 'message_delta') return event('in_progress')
  const cached_tokens = usage.cache_read_input_tokens
  const counts = { ...usage, input_tokens: usage.input_tokens + cached_tokens, input_tokens_details: { cached_tokens } }
  return event(delta.stop_reason === 'max_tokens' ? 'incomplete' : 'completed', { response: { usage: counts } })
}

const MESSAGES = { read: ({ body }) => body, write: (event) => sse([event]), type: 'text/event-stream' }
const modelIn =
  (pattern) =>
  ({ path, body }) => ({ ...body, model: path.match(pattern)[1] })
const LOCAL = { AGENT_KERNEL_API_KEY: KEY, AGENT_KERNEL_MODEL: 'local-model', AGENT_KERNEL_PRICE: '3,15,0.3' }

export const PROTOCOLS = {
  anthropic: { ...MESSAGES, env: (url) => ({ ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: KEY }) },
  bedrock: {
    read: modelIn(/^\/model\/(.+)\/invoke-with-response-stream$/),
    write: awsFrame,
    type: 'application/vnd.amazon.eventstream',
    env: (url) => ({
      CLAUDE_CODE_USE_BEDROCK: '1',
      ANTHROPIC_BEDROCK_BASE_URL: url,
      AWS_ENDPOINT_URL: url,
      AWS_ACCESS_KEY_ID: 'DUMMYID',
      AWS_SECRET_ACCESS_KEY: KEY,
      AWS_EC2_METADATA_DISABLED: 'true',
    }),
  },
  vertex: {
    ...MESSAGES,
    read: modelIn(/\/models\/(.+):streamRawPredict$/),
    env: (url) => ({
      CLAUDE_CODE_USE_VERTEX: '1',
      CLAUDE_CODE_SKIP_VERTEX_AUTH: '1',
      ANTHROPIC_AUTH_TOKEN: KEY,
      ANTHROPIC_VERTEX_BASE_URL: `${url}/v1`,
      ANTHROPIC_VERTEX_PROJECT_ID: 'demo',
      METADATA_SERVER_DETECTION: 'none',
    }),
  },
  foundry: {
    ...MESSAGES,
    env: (url) => ({ CLAUDE_CODE_USE_FOUNDRY: '1', ANTHROPIC_FOUNDRY_BASE_URL: url, ANTHROPIC_FOUNDRY_API_KEY: KEY }),
  },
  'anthropic-compatible': {
    ...MESSAGES,
    env: (url) => ({ ...LOCAL, AGENT_KERNEL_PROVIDER: 'anthropic-compatible', AGENT_KERNEL_BASE_URL: url }),
  },
  'openai-compatible': {
    ...MESSAGES,
    read: ({ body }) => fromChat(body),
    write: (event) => sse(toChunks(event)),
    env: (url) => ({ ...LOCAL, AGENT_KERNEL_PROVIDER: 'openai-compatible', AGENT_KERNEL_BASE_URL: `${url}/v1` }),
  },
  'openai-responses': {
    ...MESSAGES,
    read: ({ body }) => fromResponses(body),
    write: (event) => sse(toResponseEvents(event)),
    env: (url) => ({ ...PROTOCOLS['openai-compatible'].env(url), AGENT_KERNEL_OPENAI_API: 'responses' }),
  },
}

/** A scripted model behind one protocol, and the variables that choose it. */
export async function gateway(name, replies) {
  const { read, write, type, env } = PROTOCOLS[name]
  const model = scriptedModel(replies)
  const behind = await model.listen()
  onTestFinished(behind.close)
  const { url, seen } = await server(async (request, response) => {
    try {
      const reply = await fetch(`${behind.url}/v1/messages`, { method: 'POST', body: JSON.stringify(read(request)) })
      if (!reply.ok) {
        const wait = reply.headers.get('retry-after')
        return response.writeHead(reply.status, wait ? { 'retry-after': wait } : {}).end(await reply.text())
      }
      response.writeHead(200, { 'content-type': type })
      let rest = ''
      for await (const piece of reply.body.pipeThrough(new TextDecoderStream())) {
        const frames = (rest + piece).split('\n\n')
        rest = frames.pop()
        for (const frame of frames) response.write(write(JSON.parse(frame.split('data: ')[1])))
      }
      response.end()
    } catch {
      response.socket?.end()
    }
  })
  return { model, url, seen, env: env(url) }
}

/** An address on which nothing listens. */
export async function closedAddress() {
  const { http, url } = await server(() => {})
  await once(http.close(), 'close')
  return url
}
