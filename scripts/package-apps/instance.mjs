// Uses a server's `instance`, which loads the MCP server library: the program's own copy, or else the bundled one.
import assert from 'node:assert/strict'
import { createSdkMcpServer, query, tool } from 'agent-kernel'
import { calls, says, scriptedModel } from 'agent-kernel/testing'
import { z } from 'zod'

const double = tool('double', 'Doubles', { n: z.number() }, async ({ n }) => ({ content: [says(`is ${n * 2}`)] }))
const app = createSdkMcpServer({ name: 'app', tools: [double] })
app.instance.registerTool('late', { description: 'Added later' }, async () => ({ content: [says('is late')] }))

const model = scriptedModel([calls('mcp__app__double', { n: 21 }), calls('mcp__app__late'), says('done')])
const options = { ...model.options, mcpServers: { app }, allowedTools: ['mcp__app'] }
for await (const _ of query({ prompt: 'Go.', options }));

for (const part of ['is 42', 'is late']) assert.ok(model.requests.at(-1).text.includes(part), part)
