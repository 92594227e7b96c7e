// The second look: a fresh context tries to disprove a finding. Only a reasoned refutation takes it out.
import type { ReviewJob } from './agents.js'
import type { FindingEntry } from './findings.js'
import type { Plan } from './plan.js'
import { VERIFY_PROMPT, writeQuestion } from './prompt.js'

const SCHEMA = {
  type: 'object',
  properties: {
    reason: { type: 'string', description: 'What you saw and where, in a sentence or two' },
    verdict: { type: 'string', enum: ['confirmed', 'refuted', 'unsure'] },
  },
  required: ['reason', 'verdict'],
}

export function createVerifyJob(
  entry: FindingEntry,
  number: number,
  plan: Plan,
  onEnd: (name: string) => void,
): ReviewJob {
  const prompt = writeQuestion(entry, plan.instructions)
  const name = `check ${number}`
  return {
    name,
    prompt,
    cost: plan.estimate(prompt),
    options: {
      systemPrompt: [VERIFY_PROMPT, ...plan.baseInstructions].join('\n\n'),
      outputFormat: { type: 'json_schema', schema: SCHEMA },
    },
    settle({ result }) {
      const answer = result?.subtype === 'success' ? result.structured_output : undefined
      const { verdict, reason = '' } = (answer ?? {}) as { verdict?: string; reason?: string }
      if (verdict === 'refuted' && reason.trim()) Object.assign(entry, { list: 'disproved', reason: reason.trim() })
      else entry.finding.secondLook = verdict === 'confirmed' ? 'confirmed' : verdict ? 'unsure' : 'failed'
      if (entry.list !== 'disproved' && reason.trim()) entry.finding.secondLookReason = reason.trim()
      if (verdict === 'confirmed') delete entry.finding.uncertain
      onEnd(name)
      return verdict !== undefined
    },
  }
}
