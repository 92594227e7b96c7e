import { AgentKernelError } from '../api/errors.js'
import type { AgentDefinition, Options } from '../api/index.js'
import type { ModelSpec } from '../api/provider.js'
import { chooseModelName, resolveModel } from '../config/index.js'
import type { Agent } from '../loop/agent.js'
import type { Journal } from '../ports/journal.js'
import { systemPromptOf } from '../prompt/system.js'
import { isClaude } from '../providers/models.js'
import { type OpenSession, openSession } from '../sessions/open.js'
import { isPrompt, type TreeEntry } from '../transcript/entries.js'
import { Transcript } from '../transcript/transcript.js'
import { isRecord } from '../util/objects.js'
import { createAgent } from './agents.js'
import type { Runtime } from './runtime.js'
import { spawnerFor } from './spawner.js'
import { costEntry, sightingsIn, stateOf, totalsIn } from './state.js'

/** One transcript and the main agent that writes it. `/clear` repaths it within a query. */
export interface Session {
  readonly id: string
  readonly source: OpenSession['source']
  readonly agent: Agent
  /** From background subagents, and not yet in the conversation. */
  readonly reports: string[]
  /** The uuids of the user's messages, compacted ones too. Those that `resumeSessionAt` dropped may be sent anew. */
  readonly prompts: Map<string, 'heard' | 'dropped'>
  subagentJournal(agentId: string): Journal
}

export async function startSession(runtime: Runtime, options: Options): Promise<Session> {
  const { line, paths, workspace } = runtime
  const { entries, ...opened } = await openSession({
    options,
    cwd: workspace.root,
    configDir: paths.configDir,
    ...reportersOf(runtime),
    warn: line.warn,
  })
  const { id, journal } = opened
  line.sessionId = id
  line.atEnd(closerOf(journal))
  workspace.useSessionFolder(opened.folder)
  if (options.enableFileCheckpointing) {
    const { Checkpoints } = await import('../sessions/checkpoints.js')
    workspace.checkpoints = new Checkpoints({
      ...paths,
      sessionId: id,
      journal,
      entries,
      onDisk: opened.folder !== undefined && !options.sessionStore,
    })
  }

  const chain = opened.source === 'startup' ? [] : await branchOf(entries, options)
  if (opened.source !== 'startup') await workspace.reopenSpills()
  // Without this a crash in the first turn would resume the branch that was left.
  if (options.resumeSessionAt) journal.append({ type: 'last-prompt', sessionId: id, leafUuid: options.resumeSessionAt })
  runtime.run.ledger.totals = totalsIn(entries)
  return sessionOf(runtime, opened, promptsIn(entries, chain, options), {
    transcript: new Transcript(journal, { sessionId: id, cwd: workspace.root }, chain),
    state: stateOf(journal, id, entries),
    place: { cwd: workspace.root, seen: sightingsIn(chain) },
  })
}

// Closures that outlive `startSession` are made outside it, where they cannot keep the past entries alive.
function reportersOf({ line }: Runtime): Pick<Parameters<typeof openSession>[0], 'onMirrorError' | 'onDiskFull'> {
  return {
    onMirrorError: (error, key) => line.emit({ type: 'system', subtype: 'mirror_error', error, key }),
    onDiskFull(error_code, id) {
      const loss = { error_code, lost: ['transcript' as const], transcript_session_ids: [id] }
      line.emit({ type: 'system', subtype: 'session_writes_lost', ...loss })
    },
  }
}

function closerOf(journal: Journal): () => Promise<void> {
  return () => journal.close()
}

