import type { Block, Reply, StreamEvent } from '../api/wire.js'
import type { ScriptedRequest } from './requests.js'

/** A block of a reply. A call gets an id, and thinking a signature, if it has none. */
export type ScriptedBlock =
  | Block
  | { type: 'tool_use'; name: string; input: unknown; id?: string }
  | { type: 'thinking'; thinking: string; signature?: string }

/** A reply with more than its content. The three faults count stream events. */
export interface ScriptedMessage {
  content: ScriptedBlock | ScriptedBlock[]
  /** By default `tool_use` if there is a call, else `end_turn`. */
  stop_reason?: Reply['stop_reason']
  /** By default, a token for every four characters of the request and 20 of output. */
  usage?: Partial<Reply['usage']>
  delayMs?: number
  /** The connection drops. */
  cutAfter?: number
  /** The API reports that it is overloaded. */
  errorAfter?: number
  /** Nothing more comes, until the request is aborted. */
  stallAfter?: number
}

/** An HTTP error. */
export interface ScriptedFailure {
  status: number
  type?: string
  message?: string
  headers?: Record<string, string>
  delayMs?: number
}

export type FixedReply = ScriptedBlock | ScriptedBlock[] | ScriptedMessage | ScriptedFailure

/** What the model does with one request. */
export type ScriptedReply = FixedReply | ((request: ScriptedRequest) => FixedReply | Promise<FixedReply>)

/** A block of text. */
export function says(text: string): { type: 'text'; text: string } {
  return { type: 'text', text }
}

/** A tool call. A string input is sent as it is, so that it can be broken JSON. */
export function calls(name: string, input: unknown = {}): { type: 'tool_use'; name: string; input: unknown } {
  return { type: 'tool_use', name, input }
}

/** A block of thinking. */
export function thinks(thinking: string): { type: 'thinking'; thinking: string } {
  return { type: 'thinking', thinking }
}

export function normalizeReply(reply: FixedReply): ScriptedMessage | ScriptedFailure {
  const isBlock = 'type' in reply && typeof (reply as ScriptedFailure).status !== 'number'
  return Array.isArray(reply) || isBlock ? { content: reply as ScriptedBlock } : (reply as ScriptedMessage)
}

/** The stream in which the API would send a message. */
export function toStreamEvents({ content, stop_reason, usage, ...rest }: Reply): StreamEvent[] {
  const start = { ...rest, content: [], stop_reason: null, usage: { ...usage, output_tokens: 1 } }
  return [
    { type: 'message_start', message: start },
    ...content.flatMap((block, index) => {
      const [content_block, deltas] = split(block as Block)
      return [
        { type: 'content_block_start', index, content_block },
        ...deltas.map((delta) => ({ type: 'content_block_delta', index, delta })),
        { type: 'content_block_stop', index },
      ]
    }),
    { type: 'message_delta', delta: { stop_reason, stop_sequence: null }, usage: { ...usage } },
    { type: 'message_stop' },
  ] as StreamEvent[]
}

function split(block: Block): [start: Block, deltas: object[]] {
  switch (block.type) {
    case 'text':
      return [{ ...block, text: '' }, splitIntoChunks(block.text).map((text) => ({ type: 'text_delta', text }))]
    case 'thinking': {
      const deltas = splitIntoChunks(block.thinking).map((thinking) => ({ type: 'thinking_delta', thinking }))
      const signed = { type: 'signature_delta', signature: block.signature }
      return [{ ...block, thinking: '', signature: '' }, [...deltas, signed]]
    }
    case 'tool_use':
    case 'server_tool_use': {
      const json = typeof block.input === 'string' ? block.input : JSON.stringify(block.input)
      return [
        { ...block, input: {} },
        splitIntoChunks(json).map((partial_json) => ({ type: 'input_json_delta', partial_json })),
      ]
    }
    default:
      return [structuredClone(block), []]
  }
}

function splitIntoChunks(text: string): string[] {
  return text.match(/.{1,24}/gsu) ?? []
}
