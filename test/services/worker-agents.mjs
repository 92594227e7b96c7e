// The agent of the workers that run as processes. A test steers it through files in the worker's folder.
import { appendFileSync, existsSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { createSdkMcpServer, tool } from 'agent-kernel'
import { z } from 'zod'

async function pass(gate) {
  appendFileSync('reached.txt', `${gate}\n`)
  while (!existsSync(gate)) await sleep(10)
}

const step = tool(
  'step',
  'Takes a step.',
  { name: z.string(), gate: z.string().optional() },
  async ({ name, gate }) => {
    appendFileSync('steps.txt', `${name}\n`)
    if (gate) await pass(gate)
    return { content: [{ type: 'text', text: `Took ${name}.` }] }
  },
)

export default {
  async plain({ data: { options, approvalGate, startGate, isPoison, blocks } = {} }) {
    if (startGate) await pass(startGate)
    if (isPoison) process.kill(process.pid, 'SIGKILL')
    while (blocks);
    return {
      model: 'claude-sonnet-4-6',
      settingSources: [],
      mcpServers: { test: createSdkMcpServer({ name: 'test', tools: [step] }) },
      async canUseTool() {
        if (approvalGate) await pass(approvalGate)
        return { behavior: 'allow' }
      },
      ...options,
    }
  },
}
