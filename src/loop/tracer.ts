// Spans in OpenTelemetry's GenAI conventions, on the tracer that the program registered. Loaded only if there is one.
import type * as OpenTelemetry from '@opentelemetry/api'
import type { Attributes, Span } from '@opentelemetry/api'
import { ProviderError } from '../api/errors.js'
import type { Message, Reply, ToolUseBlock } from '../api/wire.js'
import { costOf, promptTokensOf } from '../util/pricing.js'
import { head } from '../util/text.js'
import { VERSION } from '../util/version.js'
import type { Agent, Outcome } from './agent.js'
import type { Assembler } from './assembler.js'
import type { Round } from './call.js'
import type { Request } from './request.js'
import type { Turn } from './turn.js'

const MAX_CONTENT_CHARS = 16_000
const COST = 'agent_kernel.usage.cost_usd'
const SUCCESSES: readonly Outcome['kind'][] = ['done', 'stopped', 'parked']
const PROVIDER_NAMES: Record<string, string> = {
  bedrock: 'aws.bedrock',
  vertex: 'gcp.vertex_ai',
  foundry: 'azure.ai.inference',
}

export class Tracer {
  readonly #api: typeof OpenTelemetry
  /** Whether spans may hold prompts, replies and the input and output of tools. */
  readonly #withContent: boolean

  constructor(api: typeof OpenTelemetry, withContent: boolean) {
    this.#api = api
    this.#withContent = withContent
  }

  turn(turn: Turn, work: () => Promise<Outcome>): Promise<Outcome> {
    const { subagent, run, model } = turn.agent
    const name = subagent?.type ?? 'main'
    const attributes = { 'gen_ai.agent.name': name, 'gen_ai.agent.id': subagent?.id, 'gen_ai.request.model': model.id }
    const costBefore = run.ledger.totals.costUsd
    return this.#span(turn.agent, 'invoke_agent', name, attributes, async (span) => {
      const outcome = await work()
      // Subagents run side by side on one ledger, so only the main agent can read its cost from there.
      const cost = subagent ? model.price && costOf(turn.usage, model.price) : run.ledger.totals.costUsd - costBefore
      span.setAttributes({ ...usageOf(turn.usage), [COST]: cost, 'agent_kernel.outcome': outcome.kind })
      if (!SUCCESSES.includes(outcome.kind)) this.#fail(span, outcome.kind === 'failed' ? outcome.error : outcome.kind)
      return outcome
    })
  }

  request(
    agent: Agent,
    { model, messages }: Request,
    assembler: Assembler,
    work: () => Promise<Reply>,
  ): Promise<Reply> {
    const attributes = {
      'gen_ai.request.model': model.id,
      ...this.#content('gen_ai.input.messages', () => messages.slice(-1).map(partsOf)),
    }
    return this.#span(agent, 'chat', model.id, attributes, async (span) => {
      // A stream that breaks is charged too.
      const reply = await work().finally(() => {
        const usage = assembler.head?.usage
        if (usage) span.setAttributes({ ...usageOf(usage), [COST]: model.price && costOf(usage, model.price) })
      })
      span.setAttributes({
        ...this.#content('gen_ai.output.messages', () => [
          { ...partsOf(reply as Message), finish_reason: reply.stop_reason },
        ]),
        'gen_ai.response.id': reply.id,
        'gen_ai.response.model': reply.model,
        'gen_ai.response.finish_reasons': [reply.stop_reason ?? 'unknown'],
      })
      return reply
    })
  }

  call({ turn, answers }: Round, call: ToolUseBlock, work: () => Promise<void>): Promise<void> {
    const input = this.#content('gen_ai.tool.call.arguments', () => call.input)
    const attributes = { 'gen_ai.tool.name': call.name, 'gen_ai.tool.call.id': call.id, ...input }
    return this.#span(turn.agent, 'execute_tool', call.name, attributes, async (span) => {
      await work()
      const answer = answers.find((each) => each.call === call)
      span.setAttributes(this.#content('gen_ai.tool.call.result', () => answer?.output ?? null))
      if (turn.agent.run.denials.some(({ tool_use_id }) => tool_use_id === call.id))
        this.#fail(span, 'permission_denied')
      else if (answer?.isError) this.#fail(span, 'tool_error')
    })
  }

  #span<Value>(
    agent: Agent,
    operation: string,
    subject: string,
    own: Attributes,
    work: (span: Span) => Promise<Value>,
  ): Promise<Value> {
    const { trace, SpanKind } = this.#api
    const { name } = agent.run.provider
    const attributes = {
      'gen_ai.operation.name': operation,
      'gen_ai.provider.name': PROVIDER_NAMES[name] ?? name,
      'gen_ai.conversation.id': agent.transcript.sessionId,
      ...own,
    }
    const kind = operation === 'chat' ? SpanKind.CLIENT : SpanKind.INTERNAL
    return trace
      .getTracer('agent-kernel', VERSION)
      .startActiveSpan(`${operation} ${subject}`, { kind, attributes }, async (span) => {
        try {
          return await work(span)
        } catch (error) {
          // Only the kind of error: its message can quote the prompt.
          this.#fail(span, error instanceof ProviderError ? error.fault : ((error as Error)?.name ?? 'Error'))
          throw error
        } finally {
          span.end()
        }
      })
  }

  #fail(span: Span, type: string): void {
    span.setAttribute('error.type', type).setStatus({ code: this.#api.SpanStatusCode.ERROR })
  }

  #content(name: string, value: () => unknown): Attributes {
    const cut = (_: string, each: unknown): unknown => (typeof each === 'string' ? head(each, MAX_CONTENT_CHARS) : each)
    return this.#withContent ? { [name]: JSON.stringify(value(), cut) } : {}
  }
}

function usageOf(usage: Reply['usage']): Attributes {
  return {
    'gen_ai.usage.input_tokens': promptTokensOf(usage),
    'gen_ai.usage.output_tokens': usage.output_tokens,
    'gen_ai.usage.cache_read.input_tokens': usage.cache_read_input_tokens ?? 0,
    'gen_ai.usage.cache_write.input_tokens': usage.cache_creation_input_tokens ?? 0,
  }
}

function partsOf({ role, content }: Message): object {
  const parts = content.map((block) => {
    if (block.type === 'text') return { type: 'text', content: block.text }
    if (block.type === 'tool_use') return { type: 'tool_call', id: block.id, name: block.name, arguments: block.input }
    if (block.type === 'tool_result')
      return { type: 'tool_call_response', id: block.tool_use_id, response: block.content }
    return { type: block.type }
  })
  return { role, parts }
}
