import type { Block, Message } from '../api/wire.js'
import { NOTES, runningCommandsNote } from '../prompt/notes.js'
import { mergeTurns } from './requests.js'

const WARNINGS = [runningCommandsNote('$1').replace(/\$1.*/, ''), NOTES.commandEnded]

/**
 * A model that answers while a background command runs is asked for its answer once more. A script or a recording
 * with no reply for that stands by its answer, which this returns. For any other request it returns `undefined`.
 */
export function findAnswerToRepeat(messages: readonly Message[]): Block[] | undefined {
  const [answer, last] = mergeTurns(messages).slice(-2)
  const isWarning = (block: Block): boolean =>
    block.type === 'text' && WARNINGS.some((text) => block.text.includes(text))
  if (!answer || !last?.content.some(isWarning)) return undefined
  return answer.content.flatMap((block) => (block.type === 'text' ? { type: 'text', text: block.text } : []))
}
