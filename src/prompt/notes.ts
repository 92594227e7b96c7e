import type { ImageSize } from '../util/images/types.js'

/** What the loop says to the model when a reply or a call did not go as it should. */
export const NOTES = {
  cutOff: 'Your reply hit the output limit. Go on from where it stopped, without repeating it, and in smaller pieces.',
  empty: 'Your reply was empty. Go on with the task, or give your answer.',
  refused: 'Your reply was withheld. Do the parts of the task that you can, and say briefly what you cannot.',
  structuredOutput: 'Give your answer by calling the StructuredOutput tool. Text alone is not passed on.',
  interrupted: 'The user interrupted you here.',
  callCutOff: 'Not run: the reply ended before it was complete. Make the call again, with less input if it was long.',
  callSkipped: 'Not run: the turn ended first.',
  callInterrupted: 'The user interrupted this call. It may have taken effect in part.',
  callOverBudget: 'Not run: the budget is used up.',
  commandEnded:
    'A background command ended while you were writing. Check its outcome, then give your whole answer again.',
  noOutput: '(no output)',
} as const

export function lostTaskNote(id: string, description: string): string {
  return `The background task ${id} (${description}) was lost when the session stopped, and will not report. It may have done part of its work. Check that, and start it again if it is still needed.`
}

export function runningCommandsNote(commands: string): string {
  return `These background commands are still running, and will be killed when you end your next reply: ${commands}. You will not hear of them again. If you need the outcome of one, wait for it now, with TaskOutput or else with a Bash command. Otherwise give your whole answer again, and say what was left unfinished.`
}

export function savedOutputNote(preview: string, length: number, path: string): string {
  return `The result has ${length} characters and is saved in ${path}\nUse Grep, or Read with offset and limit, to see more than this start:\n\n${preview}`
}

export function refusedMediaNote(reason: string): string {
  return `The API refused a request, so some images or documents above are left out. It said:\n${reason}\nDo not load the same set again: take fewer at a time, some pages of a PDF, or its text. Tell the user of any that you needed and could not see.`
}

export function scaledImageNote(from: string, to: string): string {
  return `An image of ${from} pixels is shown at ${to}. Scale any coordinates back, and crop the original to see more detail.`
}

/** Empty if the image has kept its size. */
export function describeScaling(original: ImageSize, shown: ImageSize): string {
  if (shown.width * shown.height === original.width * original.height) return ''
  // A photo that was stored on its side is shown upright.
  const isTurned = original.width > original.height !== shown.width > shown.height
  const from = isTurned ? `${original.height}x${original.width}` : `${original.width}x${original.height}`
  return scaledImageNote(from, `${shown.width}x${shown.height}`)
}
