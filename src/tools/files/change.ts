// What Write, Edit and NotebookEdit share: the check before a change, the lock, and the record of what was read.
import { type LineRange, type ToolContext, ToolError } from '../../ports/tool.js'
import { withPathLock } from '../../util/path-lock.js'
import { formatSize, requireRegularFile } from './paths.js'
import { ALL_LINES, hasChanged, toReadState } from './read-state.js'

export const MAX_CHANGED_BYTES = 16 * 2 ** 20

/** A file that exists, and that the agent has read. */
export interface ExistingFile {
  size: number
  /** Absent if the file is too big to hold. */
  bytes?: Uint8Array
  /** It has changed since the agent last saw it. */
  isStale: boolean
  unread?: LineRange[]
}

/** Works out a change, or throws why it cannot be made. It touches nothing. */
export type Planner<Plan> = (existing: ExistingFile | undefined) => Plan | Promise<Plan>

/**
 * Refuses a change that cannot succeed before anyone is asked to approve it. Hidden files are skipped, since the error
 * would reveal something about them.
 */
export async function checkChange(path: string, context: ToolContext, plan: Planner<unknown>): Promise<void> {
  const real = await context.realPath(path)
  if (!context.isHidden(path) && !context.isHidden(real)) await plan(await inspectFile(path, real, context))
}

export async function planChange<Plan>(path: string, context: ToolContext, plan: Planner<Plan>): Promise<Plan> {
  return plan(await inspectFile(path, await context.realPath(path), context))
}

export async function applyChange<Plan extends { bytes: Uint8Array }>(
  path: string,
  context: ToolContext,
  plan: Planner<Plan>,
): Promise<Plan> {
  const { workspace, agent, signal } = context
  const real = await context.realPath(path)
  const apply = async (): Promise<Plan> => {
    const existing = await inspectFile(path, real, context)
    const planned = await plan(existing)
    await workspace.checkpoint(real)
    signal.throwIfAborted()
    await workspace.host.writeFile(real, planned.bytes, { noFollow: true })
    if (existing?.isStale) {
      // The old read state is kept, so that a later Write cannot overwrite changes that the agent has not seen.
      context.note(`${path} had changed since you read it. Your edit still applied; Read it to see the rest.`)
    } else {
      const written = await workspace.host.stat(real)
      // An edit may move the lines that were read.
      const unread = existing?.unread && ALL_LINES
      if (written) agent.seen.set(path, { ...toReadState(written, planned.bytes), unread })
    }
    return planned
  }
  return withPathLock(real, apply, workspace.host)
}

async function inspectFile(
  path: string,
  real: string,
  { workspace, agent }: ToolContext,
): Promise<ExistingFile | undefined> {
  const info = await workspace.host.stat(real)
  if (!info) return undefined
  requireRegularFile(path, info)
  const seen = agent.seen.get(path) ?? agent.seen.get(real)
  if (!seen) throw new ToolError(`${path} exists, and you have not read it. Read it first, then try again.`)
  const length = MAX_CHANGED_BYTES + 1
  const read = info.size < length ? await workspace.host.readFile(real, { length, noFollow: true }) : undefined
  const bytes = read?.length === length ? undefined : read
  return { size: info.size, bytes, isStale: hasChanged(seen, info, bytes), unread: seen.unread }
}

export function requireContent({ bytes, size }: ExistingFile, path: string): Uint8Array {
  if (bytes) return bytes
  const limit = formatSize(MAX_CHANGED_BYTES)
  throw new ToolError(`${path} is ${formatSize(size)}, and the limit for an edit is ${limit}. Change it with Bash.`)
}

export function changedSinceRead(path: string): ToolError {
  return new ToolError(`${path} has changed since you read it. Read it again, then redo your change.`)
}
