// The first look: one agent for each group, which reports through a tool that keeps what it is given.
import * as z from 'zod'
import { createSdkMcpServer, type SdkMcpToolDefinition, tool } from '../index.js'
import { head, plural } from '../util/text.js'
import type { ReviewJob } from './agents.js'
import { CHANGE_FINDING_SCHEMA, FINDING_SCHEMA, isYes, parseClaims } from './claims.js'
import type { Findings } from './findings.js'
import type { Group } from './groups.js'
import type { Plan } from './plan.js'
import { REPORT_MISSING } from './prompt.js'

export const REPORT_TOOL = 'mcp__review__report'

const MAX_QUOTED_CHARS = 1000
/** A model that keeps missing the form is not paid to go on. */
const MAX_CORRECTIONS = 2
const MAX_MALFORMED = 5

type ToolResult = Awaited<ReturnType<SdkMcpToolDefinition['handler']>>

/** `onEnd` is given the reason if the group does not count as reviewed. */
export function createSearchJob(
  group: Group,
  plan: Plan,
  findings: Findings,
  onEnd: (failure: string | undefined, hasRun: boolean) => void,
): ReviewJob {
  let state: 'silent' | 'more to come' | 'reported' | 'done' = 'silent'
  let [corrections, malformed] = [0, 0]
  let awaitsCorrection = false

  async function report(input: { findings?: unknown; done?: unknown }): Promise<ToolResult> {
    const claims = parseClaims(input.findings)
    if (!claims) {
      // What it held may have been findings, so an earlier "done" no longer stands.
      state = 'more to come'
      malformed++
      return { isError: true, content: [{ type: 'text', text: 'Nothing was recorded: findings must be a list.' }] }
    }
    const objections = await findings.add(claims, group)
    const faults = objections.map(
      ({ claim, reason }) => `- "${claim.title}" at ${claim.file}:${claim.line}: ${reason}.`,
    )
    if (isYes(input.done)) state = 'done'
    else if (state !== 'done') state = (input.done ?? undefined) === undefined ? 'reported' : 'more to come'
    awaitsCorrection ||= faults.length > 0 && corrections++ < MAX_CORRECTIONS

    const kept = `Recorded ${plural(claims.length - faults.length, 'finding')}.`
    const advice = 'To correct one of these others, send just that one again under the same title. Then carry on:'
    return { content: [{ type: 'text', text: faults.length > 0 ? [`${kept} ${advice}`, ...faults].join('\n') : kept }] }
  }

  // The model is shown a strict schema with both fields required, and nothing is refused for missing it.
  const items = plan.subject.change ? CHANGE_FINDING_SCHEMA : FINDING_SCHEMA
  const shape = {
    findings: z.unknown().catch(undefined).meta({ type: 'array', items }),
    done: z
      .unknown()
      .catch(undefined)
      .meta({ type: 'boolean', description: 'You have gone through all of your files' }),
  }
  const description = 'Record findings. Each call adds to those before it, so give each finding once.'
  const server = createSdkMcpServer({
    name: 'review',
    alwaysLoad: true,
    tools: [tool('report', description, shape, report)],
  })

  const prompt = plan.writeAssignment(group)
  return {
    name: `group ${group.number}`,
    prompt,
    cost: plan.estimate(prompt),
    options: { systemPrompt: plan.systemPrompt, mcpServers: { review: server }, allowedTools: [REPORT_TOOL] },
    isFinished() {
      const isFinished = (state === 'done' && !awaitsCorrection) || malformed >= MAX_MALFORMED
      awaitsCorrection = false
      return isFinished
    },
    objectToEnd: () => (state === 'silent' || state === 'more to come' ? REPORT_MISSING : undefined),
    settle({ result, failure }) {
      const hasEnded = !failure && result?.subtype === 'success' && result.terminal_reason === 'completed'
      const isReviewed = state === 'done' || (state === 'reported' && hasEnded)
      const said = result?.subtype === 'success' && head(result.result, MAX_QUOTED_CHARS)
      const reason =
        malformed >= MAX_MALFORMED
          ? "The model's findings kept missing the schema."
          : `The model ended without finishing its report.${said ? ` It said: ${said}` : ''}`
      onEnd(isReviewed ? undefined : (failure ?? reason), result !== undefined)
      return isReviewed
    },
  }
}
