// The built-in texts of this release, which a recording must not depend on. They are taken from the code that sends
// them, so rewording one needs no change here. A new one needs a line, unless it is a note or a built-in agent.
import { classifierQuestion } from '../permissions/classifier.js'
import type { InstructionFile, Skill } from '../ports/project.js'
import { BUILT_IN_AGENTS } from '../prompt/agents.js'
import {
  lostTaskNote,
  NOTES,
  refusedMediaNote,
  runningCommandsNote,
  savedOutputNote,
  scaledImageNote,
} from '../prompt/notes.js'
import { aboutOutputStyle } from '../prompt/output-styles.js'
import {
  aboutAgents,
  aboutDeferredTools,
  aboutEnvironment,
  aboutInstructions,
  aboutMention,
  aboutPlanMode,
  aboutRepository,
  aboutSkills,
  quotedReport,
  reminder,
  withdrawn,
} from '../prompt/reminders.js'
import { carriedOver, summaryMessage, summaryRequest } from '../prompt/summary.js'
import { buildSubagentPrompt, buildSystemPrompt } from '../prompt/system.js'
import { READ_PAGE_PROMPT, SEARCH_PROMPT } from '../prompt/web.js'
import { NO_RESULT } from '../transcript/history.js'

/**
 * Texts by a name that recordings store, so it may never change. Each text is whole lines, with `$1`, `$2` and `$3`
 * for what is filled in, which is still compared. Those under `omitted` may also come and go.
 */
export type Wording = Readonly<Record<string, readonly string[]>>

const heading = (listing: string): string => listing.slice(0, listing.indexOf('\n'))

export function listCurrentWording(): Wording {
  const agentLines = aboutAgents(BUILT_IN_AGENTS).split('\n').slice(1)
  const agentPrompts = Object.entries(BUILT_IN_AGENTS).map(([name, { prompt }]) => [`agent ${name}`, [prompt]])
  const call = { name: '', input: {} }
  return {
    // First, because other texts are inside it.
    reminder: [reminder('$1')],
    omitted: [
      ...Object.values(NOTES),
      NO_RESULT,
      lostTaskNote('$1', '$2'),
      refusedMediaNote('$1'),
      scaledImageNote('$1', '$2'),
      runningCommandsNote('$1'),
      carriedOver('$1'),
      ...(['clean', 'dirty', 'unknown'] as const).map((state) => aboutRepository('$1', state)),
      aboutMention('$1', '$2'),
      ...agentLines,
      aboutOutputStyle('$1'),
    ],
    'minimal prompt': buildSystemPrompt(undefined),
    'coding prompt': buildSystemPrompt({ type: 'preset', preset: 'claude_code' }),
    subagent: buildSubagentPrompt(''),
    ...Object.fromEntries(agentPrompts),
    environment: [['$1'], ['$1', '$2']].map((folders) => aboutEnvironment(folders, 'linux', new Date(2000, 0))),
    instructions: [aboutInstructions([{ path: '$1', text: '$2' } as InstructionFile])],
    'plan mode': [undefined, '$1'].flatMap((steps) => [aboutPlanMode(steps, true), aboutPlanMode(steps, false)]),
    agents: [heading(aboutAgents(BUILT_IN_AGENTS))],
    skills: [heading(aboutSkills([{ name: '', description: '' } as Skill]))],
    'deferred tools': [heading(aboutDeferredTools(['']))],
    withdrawn: [withdrawn('$1')],
    report: [quotedReport('$1')],
    'long result': [savedOutputNote('$3', 0, '$2').replace('0', () => '$1')],
    'summary request': [summaryRequest(undefined), summaryRequest('$1')],
    summary: [summaryMessage('$1')],
    classifier: [classifierQuestion({ userTexts: [], earlierCalls: [], call, cwd: '' }).system],
    'read page': [READ_PAGE_PROMPT],
    search: [SEARCH_PROMPT],
  }
}
