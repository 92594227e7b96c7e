import { createSdkMcpServer } from '@anthropic-ai/claude-agent-sdk'
import { z } from 'zod'

const { instance } = createSdkMcpServer({ name: 'late' })
instance.tool('round', 'Rounds', { n: z.number() }, async ({ n }) => ({
  content: [{ type: 'text', text: n.toFixed() }],
}))
instance.tool('ping', 'Pings', () => ({ content: [] }))
