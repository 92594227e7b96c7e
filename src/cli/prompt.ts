// What the program does when no command is named: one query, over flags, stdin and stdout.

import type { Options } from '../api/index.js'
import { withFlags } from '../config/flags/flags.js'
import { readProcessVariables } from '../config/index.js'
import { onAbort } from '../util/abort.js'
import { type Invocation, parseArguments } from './arguments.js'
import { warn } from './output.js'

export async function run(args: string[], signal: AbortSignal): Promise<number> {
  const { stdin, stdout, env } = process
  const isTerminal = Boolean(stdin.isTTY && stdout.isTTY) && env.TERM !== 'dumb'
  const invocation = parseArguments(args.length === 0 && stdin.isTTY && !isTerminal ? ['--help'] : args, isTerminal)
  if (!invocation) return 0

  const abortController = new AbortController()
  onAbort(signal, () => abortController.abort())
  const variables = readProcessVariables()
  const defaults: Options = {
    abortController,
    stderr: warn,
    systemPrompt: { type: 'preset', preset: 'claude_code' },
    enableFileCheckpointing: variables.CLAUDE_CODE_ENABLE_SDK_FILE_CHECKPOINTING ?? false,
    toolConfig: { askUserQuestion: { previewFormat: variables.CLAUDE_CODE_QUESTION_PREVIEW_FORMAT } },
  }
  const options = await withFlags(defaults, invocation.flags)
  try {
    const { runSession } = await loadRunner(invocation)
    return await runSession(invocation, options, signal)
  } finally {
    // A writer who keeps the pipe open must not keep the program alive.
    stdin.destroy()
  }
}

function loadRunner({
  isInteractive,
  inputFormat,
}: Invocation): Promise<Pick<typeof import('./print.js'), 'runSession'>> {
  if (isInteractive) return import('./interactive.js')
  return inputFormat === 'stream-json' ? import('./protocol/session.js') : import('./print.js')
}
