import { createStartFailure } from '../agent/results.js'
import { AgentKernelError } from '../api/errors.js'
import { withoutAbsent } from '../config/index.js'
import { pace } from '../util/pace.js'
import { buildQuery, type QueryParts } from './build.js'
import type { QueryRunner } from './driver.js'

/** Runs the agent in the caller's process. */
export const IN_PROCESS: QueryRunner<QueryParts> = {
  async start(channel, given) {
    await pace()
    // This one flag is common, and is read where it is used, so that it does not cost the loading of all the others.
    const hasFlags = Object.keys(given.options.extraArgs ?? {}).some((name) => name !== 'replay-user-messages')
    if (!hasFlags) return buildQuery(channel, given)

    const { withExtraArgs } = await import('../config/flags/extra-args.js')
    const options = withoutAbsent(await withExtraArgs(given.options))
    channel.updateOptions(options)
    return buildQuery(channel, { ...given, options })
  },

  async run(channel, ready) {
    try {
      const { conversation } = await ready
      await conversation.run()
      const result = conversation.lastResult
      if (result?.is_error) {
        throw new AgentKernelError('run_failed', 'errors' in result ? result.errors.join(' ') : result.result)
      }
    } catch (error) {
      const code = error instanceof AgentKernelError && error.code
      if (code === 'session_not_found' || code === 'provider_failed') {
        channel.emit(createStartFailure((error as Error).message))
      }
      throw error
    }
  },
}
