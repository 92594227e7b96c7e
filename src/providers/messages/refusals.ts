// An ARN or a deployment's name does not say which model is behind it, and a gateway does not say which betas it takes.
// Only a refusal does.
import { isDeepStrictEqual } from 'node:util'
import { ProviderError } from '../../api/errors.js'
import type { Provider } from '../../api/provider.js'
import { type ClaudeModel, type ClaudeRequest, claudeModel } from '../models.js'
import type { OnEvent } from './events.js'
import { resolveReasoning } from './thinking.js'

const REFUSED_DISPLAY = /thinking\S*\.display|thinking-display|invalid beta flag/i
const REFUSED_THINKING = /\badaptive\b|thinking\.(type|enabled)|not support.{0,20}thinking/i
const REFUSED_EFFORT = /\beffort\b|output_config/i
const OUTPUT_LIMIT = /max_tokens: \d+ > (\d+)|maximum tokens.{0,60}limit of (\d+)/i

/** Sends a request again without what was refused, and remembers the form that worked for the model's later requests. */
export function learnFromRefusals(
  send: (request: ClaudeRequest, onEvent: OnEvent) => Promise<void>,
): Provider['stream'] {
  const learned = new Map<string, ClaudeModel>()
  return async (request, onEvent) => {
    const { id } = request.model
    const known = learned.get(id) ?? claudeModel(id)
    let traits = known
    for (;;) {
      try {
        await send({ traits, ...request }, onEvent)
        if (traits !== known) learned.set(id, traits)
        return
      } catch (error) {
        if (!(error instanceof ProviderError) || error.status !== 400) throw error
        const revised = revise(traits, error.message)
        if (
          isDeepStrictEqual(resolveReasoning({ ...request, traits: revised }), resolveReasoning({ ...request, traits }))
        )
          throw error
        traits = revised
      }
    }
  }
}

/** Each revision only takes something away, so the attempts come to an end. */
function revise(traits: ClaudeModel, refusal: string): ClaudeModel {
  if (REFUSED_DISPLAY.test(refusal)) return { ...traits, hasUpdates: false }
  if (!traits.isUnlisted) return traits

  const [, limit, bedrockLimit] = OUTPUT_LIMIT.exec(refusal) ?? []
  const outputLimit = Number(limit ?? bedrockLimit)
  if (outputLimit < traits.outputLimit) return { ...traits, outputLimit }
  if (REFUSED_THINKING.test(refusal)) {
    const thinking = traits.thinking === 'adaptive' ? 'budget' : undefined
    return { ...traits, thinking, hasUpdates: false }
  }
  return REFUSED_EFFORT.test(refusal) ? { ...traits, efforts: [] } : traits
}
