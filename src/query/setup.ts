import type { Options } from '../api/index.js'
import type { ModelSpec } from '../api/provider.js'
import { chooseModelName, resolveModel } from '../config/index.js'
import { environmentOf } from '../util/objects.js'
import { Line } from './line.js'
import { createRuntime, type Runtime } from './runtime.js'

export interface Setup {
  runtime: Runtime
  model: ModelSpec
}

/** What a query with these options would work with. No session begins, and no hook or server runs. */
export async function setupOf(options: Options & { cwd: string }): Promise<Setup> {
  const env = environmentOf(options.env ?? process.env)
  const line = new Line(options, env)
  try {
    const runtime = await createRuntime(options, env, options.cwd, line)
    return { runtime, model: resolveModel(runtime.config, chooseModelName(runtime.config)) }
  } finally {
    await line.cleanUp()
  }
}
