// What a compaction passes on word for word, because a summary may lose it and the work depends on it.
import { reminder } from '../../prompt/reminders.js'
import { carriedOver, withoutMiddle } from '../../prompt/summary.js'
import { isPrompt, type TreeEntry, toBlocks } from '../../transcript/entries.js'
import { collectWithdrawn } from '../../transcript/history.js'
import type { Agent } from '../agent.js'

/** Stored in transcripts, where the next compaction finds the text again. */
const LAST_PROMPT = 'the last prompt'

/** The texts that go with a summary, by topic. Each is cut to about `maxChars`. */
export async function collectCarryOver(
  agent: Agent,
  kept: readonly TreeEntry[],
  maxChars: number,
): Promise<Map<string, string>> {
  const { chain, history } = agent.transcript
  const withdrawn = collectWithdrawn(chain)
  const prompt = chain.findLast((entry) => isPrompt(entry) && !withdrawn.has(entry.uuid) && extractText(entry))
  const texts = new Map<string, string>()
  const add = (topic: string, heading: string, text: string): void => {
    if (text) texts.set(topic, reminder(carriedOver(`${heading}\n${withoutMiddle(text, maxChars)}`)))
  }

  const { skills, taskList, running } = await agent.describeWork()
  // The text of a /command is both a skill and a prompt.
  const known = (prompt ? [prompt, ...kept] : kept).map(extractText)
  const otherSkills = skills.filter(({ text }) => !known.some((each) => each.includes(text.trim())))
  add('skills in use', 'The skills that you have loaded, the latest first:', formatSkills(otherSkills, maxChars))
  add('the task list', 'Your task list:', taskList)
  add('running work', 'Running in the background, so do not start it again:', running)

  const earlier = history.told.get(LAST_PROMPT)
  if (!prompt && earlier) texts.set(LAST_PROMPT, earlier)
  if (prompt && !kept.includes(prompt)) {
    add(LAST_PROMPT, "The user's last message. The summary says how far you are with it:", extractText(prompt))
  }
  return texts
}

/** Half a procedure would mislead, so a skill is passed on whole or by its name alone. */
function formatSkills(skills: readonly { name: string; text: string }[], maxChars: number): string {
  const whole: string[] = []
  const tooLong: string[] = []
  let room = maxChars - skills.reduce((sum, { name }) => sum + name.length + 2, 100)
  for (const { name, text } of skills) {
    const quoted = `<skill name="${name}">\n${text.trim()}\n</skill>`
    if (quoted.length >= room) {
      tooLong.push(name)
    } else {
      whole.push(quoted)
      room -= quoted.length + 1
    }
  }
  if (tooLong.length > 0) whole.push(`Too long to repeat, so load them again if you need them: ${tooLong.join(', ')}`)
  return whole.join('\n')
}

function extractText(entry: TreeEntry): string {
  const blocks = entry.type === 'user' ? toBlocks(entry.message.content) : []
  return blocks.flatMap((block) => (block.type === 'text' ? block.text : [])).join('\n')
}
