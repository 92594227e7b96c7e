import { spawnSync } from 'node:child_process'
import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { query } from 'agent-kernel'
import { withFolder } from './folder.mjs'

const USUAL = { permissionMode: 'acceptEdits', settingSources: [], persistSession: false }
const LONGEST_CHECK_MS = 30_000

/** Gives a task to the model in a new folder. `ending` says why a run gave no answer. */
export function attempt(task, options = {}, onMessage = () => {}) {
  return withFolder(task.files, async (cwd) => {
    const own = typeof task.options === 'function' ? task.options() : task.options
    let model
    for await (const message of query({ prompt: task.prompt, options: { ...USUAL, ...own, ...options, cwd } })) {
      onMessage(message)
      if (message.subtype === 'init') model = message.model
      if (message.type === 'result') return { model, ...scored(task, message, cwd) }
    }
    throw new Error(`The task ${task.name} ended without a result.`)
  })
}

function scored(task, result, cwd) {
  const outcome = {
    answer: result.result ?? '',
    structured: result.structured_output,
    denials: result.permission_denials,
    read: (name) => (existsSync(join(cwd, name)) ? readFileSync(join(cwd, name), 'utf8') : undefined),
    // The model wrote some of this code, so it gets none of the environment.
    runs: (script) =>
      spawnSync(process.execPath, ['--input-type=module', '-e', script], { cwd, env: {}, timeout: LONGEST_CHECK_MS })
        .status === 0,
  }
  const { input_tokens, cache_creation_input_tokens, cache_read_input_tokens, output_tokens } = result.usage
  return {
    passed: !result.is_error && task.check(outcome),
    ending: result.is_error ? (result.result ?? result.errors.join(' ')) : undefined,
    isProviderFault: result.terminal_reason === 'api_error',
    turns: result.num_turns,
    input: input_tokens + cache_creation_input_tokens,
    cached: cache_read_input_tokens,
    output: output_tokens,
    cost: result.total_cost_usd,
  }
}