function sessionOf(
  runtime: Runtime,
  { id, source, subagent }: Omit<OpenSession, 'entries'>,
  prompts: Session['prompts'],
  parts: Pick<Agent, 'transcript' | 'state'> & { place: Agent['files'] },
): Session {
  const { options, line } = runtime
  const definition = mainDefinitionOf(runtime)
  const definitions = definition ? [definition] : []
  const agent = createAgent(runtime, {
    definitions,
    model: mainModelOf(runtime, definition, parts.transcript),
    maxTurns: options.maxTurns ?? definition?.maxTurns,
    system: mainPromptOf(options, definition, parts.transcript),
    transcriptPath: parts.transcript.journal.path,
    spawner: spawnerFor({ runtime, session: (): Session => session, agent: (): Agent => agent, definitions }, 0),
    signal: line.lifetime.signal,
    ...parts,
  })
  const { ledger, requestOptions: tuning } = runtime.run
  const startedAt = Date.now()
  for (const model of [agent.model, ...tuning.fallbackModels]) ledger.checkPrice(model)
  ledger.onCharge = (totals) => parts.transcript.journal.append(costEntry(totals, id, startedAt))
  const session: Session = { id, source, agent, prompts, reports: [], subagentJournal: subagent }
  return session
}

async function branchOf(
  entries: OpenSession['entries'],
  { resumeSessionAt: at, resumeDropsTurn }: Options,
): Promise<TreeEntry[]> {
  const { chainOf } = await import('../transcript/chain.js')
  const chain = chainOf(entries, { at })
  if (!chain)
    throw new AgentKernelError(
      'session_not_found',
      `No message found with the uuid ${at}, which resumeSessionAt names.`,
    )
  if (at && resumeDropsTurn) {
    const kept = new Set(chain.map(({ uuid }) => uuid))
    const other = chainOf(entries)?.find(
      (entry) => !kept.has(entry.uuid) && isPrompt(entry) && entry.uuid !== resumeDropsTurn,
    )
    if (other) {
      throw new AgentKernelError(
        'invalid_option',
        `resumeSessionAt would also drop the prompt ${other.uuid}, which resumeDropsTurn does not name.`,
      )
    }
  }
  return chain
}

function promptsIn(
  entries: OpenSession['entries'],
  chain: readonly TreeEntry[],
  { resumeSessionAt }: Options,
): Session['prompts'] {
  const prompts: Session['prompts'] = new Map()
  for (const { type, uuid, toolUseResult } of entries) {
    if (type === 'user' && uuid && toolUseResult === undefined) prompts.set(uuid, resumeSessionAt ? 'dropped' : 'heard')
  }
  for (const { uuid } of chain) if (prompts.has(uuid)) prompts.set(uuid, 'heard')
  return prompts
}

function mainDefinitionOf({ options, settings, agents }: Runtime): AgentDefinition | undefined {
  const name = options.agent ?? settings.effective.agent
  if (name === undefined || Object.hasOwn(agents, name)) return name === undefined ? undefined : agents[name]
  throw new AgentKernelError(
    'invalid_option',
    `There is no agent named ${name}. Use one of: ${Object.keys(agents).join(', ')}.`,
  )
}

/** Unless a model is named, a resumed session goes on with the one that it had, if this provider knows it. */
function mainModelOf(runtime: Runtime, definition: AgentDefinition | undefined, past: Transcript): ModelSpec {
  const { config, run } = runtime
  const named = chooseModelName(runtime.config, definition)
  const last = past.chain.findLast((entry) => entry.type === 'assistant' && !entry.isApiErrorMessage)
  const earlier = last?.type === 'assistant' ? last.message.model : undefined
  const canGoOn = earlier !== undefined && run.provider.model(earlier).price && isClaude(run.provider.model().id)
  return resolveModel(config, named ?? (canGoOn ? earlier : undefined))
}

function mainPromptOf(
  { systemPrompt }: Options,
  definition: AgentDefinition | undefined,
  past: Transcript,
): readonly string[] {
  const given = systemPromptOf(definition ? [definition.prompt, ...appendixOf(systemPrompt)] : systemPrompt)
  const wantsRecorded = isRecord(systemPrompt)
    ? systemPrompt.snapshot === true
    : systemPrompt === undefined && !definition
  return (wantsRecorded && past.chain.length > 0 && past.history.prefix?.system) || given
}

function appendixOf(systemPrompt: Options['systemPrompt']): string[] {
  return isRecord(systemPrompt) && systemPrompt.type === 'preset' && systemPrompt.append
    ? [systemPrompt.append as string]
    : []
}
