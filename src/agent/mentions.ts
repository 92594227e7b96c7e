// `@path` in a prompt. Each file is read by a call that passes the same rules and hooks as the model's own.
import type { Block, ToolContent } from '../api/wire.js'
import type { Agent, AgentScope } from '../loop/agent.js'
import { createToolContext, runNestedCall } from '../loop/tool-call/context.js'
import { resultText } from '../loop/tool-call/result-size.js'
import type { ToolContext, ToolInput } from '../ports/tool.js'
import { aboutMention, reminder } from '../prompt/reminders.js'
import { absolute } from '../tools/files/paths.js'
import { withoutClosingPunctuation } from '../util/text.js'

const MENTION = /(?<=^|\s)@(?:"([^"\n]{1,1024})"|(\S{1,1024}))/g
const LINE_RANGE = /#L([1-9]\d*)(?:-L?(\d+))?$/
/** Most are not paths at all, in a prompt that holds code. */
const MAX_LOOKUPS = 200
const MAX_ATTACHMENTS = 20

interface Attachment {
  path: string
  content: ToolContent
}

/** What is missing, refused or past the limits stays plain text, which the model can follow up with its own calls. */
export async function readMentions(scope: AgentScope, text: string): Promise<Attachment[]> {
  const mentions = findMentions(text)
  if (mentions.size === 0) return []

  const context = createToolContext(scope, '')
  const attachments = new Map<string, Attachment>()
  let room = context.maxResultChars
  for (const mention of mentions) {
    if (room <= 0 || attachments.size === MAX_ATTACHMENTS) break
    try {
      const call = await chooseCall(mention, context)
      if (!call || !scope.agent.tools.has(call.tool)) continue
      const key = JSON.stringify(call)
      if (attachments.has(key)) continue
      const content = await runNestedCall(scope, call.tool, call.input)
      attachments.set(key, { path: call.path, content })
      room -= resultText(content).length
    } catch {
      scope.signal.throwIfAborted()
    }
  }
  return [...attachments.values()]
}

export async function recordMentions(agent: Agent, attachments: readonly Attachment[]): Promise<void> {
  for (const { path, content } of attachments) {
    await agent.reminders.recordNestedInstructions(path)
    const media = typeof content === 'string' ? [] : (content.filter(({ type }) => type !== 'text') as Block[])
    const text = reminder(aboutMention(path, resultText(content)))
    agent.transcript.add({
      type: 'user',
      message: { role: 'user', content: [{ type: 'text', text }, ...media] },
      isMeta: true,
    })
  }
}

function findMentions(text: string): Set<string> {
  const mentions = new Set<string>()
  for (const [, quoted, bare = ''] of text.matchAll(MENTION)) {
    const mention = quoted ?? withoutClosingPunctuation(bare)
    if (/[\p{L}\d]/u.test(mention)) mentions.add(mention)
    if (mentions.size === MAX_LOOKUPS) break
  }
  return mentions
}

/** `undefined` if nothing has that path, so that a person's handle or a decorator fires no hook and asks nobody. */
async function chooseCall(
  mention: string,
  context: ToolContext,
): Promise<{ path: string; tool: string; input: ToolInput } | undefined> {
  const [, first, last = first] = LINE_RANGE.exec(mention) ?? []
  const path = absolute(mention.replace(LINE_RANGE, ''), context)
  const info = await context.workspace.host.stat(path)
  if (!info) return undefined
  if (info.kind === 'folder') return { path, tool: 'Glob', input: { path, pattern: '*' } }
  const lines = first && { offset: Number(first), limit: Math.max(1, Number(last) - Number(first) + 1) }
  return { path, tool: 'Read', input: { file_path: path, ...lines } }
}
