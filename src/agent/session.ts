// Starts a session or reads one back, and builds its main agent.
import { AgentKernelError } from '../api/errors.js'
import type { AgentDefinition, Options } from '../api/index.js'
import type { ModelSpec } from '../api/provider.js'
import { type Config, chooseModelName, lookUpModel, resolveModel } from '../config/index.js'
import type { CostLedger } from '../loop/model/cost-ledger.js'
import type { Caller } from '../ports/caller.js'
import { buildSystemPrompt } from '../prompt/system.js'
import { isClaude } from '../providers/models.js'
import { type OpenSession, openSession } from '../sessions/open.js'
import { readTurnProgress } from '../transcript/progress.js'
import { Transcript } from '../transcript/transcript.js'
import { isRecord } from '../util/objects.js'
import type { CreateAgent, SessionAgent, SpawnSubagent } from './create-agent.js'
import type { ExtensionRegistry } from './extensions.js'
import type { LiveConfig } from './live-config.js'
import {
  createCostEntry,
  JournaledValues,
  type PromptLog,
  restoreChain,
  restoreCostTotals,
  restorePromptLog,
  restoreReadFiles,
} from './session-state.js'
import { BORROWED_MODEL } from './skills.js'
import { findLostTasks } from './task-reports.js'
import type { QueryWorkspace } from './workspace.js'

/** One transcript and the main agent that writes it. `/clear` replaces it within a query. */
export interface ActiveSession {
  readonly source: OpenSession['source']
  readonly agent: SessionAgent
  readonly promptLog: PromptLog
}

interface SessionDeps {
  config: LiveConfig
  caller: Caller
  workspace: QueryWorkspace
  ledger: CostLedger
  extensions: ExtensionRegistry
  createAgent: CreateAgent
  spawn: SpawnSubagent
}

/** Unsets each option that says which session to open. */
const NEW_SESSION: Options = {
  resume: undefined,
  continue: false,
  forkSession: false,
  resumeSessionAt: undefined,
  sessionId: undefined,
  title: undefined,
}

export class SessionFactory {
  readonly #deps: SessionDeps

  constructor(deps: SessionDeps) {
    this.#deps = deps
  }

  /** The session that the options ask for: new, resumed or forked. */
  open(): Promise<ActiveSession> {
    return this.#open(this.#deps.config.current.options)
  }

  openNew(): Promise<ActiveSession> {
    return this.#open({ ...this.#deps.config.current.options, ...NEW_SESSION })
  }

  async #open(options: Options): Promise<ActiveSession> {
    const { workspace, ledger } = this.#deps
    const opened = await this.#openJournal(options)
    const { id: sessionId, source, journal, entries } = opened
    await this.#attachWorkspace(opened, options)

    const chain = source === 'startup' ? [] : await restoreChain(entries, options)
    if (source !== 'startup') await workspace.reopenSpills()
    // Without this a crash in the first turn would resume the branch that was left.
    if (options.resumeSessionAt) journal.append({ type: 'last-prompt', sessionId, leafUuid: options.resumeSessionAt })

    const transcript = new Transcript(journal, { sessionId, cwd: workspace.root })
    if (chain.length > 0) await transcript.restore(chain, readTurnProgress(entries, chain))
    const agent = this.#createMainAgent(opened, transcript, restoreReadFiles(chain))
    for (const report of findLostTasks(entries, chain)) agent.session.reports.push(report)
    for (const model of [agent.model, ...agent.run.requestOptions.fallbackModels]) ledger.checkPrice(model)

