// Spans in OpenTelemetry's GenAI conventions, on the tracer that the program registered. Loaded only if there is one.
import type * as OpenTelemetry from '@opentelemetry/api'
import type { Attributes, Span } from '@opentelemetry/api'
import { ProviderError } from '../api/errors.js'
import type { ModelRequest } from '../api/provider.js'
import type { Message, Reply, ToolUseBlock } from '../api/wire.js'
import { calculateCost, countPromptTokens } from '../util/pricing.js'
import { head } from '../util/text.js'
import { VERSION } from '../util/version.js'
import type { Agent, Tracer } from './agent.js'
import type { ReplyAssembler } from './model/assembler.js'
import type { ToolCallResult, TurnOutcome } from './outcome.js'

const MAX_CONTENT_CHARS = 16_000
const COST = 'agent_kernel.usage.cost_usd'
const SUCCESSES: readonly TurnOutcome['kind'][] = ['done', 'stopped', 'deferred']
/** The outcomes that spans know by another name. Users' dashboards depend on these. */
const TRACED_OUTCOMES: Partial<Record<TurnOutcome['kind'], string>> = { deferred: 'parked', schema_failures: 'misfits' }
const PROVIDER_NAMES: Record<string, string> = {
  bedrock: 'aws.bedrock',
  vertex: 'gcp.vertex_ai',
  foundry: 'azure.ai.inference',
}

export class OtelTracer implements Tracer {
  readonly #api: typeof OpenTelemetry
  /** Whether spans may hold prompts, replies and the input and output of tools. */
  readonly #withContent: boolean

  constructor(api: typeof OpenTelemetry, withContent: boolean) {
    this.#api = api
    this.#withContent = withContent
  }

  turn(agent: Agent, usage: Reply['usage'], work: () => Promise<TurnOutcome>): Promise<TurnOutcome> {
    const { subagent, run, model } = agent
    const name = subagent?.type ?? 'main'
    const attributes = { 'gen_ai.agent.name': name, 'gen_ai.agent.id': subagent?.id, 'gen_ai.request.model': model.id }
    const costBefore = run.ledger.totals.costUsd
    return this.#span(agent, 'invoke_agent', name, attributes, async (span) => {
      const outcome = await work()
      // Subagents run side by side on one ledger, so only the main agent can read its cost from there.
      const cost = subagent ? model.price && calculateCost(usage, model.price) : run.ledger.totals.costUsd - costBefore
      const kind = TRACED_OUTCOMES[outcome.kind] ?? outcome.kind
      span.setAttributes({ ...usageAttributes(usage), [COST]: cost, 'agent_kernel.outcome': kind })
      if (!SUCCESSES.includes(outcome.kind)) this.#fail(span, outcome.kind === 'failed' ? outcome.error : kind)
      return outcome
    })
  }

  request(
    agent: Agent,
    { model, messages }: Pick<ModelRequest, 'model' | 'messages'>,
    assembler: ReplyAssembler,
    work: () => Promise<Reply>,
  ): Promise<Reply> {
    const attributes = {
      'gen_ai.request.model': model.id,
      ...this.#content('gen_ai.input.messages', () => messages.slice(-1).map(toTracedMessage)),
    }
    return this.#span(agent, 'chat', model.id, attributes, async (span) => {
      // A stream that breaks is charged too.
      const reply = await work().finally(() => {
        const usage = assembler.head?.usage
        if (usage)
          span.setAttributes({ ...usageAttributes(usage), [COST]: model.price && calculateCost(usage, model.price) })
      })
      span.setAttributes({
        ...this.#content('gen_ai.output.messages', () => [
          { ...toTracedMessage(reply as Message), finish_reason: reply.stop_reason },
        ]),
        'gen_ai.response.id': reply.id,
        'gen_ai.response.model': reply.model,
        'gen_ai.response.finish_reasons': [reply.stop_reason ?? 'unknown'],
      })
      return reply
    })
  }

  toolCall(agent: Agent, call: ToolUseBlock, work: () => Promise<ToolCallResult | undefined>): Promise<void> {
    const input = this.#content('gen_ai.tool.call.arguments', () => call.input)
    const attributes = { 'gen_ai.tool.name': call.name, 'gen_ai.tool.call.id': call.id, ...input }
    return this.#span(agent, 'execute_tool', call.name, attributes, async (span) => {
      const result = await work()
      span.setAttributes(this.#content('gen_ai.tool.call.result', () => result?.output ?? null))
      const isDenied = agent.run.denials.some(({ tool_use_id }) => tool_use_id === call.id)
      if (isDenied) this.#fail(span, 'permission_denied')
      else if (result?.isError) this.#fail(span, 'tool_error')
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

function usageAttributes(usage: Reply['usage']): Attributes {
  return {
    'gen_ai.usage.input_tokens': countPromptTokens(usage),
    'gen_ai.usage.output_tokens': usage.output_tokens,
    'gen_ai.usage.cache_read.input_tokens': usage.cache_read_input_tokens ?? 0,
    'gen_ai.usage.cache_write.input_tokens': usage.cache_creation_input_tokens ?? 0,
  }
}

function toTracedMessage({ role, content }: Message): object {
  const parts = content.map((block) => {
    if (block.type === 'text') return { type: 'text', content: block.text }
    if (block.type === 'tool_use') return { type: 'tool_call', id: block.id, name: block.name, arguments: block.input }
    if (block.type === 'tool_result') {
      return { type: 'tool_call_response', id: block.tool_use_id, response: block.content }
    }
    return { type: block.type }
  })
  return { role, parts }
}
