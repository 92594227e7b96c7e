// Compiles with any version of the client SDK, and with none. An expected error shows that a type is not `any`.
import { createSdkMcpServer, type NonNullableUsage, query, type SDKUserMessage, tool } from 'agent-kernel'
import 'agent-kernel/hosts'
import 'agent-kernel/providers'
import 'agent-kernel/sdk-tools'
import 'agent-kernel/stores/postgres'
import 'agent-kernel/stores/redis'
import 'agent-kernel/testing'
import 'agent-kernel/worker'
import { z } from 'zod'

const double = tool('double', 'Doubles', { n: z.number() }, async ({ n }) => ({
  content: [{ type: 'text', text: `${n * 2}` }],
}))
// @ts-expect-error
tool('wrong', 'Returns no blocks', {}, async () => ({ content: 'text' }))

const app = createSdkMcpServer({ name: 'app', tools: [double] })
app.instance.registerTool('late', { description: 'Added later' }, async () => ({ content: [] }))
// @ts-expect-error
app.instance.noSuchMethod()

async function* prompt(): AsyncGenerator<SDKUserMessage> {
  yield { type: 'user', parent_tool_use_id: null, message: { role: 'user', content: [{ type: 'text', text: 'Go.' }] } }
  // @ts-expect-error
  yield { type: 'user', parent_tool_use_id: null, message: { role: 'user', content: [{ type: 'text' }] } }
}

for await (const message of query({ prompt: prompt(), options: { mcpServers: { app } } })) {
  if (message.type === 'assistant') {
    for (const block of message.message.content) if (block.type === 'text') block.text.trim()
    // @ts-expect-error
    message.message.noSuchField
  }
  if (message.type === 'stream_event' && message.event.type === 'content_block_delta') {
    // @ts-expect-error
    message.event.index.trim()
  }
  if (message.type === 'result') {
    const usage: NonNullableUsage = message.usage
    usage.cache_read_input_tokens.toFixed()
    // @ts-expect-error
    usage.input_tokens.trim()
  }
}
