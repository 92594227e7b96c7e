import { type FileHandle, mkdir, open } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { dirname, join, resolve } from 'node:path'
import type { HookInput } from '../api/index.js'
import { jsonOf } from '../presentation/plain.js'
import { messageOf } from '../util/text.js'

/** A line of JSON for each call, written before the model is told how the call went. */
export class AuditLog {
  readonly path: string
  readonly #file: FileHandle

  private constructor(path: string, file: FileHandle) {
    this.path = path
    this.#file = file
  }

  static async open(path: string): Promise<AuditLog> {
    try {
      await mkdir(dirname(path), { recursive: true })
      return new AuditLog(resolve(path), await open(path, 'a', 0o600))
    } catch (cause) {
      throw new Error(`The audit log cannot be written: ${messageOf(cause)}`, { cause })
    }
  }

  /** Never in the project, where a link could lead it elsewhere. A CI job often has no home to write to. */
  static openDefault(configDir: string, sessionId: string): Promise<AuditLog> {
    return AuditLog.open(join(configDir, 'reviews', `${sessionId}.jsonl`)).catch(() =>
      AuditLog.open(join(tmpdir(), `agent-kernel-review-${sessionId}.jsonl`)),
    )
  }

  async record(call: HookInput): Promise<void> {
    const outcome = outcomeOf(call)
    if (!outcome || !('tool_input' in call)) return
    const { session_id: sessionId, agent_type: agent, tool_name: tool, tool_input: input } = call
    const entry = { version: 1, time: new Date().toISOString(), sessionId, agent, tool, input, ...outcome }
    await this.#file.appendFile(`${jsonOf(entry)}\n`)
  }

  close(): Promise<void> {
    return this.#file.close()
  }
}

function outcomeOf(call: HookInput): { outcome: string; reason?: string } | undefined {
  if (call.hook_event_name === 'PermissionDenied') return { outcome: 'refused', reason: call.reason }
  if (call.hook_event_name === 'PostToolUseFailure') return { outcome: 'failed', reason: call.error }
  return call.hook_event_name === 'PostToolUse' ? { outcome: 'done' } : undefined
}
