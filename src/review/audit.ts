import { type FileHandle, mkdir, open } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { dirname, join, resolve } from 'node:path'
import type { HookInput } from '../index.js'
import { toSafeJson } from '../presentation/plain.js'
import { errorMessage } from '../util/text.js'

/**
 * A line of JSON for each call, written before the model is told how the call went. Its fields are `version` (1),
 * `time`, the review's `sessionId`, the `agent` and its `agentSessionId`, `tool`, `input`, `outcome` and perhaps a
 * `reason`.
 */
export class AuditLog {
  readonly path: string
  /** The review's own id, which its first session has too. */
  readonly sessionId: string
  /** Set once a line could not be written. */
  failure: string | undefined
  readonly #file: FileHandle
  #written = Promise.resolve()

  private constructor(path: string, sessionId: string, file: FileHandle) {
    this.path = path
    this.sessionId = sessionId
    this.#file = file
  }

  static async open(path: string, sessionId: string): Promise<AuditLog> {
    try {
      await mkdir(dirname(path), { recursive: true })
      return new AuditLog(resolve(path), sessionId, await open(path, 'a', 0o600))
    } catch (cause) {
      throw new Error(`The audit log cannot be written: ${errorMessage(cause)}`, { cause })
    }
  }

  /** Never in the project, where a link could lead it elsewhere. A CI job often has no home to write to. */
  static openDefault(configDir: string, sessionId: string): Promise<AuditLog> {
    return AuditLog.open(join(configDir, 'reviews', `${sessionId}.jsonl`), sessionId).catch(() =>
      AuditLog.open(join(tmpdir(), `agent-kernel-review-${sessionId}.jsonl`), sessionId),
    )
  }

  async record(call: HookInput, agent: string): Promise<void> {
    const outcome = describeOutcome(call)
    if (!outcome || !('tool_input' in call)) return
    const { session_id: agentSessionId, tool_name: tool, tool_input: input } = call
    const entry = {
      version: 1,
      time: new Date().toISOString(),
      sessionId: this.sessionId,
      agent,
      agentSessionId,
      tool,
      input,
      ...outcome,
    }
    // One after another, because a long line takes several writes.
    this.#written = this.#written.then(() => this.#file.appendFile(`${toSafeJson(entry)}\n`))
    await this.#written.catch((error) => {
      this.failure ??= `The audit log cannot be written: ${errorMessage(error)}`
    })
  }

  close(): Promise<void> {
    return this.#file.close()
  }
}

function describeOutcome(call: HookInput): { outcome: string; reason?: string } | undefined {
  if (call.hook_event_name === 'PermissionDenied') return { outcome: 'refused', reason: call.reason }
  if (call.hook_event_name === 'PostToolUseFailure') return { outcome: 'failed', reason: call.error }
  return call.hook_event_name === 'PostToolUse' ? { outcome: 'done' } : undefined
}
