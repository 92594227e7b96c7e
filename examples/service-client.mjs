// Gives a task to `agent-kernel serve` through the official client, and prints what happens.
// Usage: AGENT_KERNEL_SERVE_KEY=KEY node examples/service-client.mjs "TASK" [ADDRESS]
import Anthropic from '@anthropic-ai/sdk'

const [task, baseURL = 'http://127.0.0.1:8787'] = process.argv.slice(2)
const apiKey = process.env.AGENT_KERNEL_SERVE_KEY
// Left without a key, the client would send that of the model.
if (!task || !apiKey) throw new Error('Give a task, and set AGENT_KERNEL_SERVE_KEY.')
const { agents, environments, sessions } = new Anthropic({ baseURL, apiKey, authToken: null }).beta

const agent = await agents.create({ name: 'Helper', model: 'sonnet', tools: [{ type: 'agent_toolset_20260401' }] })
const environment = await environments.create({ name: 'Default' })
const session = await sessions.create({ agent: agent.id, environment_id: environment.id })

const stream = await sessions.events.stream(session.id)
await sessions.events.send(session.id, { events: [{ type: 'user.message', content: [{ type: 'text', text: task }] }] })

for await (const event of stream) {
  if (event.type === 'agent.tool_use') console.log(`[${event.name}] ${JSON.stringify(event.input)}`)
  if (event.type === 'session.error') console.error(event.error.message)
  if (event.type === 'agent.message' || event.type === 'agent.tool_result')
    for (const block of event.content) console.log(block.text ?? `[${block.type}]`)
  if (event.type !== 'session.status_idle') continue
  if (event.stop_reason.type !== 'end_turn') throw new Error(`The session stopped with ${event.stop_reason.type}.`)
  break
}
