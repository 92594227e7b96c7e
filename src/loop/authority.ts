import { AgentKernelError } from '../api/errors.js'
import type { CanUseToolOptions, Options, PermissionMode, PermissionUpdate } from '../api/index.js'
import { applyUpdate, type Decision, decide, type Policy, withMode, withRules } from '../permissions/index.js'
import { PERMISSION_MODES } from '../permissions/modes.js'
import type { Emit } from '../ports/emit.js'
import type { Fact } from '../ports/facts.js'
import type { RuleSet } from '../ports/project.js'
import type { ToolContext, ToolInput } from '../ports/tool.js'
import { messageOf } from '../util/text.js'

const STRICTNESS: readonly Decision['verdict'][] = ['allow', 'classify', 'ask', 'deny']

export type Approver = (
  name: string,
  input: ToolInput,
  options: CanUseToolOptions,
  context: ToolContext,
) => ReturnType<NonNullable<Options['canUseTool']>>

/** What sets one agent's permissions apart from the query's. */
export interface Grants {
  /** Modes from its own definition and its ancestors'. Each can only take permission away. */
  readonly modes: readonly PermissionMode[]
  readonly denyRules: readonly RuleSet[]
  /** The allow rules of the skills that it has used in this turn. */
  skillRules: RuleSet[]
}

export interface AuthoritySetting {
  policy: Policy
  /** Who answers in a person's place, if anyone does. */
  approver: Approver | undefined
  /** Why each of these modes may not be entered. */
  barredModes: Partial<Record<PermissionMode, string>>
  askWithoutVerdict: boolean
  emit: Emit
  save(update: PermissionUpdate): Promise<void>
  realPath(path: string): Promise<string>
  /** Told when the first question opens, and when the last has been answered. */
  onWaiting(isWaiting: boolean): void
  warn(text: string): void
}

/** The permissions of a query as they stand, and the only way to change them. */
export class Authority {
  policy: Policy
  readonly setting: AuthoritySetting
  /** Stricter modes for the tools of single MCP servers. */
  readonly serverModes = new Map<string, PermissionMode>()
  readonly #amendments: ((policy: Policy) => Policy)[] = []
  #openQuestions = 0

  constructor(setting: AuthoritySetting) {
    this.policy = setting.policy
    this.setting = setting
  }

  policyUnder({ denyRules, skillRules }: Grants): Policy {
    return [...denyRules, ...skillRules].reduce((sum, rules) => withRules(sum, rules, this.setting.warn), this.policy)
  }

  decide(
    call: { tool: string; facts: readonly Fact[]; hook?: 'allow' | 'ask' },
    grants: Grants,
    server?: string,
  ): Decision {
    const policy = this.policyUnder(grants)
    const serverMode = server === undefined ? undefined : this.serverModes.get(server)
    let decision = decide(call, policy)
    for (const mode of serverMode ? [...grants.modes, serverMode] : grants.modes) {
      const other = decide(call, withMode(policy, mode))
      if (STRICTNESS.indexOf(other.verdict) > STRICTNESS.indexOf(decision.verdict)) decision = other
    }
    return decision
  }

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
    const bar = this.setting.barredModes[mode]
    if (bar) throw new AgentKernelError('invalid_argument', `The mode ${mode} is not available: ${bar}`)
    this.policy = withMode(this.policy, mode)
    this.setting.emit({ type: 'system', subtype: 'status', status: null, permissionMode: mode })
  }

  /** A person has already approved the call that these came with, so one that fails is only reported. */
  async update(updates: readonly PermissionUpdate[]): Promise<void> {
    const { save, realPath, warn } = this.setting
    for (const update of updates) {
      try {
        if (update.type === 'setMode') this.setMode(update.mode)
        else if (!('directories' in update)) this.amend((policy) => applyUpdate(policy, update, warn))
        else {
          const directories = await Promise.all(update.directories.map(realPath))
          this.amend((policy) => applyUpdate(policy, { ...update, directories }, warn))
        }
        await save(update)
      } catch (error) {
        warn(`A permission update was not applied or not saved: ${messageOf(error)}`)
      }
    }
  }

  async whileAsking<Answer>(question: () => Promise<Answer>): Promise<Answer> {
    if (this.#openQuestions++ === 0) this.setting.onWaiting(true)
    try {
      return await question()
    } finally {
      if (--this.#openQuestions === 0) this.setting.onWaiting(false)
    }
  }
}
