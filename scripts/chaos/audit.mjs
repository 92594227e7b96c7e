// Judges a chaos run by what it left behind: the payments, the transcripts, and what the clients were told.
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { getSessionMessages, query } from 'agent-kernel'
import { says, scriptedModel } from 'agent-kernel/testing'
import { LEDGER, PAYMENTS_PER_PROMPT, PREAMBLE } from './agents.mjs'

export function paymentsIn(folder) {
  const lines = readFileSync(join(folder, LEDGER), 'utf8').split('\n').slice(0, -1)
  return lines.map((line) => line.split(' ')).map(([id, pid]) => ({ id, pid: Number(pid) }))
}

/** `sessions` holds, for each session, its orders: `{ name, ticket, seen }`, where `seen` is what the client got. */
export async function audit(sessions, folder, place) {
  const found = { lost: [], unfinished: [], twice: [], broken: [], cutOff: 0 }
  const paid = new Set()
  for (const { id } of paymentsIn(folder)) {
    if (paid.has(id)) found.twice.push(`${id} was paid again`)
    paid.add(id)
  }
  for (const orders of sessions) {
    const sessionId = orders[0].ticket?.sessionId
    const transcript = sessionId ? await getSessionMessages(sessionId, place) : []
    const turns = turnsIn(transcript)
    for (const [index, order] of orders.entries()) {
      const { subtype, result } = order.seen.at(-1) ?? {}
      if (subtype === 'success' && !order.error && result !== `Settled ${order.name}.`) {
        found.unfinished.push(`${order.name} is reported as done with: ${result}`)
        continue
      }
      const fault = faultOf(order, turns[index], paid)
      if (fault) found.lost.push(`${order.name} ${fault}`)
    }
    found.cutOff += blocksIn(transcript, 'tool_result').filter(({ is_error }) => is_error).length
    const fault =
      turns.length > orders.length ? 'has a prompt too many' : await faultInResuming(orders, transcript, folder, place)
    if (fault) found.broken.push(`The session of ${orders[0].name} ${fault}`)
  }
  return found
}

function blocksIn(messages, type) {
  return messages.flatMap(({ message }) => message.content).filter((block) => block.type === type)
}

function isPreamble({ message }) {
  return message.content[0].text === PREAMBLE
}

function turnsIn(transcript) {
  const turns = []
  for (const entry of transcript) {
    if (/^order-/.test(entry.message.content)) turns.push([])
    turns.at(-1)?.push(entry)
  }
  return turns
}

function faultOf({ name, seen, error }, turn = [], paid) {
  if (error) return `ended in: ${error.message}`
  if (seen.at(-1)?.result !== `Settled ${name}.`) return 'has no result'
  if (turn[0]?.message.content !== `${name}!`) return 'is not in its place in the transcript'
  const recorded = turn.slice(1).map(({ uuid }) => uuid)
  const told = seen
    .filter(({ message, parent_tool_use_id, isSynthetic }) => message?.role && !parent_tool_use_id && !isSynthetic)
    .filter((each) => recorded.includes(each.uuid) || !isPreamble(each))
  if (String(told.map(({ uuid }) => uuid)) !== String(recorded)) return 'told its client other than its transcript'
  if (turn.some((each, index) => isPreamble(each) && turn[index + 1]?.message.id !== each.message.id)) {
    return 'has half a reply in its history'
  }

  const made = blocksIn(turn, 'tool_use').filter(({ name }) => name !== 'Agent')
  const results = blocksIn(turn, 'tool_result')
  if (made.length !== PAYMENTS_PER_PROMPT) return `has ${made.length} calls on record`
  for (const { id, input } of made) {
    const [result, ...more] = results.filter(({ tool_use_id }) => tool_use_id === id)
    if (!result || more.length > 0) return 'has a call without exactly one result'
    if (result.is_error ? !/may or may not/.test(result.content) : !paid.has(input.id)) {
      return `has a false result: ${JSON.stringify(result.content)}`
    }
  }
}

/** The scripted model refuses a history that the API would. */
async function faultInResuming(orders, transcript, folder, place) {
  if (transcript.length === 0) return 'has no transcript'
  const model = scriptedModel([says('All settled.')])
  const own = { cwd: folder, env: { HOME: folder }, model: 'claude-sonnet-4-6', settingSources: [], tools: [] }
  const options = { ...own, ...place, ...model.options, persistSession: false, resume: orders[0].ticket.sessionId }
  try {
    for await (const _ of query({ prompt: 'Is anything open?', options }));
    model.expectScriptUsedUp()
  } catch (error) {
    return `does not resume: ${error.message}`
  }
  const forgotten = orders.find(({ seen }) => !model.requests[0].text.includes(seen.at(-1)?.result))
  return forgotten && `resumes without ${forgotten.name}`
}
