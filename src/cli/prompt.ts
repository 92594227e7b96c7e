// What the program does when no command is named: one query, over flags, stdin and stdout.
import type { Options } from '../api/index.js'
import { withFlags } from '../config/flags/flags.js'
import { onAbort } from '../util/abort.js'
import { isOn } from '../util/objects.js'
import { parseArguments } from './arguments.js'
import { warn } from './output.js'

const PREVIEW_FORMATS = ['markdown', 'html'] as const

export async function run(args: string[], signal: AbortSignal): Promise<number> {
  const invocation = parseArguments(args.length === 0 && process.stdin.isTTY ? ['--help'] : args)
  if (!invocation) return 0

  const abortController = new AbortController()
  onAbort(signal, () => abortController.abort())
  const previewFormat = PREVIEW_FORMATS.find((format) => format === process.env.CLAUDE_CODE_QUESTION_PREVIEW_FORMAT)
  const defaults: Options = {
    abortController,
    stderr: warn,
    systemPrompt: { type: 'preset', preset: 'claude_code' },
    enableFileCheckpointing: isOn(process.env.CLAUDE_CODE_ENABLE_SDK_FILE_CHECKPOINTING),
    toolConfig: { askUserQuestion: { previewFormat } },
  }
  const options = await withFlags(defaults, invocation.flags)
  try {
    const { converse } = await (invocation.inputFormat === 'stream-json'
      ? import('./protocol/session.js')
      : import('./print.js'))
    return await converse(invocation, options, signal)
  } finally {
    // A writer who keeps the pipe open must not keep the program alive.
    process.stdin.destroy()
  }
}
