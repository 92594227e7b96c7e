// A program that still imports the reference, as do two of its libraries. check-switch.mjs runs it.
import assert from 'node:assert/strict'
import { createSdkMcpServer, query, tool } from '@anthropic-ai/claude-agent-sdk'
import { calls, says, scriptedModel } from '@anthropic-ai/claude-agent-sdk/testing'
import * as peering from 'peering'
import * as pinning from 'pinning'
import { z } from 'zod'

const double = tool('double', 'Doubles', { n: z.number() }, async ({ n }) => ({ content: [says(`is ${n * 2}`)] }))
const mcpServers = { app: createSdkMcpServer({ name: 'app', tools: [double] }) }

for (const start of [query, pinning.query, peering.query]) {
  const model = scriptedModel([
    calls('Bash', { command: 'echo needle > notes.txt' }),
    calls('Grep', { pattern: 'needle', path: 'notes.txt', output_mode: 'content' }),
    calls('mcp__app__double', { n: 21 }),
    says('done'),
  ])
  const options = { ...model.options, mcpServers, allowedTools: ['Bash', 'mcp__app'] }
  for await (const _ of start({ prompt: 'Go.', options }));
  const texts = model.requests.at(-1).toolResults.map(({ text }) => text)
  assert.match(texts.join('\n'), /1:needle\nis 42/)
}