    const startedAt = Date.now()
    ledger.totals = restoreCostTotals(entries)
    ledger.onCharge = (totals) => journal.append(createCostEntry(totals, sessionId, startedAt))
    return { source, agent, promptLog: await restorePromptLog(entries, chain, options) }
  }

  async #openJournal(options: Options): Promise<OpenSession> {
    const { config, caller, workspace } = this.#deps
    const opened = await openSession({
      options,
      cwd: workspace.root,
      configDir: config.current.paths.configDir,
      warn: caller.warn,
      onMirrorError: (error, key) => caller.emit({ type: 'system', subtype: 'mirror_error', error, key }),
      onDiskFull(error_code, id) {
        caller.emit({
          type: 'system',
          subtype: 'session_writes_lost',
          error_code,
          lost: ['transcript'],
          transcript_session_ids: [id],
        })
      },
    })
    // The clean-up holds only the journal, so that the past entries can be freed.
    const { journal } = opened
    caller.atEnd(() => journal.close())
    caller.sessionId = opened.id
    return opened
  }

  async #attachWorkspace({ id, folder, journal, entries }: OpenSession, options: Options): Promise<void> {
    const { workspace, config } = this.#deps
    workspace.useSessionFolder(folder)
    if (!options.enableFileCheckpointing) return
    const { Checkpoints } = await import('../sessions/checkpoints.js')
    const onDisk = folder !== undefined && !options.sessionStore
    workspace.checkpoints = new Checkpoints({ ...config.current.paths, sessionId: id, journal, entries, onDisk })
  }

  #createMainAgent(opened: OpenSession, transcript: Transcript, seen: SessionAgent['files']['seen']): SessionAgent {
    const { caller, workspace, extensions, createAgent, spawn } = this.#deps
    const config = this.#deps.config.current
    const { id, journal, entries } = opened
    const definition = findMainDefinition(config, extensions.agents)
    const state = new JournaledValues(journal, id, entries)
    return createAgent({
      session: { id, transcriptPath: journal.path, reports: [], openSubagentJournal: opened.subagent },
      definitions: definition ? [definition] : [],
      model: chooseMainModel(config, definition, transcript, state),
      maxTurns: config.options.maxTurns ?? definition?.maxTurns,
      system: chooseSystemPrompt(config.options, definition, transcript),
      transcript,
      state,
      files: { cwd: workspace.root, seen },
      signal: caller.signal,
      spawn,
    })
  }
}

function findMainDefinition(
  { options, settings }: Config,
  agents: ExtensionRegistry['agents'],
): AgentDefinition | undefined {
  const name = options.agent ?? settings.effective.agent
  if (name === undefined) return undefined
  if (Object.hasOwn(agents, name)) return agents[name]
  const names = Object.keys(agents).join(', ')
  throw new AgentKernelError('invalid_option', `There is no agent named ${name}. Use one of: ${names}.`)
}

/** Unless a model is named, a resumed session goes on with the one that it had, if this provider knows it. */
function chooseMainModel(
  config: Config,
  definition: AgentDefinition | undefined,
  past: Transcript,
  state: JournaledValues,
): ModelSpec {
  const { provider } = config
  const lastReply = past.chain.findLast((entry) => entry.type === 'assistant' && !entry.isApiErrorMessage)
  const last = lastReply?.type === 'assistant' ? lastReply.message.model : undefined
  const forSkill = state.get<{ own: string; borrowed: string }>(BORROWED_MODEL)
  // A reply may name its model with a date after the id.
  const earlier = forSkill && last?.startsWith(forSkill.borrowed) ? forSkill.own : last
  const canGoOn =
    typeof earlier === 'string' && lookUpModel(provider, earlier).price && isClaude(lookUpModel(provider).id)
  return resolveModel(config, chooseModelName(config, definition) ?? (canGoOn ? earlier : undefined))
}

/** A resumed session keeps the prompt that it recorded, if the program gives none or asks for that snapshot. */
function chooseSystemPrompt(
  { systemPrompt }: Options,
  definition: AgentDefinition | undefined,
  past: Transcript,
): readonly string[] {
  const isDefault = systemPrompt === undefined && !definition
  const wantsRecorded = isRecord(systemPrompt) ? systemPrompt.snapshot === true : isDefault
  const recorded = past.chain.length > 0 ? past.history.prefix?.system : undefined
  if (wantsRecorded && recorded) return recorded
  if (!definition) return buildSystemPrompt(systemPrompt)

  const appendix = isRecord(systemPrompt) && systemPrompt.type === 'preset' ? systemPrompt.append : undefined
  return buildSystemPrompt(appendix ? [definition.prompt, appendix as string] : [definition.prompt])
}
