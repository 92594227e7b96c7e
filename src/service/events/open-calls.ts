// The calls of a session's latest reply that a client may still answer, whether or not the session waits yet.
import type { Client } from '../../worker/index.js'
import type { ToolInfo } from '../agent/tools.js'
import { callEventId } from '../ids.js'

type Need = 'user.tool_confirmation' | 'user.custom_tool_result'

export interface OpenCall {
  toolUseId: string
  /** The types of the events that it is still to get, in order. */
  needs: Need[]
}

/** By the id of the call's event. */
export async function readOpenCalls(queue: Client, sessionId: string): Promise<Map<string, OpenCall>> {
  const open = new Map<string, OpenCall>()
  const [allowed, settled] = [new Set<string>(), new Set<string>()]
  for await (const entry of queue.history(sessionId, { order: 'desc' })) {
    if (entry.type === 'request_started' || (entry.type === 'stop' && entry.state !== 'waiting')) break
    if (entry.type === 'answer') (entry.answer.behavior === 'allow' ? allowed : settled).add(entry.toolUseId)
    if (entry.type !== 'message' || (entry.message.type !== 'assistant' && entry.message.type !== 'user')) continue

    const [block] = entry.message.message.content
    if (typeof block !== 'object') continue
    if (block.type === 'tool_result') settled.add(block.tool_use_id)
    if (block.type !== 'tool_use' || settled.has(block.id)) continue
    const { kind, permission } = entry.tool as ToolInfo
    const needs: Need[] = []
    if (permission === 'ask' && !allowed.has(block.id)) needs.push('user.tool_confirmation')
    if (kind === 'custom') needs.push('user.custom_tool_result')
    open.set(callEventId(block.id), { toolUseId: block.id, needs })
  }
  return open
}
