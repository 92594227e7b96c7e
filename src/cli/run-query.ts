import { AgentKernelError } from '../api/errors.js'
import type { Options, SDKMessage } from '../api/index.js'
import { drained } from './output.js'

/**
 * Hands each message to `show`, and resolves to the exit code. Throws any error that a result message has not already
 * reported.
 */
export async function streamMessages(
  query: AsyncIterable<SDKMessage>,
  show: (message: SDKMessage) => void,
  signal: AbortSignal,
): Promise<number> {
  try {
    for await (const message of query) {
      show(message)
      await drained(signal)
    }
    return 0
  } catch (error) {
    if (error instanceof AgentKernelError && error.code === 'run_failed') return 1
    throw error
  }
}

/** Unless it is given a prompt of its own or an addition to the preset, a resumed session keeps the one it had. */
export function keepingRecordedPrompt(options: Options): Options {
  const { systemPrompt: prompt, agent } = options
  const isBarePreset = typeof prompt === 'object' && 'preset' in prompt && !prompt.append
  return isBarePreset && !agent ? { ...options, systemPrompt: { snapshot: true, ...prompt } } : options
}
