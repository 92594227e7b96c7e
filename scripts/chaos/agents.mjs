// The agent of the chaos run. For each prompt its model makes two payments, one after the other, and then says so.
// A payment is a line in a file. The model never repeats one, so a line that is there twice is the kernel's fault.
// Some orders also wait for a background subagent, or are sent back by a Stop hook. Only then are they "Settled".
import { appendFileSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { createSdkMcpServer, tool } from 'agent-kernel'
import { calls, says, scriptedModel } from 'agent-kernel/testing'
import { z } from 'zod'

export const PAYMENTS_PER_PROMPT = 2
export const LEDGER = 'payments.txt'
/** Comes before each call. A reply that ends with it was cut off. */
export const PREAMBLE = 'I will do that now.'

const pay = tool('pay', 'Makes a payment.', { id: z.string(), ms: z.number() }, async ({ id, ms }) => {
  appendFileSync(LEDGER, `${id} ${process.pid}\n`)
  await sleep(ms)
  return { content: [{ type: 'text', text: `Paid ${id}.` }] }
})

function reply({ body, text }, { ms, needsAudit, needsCheck }) {
  const audited = /Audit (order-\d+-\d+)/.exec(text)?.[1]
  if (audited) return { content: says(`Audited ${audited}.`), delayMs: 2 * ms }

  const [name] = text.match(/order-\d+-\d+(?=!)/g).slice(-1)
  const news = text.slice(text.lastIndexOf(`${name}!`))
  const inputs = body.messages.flatMap(({ content }) => content).flatMap(({ input }) => input ?? [])
  const made = inputs.filter(({ id }) => id?.startsWith(`${name}/`)).length
  if (made < PAYMENTS_PER_PROMPT) return [says(PREAMBLE), calls('mcp__bank__pay', { id: `${name}/${made}`, ms })]

  if (needsAudit && !news.includes(`Audited ${name}.`)) {
    const audit = { description: 'Audit', prompt: `Audit ${name}`, run_in_background: true }
    const started = inputs.filter(({ prompt }) => prompt === audit.prompt).length
    const isRunning = news.split('was lost when').length - 1 < started && !/may or may not[^\n]*\s*$/.test(news)
    return isRunning ? says('The audit is under way.') : [says(PREAMBLE), calls('Agent', audit)]
  }
  return says(needsCheck && !news.includes('Check it first.') ? 'Unchecked.' : `Settled ${name}.`)
}

/** Spreads each reply over about `ms`, so that faults land in the middle of one. */
function streamSlowly(provider, ms) {
  async function stream(request, onEvent) {
    const events = []
    await provider.stream(request, (event) => events.push(event))
    for (const event of events) {
      await sleep(ms / events.length, undefined, { signal: request.signal })
      onEvent(event)
    }
  }
  return { ...provider, stream }
}

async function check({ last_assistant_message }, ms) {
  if (last_assistant_message !== 'Unchecked.') return {}
  return sleep(ms, { decision: 'block', reason: 'Check it first.' })
}

export default {
  cashier: ({ data }) => ({
    provider: streamSlowly(scriptedModel(Array(20).fill((request) => reply(request, data))).options.provider, data.ms),
    model: 'claude-sonnet-4-6',
    settingSources: [],
    tools: ['Agent'],
    allowedTools: ['Agent'],
    mcpServers: { bank: createSdkMcpServer({ name: 'bank', tools: [pay] }) },
    hooks: { Stop: [{ hooks: [(input) => check(input, data.ms)] }] },
    canUseTool: async () => ({ behavior: data.needsApproval ? 'defer' : 'allow' }),
  }),
}
