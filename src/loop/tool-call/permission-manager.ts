import { AgentKernelError } from '../../api/errors.js'
import type { CanUseToolOptions, Options, PermissionMode, PermissionUpdate } from '../../api/index.js'
import { applyUpdate, type Decision, decide, type Policy, withMode, withRules } from '../../permissions/index.js'
import { PERMISSION_MODES } from '../../permissions/modes.js'
import type { Emit } from '../../ports/emit.js'
import type { Fact } from '../../ports/facts.js'
import type { RuleSet } from '../../ports/project.js'
import type { ToolContext, ToolInput } from '../../ports/tool.js'
import { errorMessage } from '../../util/text.js'

const STRICTNESS: readonly Decision['verdict'][] = ['allow', 'classify', 'ask', 'deny']

export type Approver = (
  name: string,
  input: ToolInput,
  options: CanUseToolOptions,
  context: ToolContext,
) => ReturnType<NonNullable<Options['canUseTool']>>

/** What sets one agent's permissions apart from the query's. */
export interface AgentPermissions {
  /** Modes from its own definition and its ancestors'. Each can only take permission away. */
  readonly modes: readonly PermissionMode[]
  readonly denyRules: readonly RuleSet[]
  /** The allow rules of the skills that it has used in this turn. */
  skillRules: RuleSet[]
}

export interface PermissionManagerOptions {
  policy: Policy
  /** `canUseTool` or the permission prompt tool, if there is one. */
  approver: Approver | undefined
  /** Why each of these modes may not be entered. */
  forbiddenModes: Partial<Record<PermissionMode, string>>
  asksWhenClassifierFails: boolean
  emit: Emit
  save(update: PermissionUpdate): Promise<void>
  realPath(path: string): Promise<string>
  /** Told when the first question opens, and when the last has been answered. */
  onWaiting(isWaiting: boolean): void
  warn(text: string): void
}

/** The permissions of a query as they stand, and the only way to change them. */
export class PermissionManager {
  policy: Policy
  readonly approver: Approver | undefined
  readonly asksWhenClassifierFails: boolean
  /** Stricter modes for the tools of single MCP servers. */
  readonly serverModes = new Map<string, PermissionMode>()
  readonly #options: PermissionManagerOptions
  readonly #amendments: ((policy: Policy) => Policy)[] = []
  #openQuestions = 0
  /** Set while the model is in a `plan` mode of its own choosing. */
  #modeBeforePlan: PermissionMode | undefined

  constructor(options: PermissionManagerOptions) {
    this.policy = options.policy
    this.approver = options.approver
    this.asksWhenClassifierFails = options.asksWhenClassifierFails
    this.#options = options
  }

  /** The query's policy with one agent's own rules added. */
  effectivePolicy({ denyRules, skillRules }: AgentPermissions): Policy {
    return [...denyRules, ...skillRules].reduce((sum, rules) => withRules(sum, rules, this.#options.warn), this.policy)
  }

  /** The strictest decision under the query's mode, the agent's own modes and that of the tool's server. */
  decide(
    call: { tool: string; facts: readonly Fact[]; hook?: 'allow' | 'ask' },
    own: AgentPermissions,
    server?: string,
  ): Decision {
    const policy = this.effectivePolicy(own)
    const serverMode = server === undefined ? undefined : this.serverModes.get(server)
    let decision = decide(call, policy)
    for (const mode of serverMode ? [...own.modes, serverMode] : own.modes) {
      const other = decide(call, withMode(policy, mode))
      if (STRICTNESS.indexOf(other.verdict) > STRICTNESS.indexOf(decision.verdict)) decision = other
    }
    return decision
  }

  /** Changes the policy in a way that outlasts a reload of the settings. */
  amend(change: (policy: Policy) => Policy): void {
    this.policy = change(this.policy)
    this.#amendments.push(change)
  }

  /** Takes a policy made from new settings, keeping the mode and all that the session has changed. */
  rebase(policy: Policy): void {
    const amended = this.#amendments.reduce((sum, change) => change(sum), policy)
    this.policy = withMode(amended, this.policy.mode)
  }

  setMode(mode: PermissionMode): void {
    if (!PERMISSION_MODES.includes(mode)) {
      throw new AgentKernelError(
        'invalid_argument',
        `${mode} is not a permission mode. Use one of: ${PERMISSION_MODES.join(', ')}.`,
      )
    }
    if (mode === this.policy.mode) return
    const reason = this.#options.forbiddenModes[mode]
    if (reason) throw new AgentKernelError('invalid_argument', `The mode ${mode} is not available: ${reason}`)
    this.policy = withMode(this.policy, mode)
    this.#modeBeforePlan = undefined
    this.#options.emit({ type: 'system', subtype: 'status', status: null, permissionMode: mode })
  }

  enterPlanMode(): void {
    const { mode } = this.policy
    if (mode === 'plan') return
    this.setMode('plan')
    this.#modeBeforePlan = mode
  }

  leavePlanMode(): void {
    this.setMode(this.#modeBeforePlan ?? 'default')
  }

  /** A person has already approved the call that these came with, so one that fails is only reported. */
  async update(updates: readonly PermissionUpdate[]): Promise<void> {
    const { save, warn } = this.#options
    for (const update of updates) {
      try {
        await this.#apply(update)
        await save(update)
      } catch (error) {
        warn(`A permission update was not applied or not saved: ${errorMessage(error)}`)
      }
    }
  }

  async #apply(update: PermissionUpdate): Promise<void> {
    const { realPath, warn } = this.#options
    if (update.type === 'setMode') return this.setMode(update.mode)
    const resolved =
      'directories' in update ? { ...update, directories: await Promise.all(update.directories.map(realPath)) } : update
    this.amend((policy) => applyUpdate(policy, resolved, warn))
  }

  async whileAsking<Answer>(question: () => Promise<Answer>): Promise<Answer> {
    if (this.#openQuestions++ === 0) this.#options.onWaiting(true)
    try {
      return await question()
    } finally {
      if (--this.#openQuestions === 0) this.#options.onWaiting(false)
    }
  }
}
