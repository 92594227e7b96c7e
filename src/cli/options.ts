import type { Options } from '../api/index.js'
import { type GivenFlag, withFlags } from '../config/flags/flags.js'
import { readProcessVariables } from '../config/index.js'
import { onAbort } from '../util/abort.js'
import { warn } from './output.js'

/** The program's own defaults, with the flags on top. */
export function loadOptions(flags: GivenFlag[], signal: AbortSignal): Promise<Options> {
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
  return withFlags(defaults, flags)
}
