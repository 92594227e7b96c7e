// One prompt in, and its answer out as text or JSON.
import { once } from 'node:events'
import { addAbortSignal } from 'node:stream'
import type { Options, SDKMessage, SDKResultMessage } from '../api/index.js'
import { readStreamText } from '../config/flags/values.js'
import { plainText } from '../presentation/plain.js'
import { query } from '../query/query.js'
import { withDeadline } from '../util/deadline.js'
import type { Invocation } from './arguments.js'
import { send, warn } from './output.js'
import { keepingRecordedPrompt, streamMessages } from './run-query.js'

/** Programs often leave a child's stdin open with nothing to say. */
const STDIN_WAIT_SECONDS = 3

export async function runSession(invocation: Invocation, options: Options, signal: AbortSignal): Promise<number> {
  const { outputFormat, verbose } = invocation
  if (options.permissionPromptToolName === 'stdio' || invocation.sessionMirror) {
    throw new Error('--permission-prompt-tool stdio and --session-mirror need --input-format stream-json.')
  }
  const prompt = await readPrompt(invocation.prompt, signal)
  const messages: SDKMessage[] = []
  let result: SDKResultMessage | undefined
  function show(message: SDKMessage): void {
    if (message.type === 'result') result = message
    if (outputFormat === 'stream-json') send(message)
    else if (outputFormat === 'json' && verbose) messages.push(message)
  }

  const code = await streamMessages(query({ prompt, options: keepingRecordedPrompt(options) }), show, signal)
  if (result && outputFormat === 'json') send(verbose ? messages : result)
  if (result && outputFormat === 'text') printText(result)
  return code
}

async function readPrompt(argument: string | undefined, signal: AbortSignal): Promise<string> {
  const isPiped = !process.stdin.isTTY && (!argument || (await hasInput(signal)))
  const piped = isPiped ? await readStreamText(addAbortSignal(signal, process.stdin), 'The prompt on stdin') : ''
  const prompt = [argument ?? '', piped].filter((part) => part.trim()).join('\n')
  if (prompt) return prompt
  throw new Error('There is no prompt. Give it on stdin, or as an argument ahead of any flag that takes a list.')
}

async function hasInput(signal: AbortSignal): Promise<boolean> {
  const limit = { ms: STDIN_WAIT_SECONDS * 1000, signals: [signal] }
  try {
    await withDeadline(limit, (signal) =>
      Promise.any(['readable', 'end'].map((event) => once(process.stdin, event, { signal }))),
    )
    return true
  } catch {
    signal.throwIfAborted()
    warn(
      `Nothing came on stdin in ${STDIN_WAIT_SECONDS} s, so it is not read. To wait for it, pipe in the whole prompt; to skip the wait, add < /dev/null.`,
    )
    return false
  }
}

function printText(result: SDKResultMessage): void {
  const answer = result.subtype === 'success' ? answerText(result) : result.errors.join(' ')
  const text = result.is_error ? `Error: ${answer}` : answer
  process.stdout.write(`${process.stdout.isTTY ? plainText(text) : text}\n`)
  // Whoever sent the answer to a file would not see why there is none.
  if (result.is_error && process.stderr.isTTY && !process.stdout.isTTY) warn(answer)
}

function answerText({ result, structured_output }: Extract<SDKResultMessage, { subtype: 'success' }>): string {
  return structured_output === undefined ? result : JSON.stringify(structured_output)
}
