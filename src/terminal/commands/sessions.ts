// Going to another session, or back in this one.
import { getSessionInfo, listSessions, type SessionMessage } from '../../index.js'
import { relativePath } from '../../presentation/tool-call.js'
import { plural } from '../../util/text.js'
import { promptOf } from '../messages.js'
import { choose } from '../screen/dialogs.js'
import type { Session } from '../session.js'
import type { CommandContext } from './command.js'

const MAX_LISTED_SESSIONS = 200
const TIME_UNITS = [
  ['day', 86_400_000],
  ['hour', 3_600_000],
  ['minute', 60_000],
] as const

export async function pickSession(
  { ui, scrollback, cwd }: CommandContext,
  except?: string,
): Promise<string | undefined> {
  const listed = await listSessions({ dir: cwd, limit: MAX_LISTED_SESSIONS, includeWorktrees: false })
  const choices = listed
    .filter(({ sessionId }) => sessionId !== except)
    .map(({ sessionId, summary, lastModified }) => ({
      label: `${describeAge(lastModified).padEnd(15)}${summary}`,
      value: sessionId,
    }))
  if (choices.length > 0) return choose(ui, { title: 'Resume a session', choices })
  scrollback.note('This folder has no other sessions.')
  return undefined
}

export async function resume(context: CommandContext, given: string): Promise<void> {
  const session = await requireIdle(context)
  const id = given || (await pickSession(context, session.id))
  if (!id) return
  const info = await getSessionInfo(id, { dir: context.cwd })
  if (!info) throw new Error(`This folder has no session ${id}.`)
  await requireIdle(context)
  context.scrollback.note(`Resuming: ${info.summary}`)
  await context.conversation.open(id)
}

/** Goes back to before a prompt, which returns to the editor. The session as it was can still be resumed. */
export async function rewind(context: CommandContext, { picks }: { picks: boolean }): Promise<void> {
  const { ui, scrollback, conversation } = context
  const session = await requireIdle(context)
  const messages = await conversation.readMessages(session)
  const prompts = messages.toReversed().flatMap((message) => {
    const label = promptOf(message)
    return label && !label.startsWith('!') ? { label, value: message } : []
  })
  if (prompts.length === 0) throw new Error('There is no saved prompt to go back to.')
  const target = picks ? await choose(ui, { title: 'Go back to before', choices: prompts }) : prompts[0]?.value
  if (!target || !(await restoreFiles(context, session, target))) return

  await conversation.branch(session, messages[messages.indexOf(target) - 1]?.uuid)
  scrollback.note('The conversation is back before that prompt.')
  ui.editor.text = [promptOf(target), ui.editor.text].filter(Boolean).join('\n')
}

/** Offers to put back the files that were edited since the prompt. Returns whether to go on. */
async function restoreFiles(context: CommandContext, { query }: Session, prompt: SessionMessage): Promise<boolean> {
  const { ui, scrollback, cwd } = context
  const { filesChanged = [] } = await query.rewindFiles(prompt.uuid, { dryRun: true })
  if (filesChanged.length === 0) return true
  const restores = await choose(ui, {
    title: `Also restore ${plural(filesChanged.length, 'file')}? What commands have changed is not restored.`,
    choices: [
      {
        key: 'y',
        label: 'Yes',
        description: filesChanged.map((path) => relativePath(path, cwd)).join(', '),
        value: true,
      },
      { key: 'n', label: 'No, only the conversation', value: false },
    ],
  })
  if (restores === undefined) return false
  await requireIdle(context)
  if (!restores) return true

  const { canRewind, error, skippedLinks = 0, skippedForFailedBackup = 0 } = await query.rewindFiles(prompt.uuid)
  if (!canRewind) throw new Error(error)
  const skipped = skippedLinks + skippedForFailedBackup
  if (skipped > 0) scrollback.note(`${plural(skipped, 'file')} could not be restored.`, 'warning')
  else scrollback.note(`Restored ${plural(filesChanged.length, 'file')}.`)
  return true
}

/** Leaving a session ends all that runs in it. */
async function requireIdle({ conversation }: CommandContext): Promise<Session> {
  const session = await conversation.ready()
  if (conversation.isBusy) throw new Error('The agent is working. Esc stops it.')
  if (session.backgroundTasks.length > 0) throw new Error('A background task is running. /tasks stops it.')
  return session
}

function describeAge(time: number): string {
  const age = Date.now() - time
  const [unit, ms] = TIME_UNITS.find(([, length]) => age >= length) ?? []
  return unit && ms ? `${plural(Math.floor(age / ms), unit)} ago` : 'just now'
}
