import type { StructuredPatch } from './tool-io-files.js'

/**
 * What happens to a tool call that no rule settles.
 *
 * - `default`: ask.
 * - `acceptEdits`: allow edits inside the working directories, and ask about the rest.
 * - `plan`: refuse changes until a plan is approved.
 * - `dontAsk`: refuse whatever would have been asked about.
 * - `auto`: let a model judge.
 * - `bypassPermissions`: allow. Deny rules still hold.
 */
export type PermissionMode = 'default' | 'acceptEdits' | 'bypassPermissions' | 'plan' | 'dontAsk' | 'auto'

/** What a rule does to the calls that it matches. */
export type PermissionBehavior = 'allow' | 'deny' | 'ask'

/** A rule in parts: `Bash(npm test)` is `{ toolName: 'Bash', ruleContent: 'npm test' }`. */
export type PermissionRuleValue = {
  toolName: string
  ruleContent?: string
}

/** Where an update is kept: in a settings file, or in memory (`session` and `cliArg`). */
export type PermissionUpdateDestination = 'userSettings' | 'projectSettings' | 'localSettings' | 'session' | 'cliArg'

type RulesUpdate<Type> = {
  type: Type
  rules: PermissionRuleValue[]
  behavior: PermissionBehavior
  destination: PermissionUpdateDestination
}

type DirectoriesUpdate<Type> = {
  type: Type
  directories: string[]
  destination: PermissionUpdateDestination
}

/**
 * A change to the rules, the mode or the working directories. It takes effect at once. `replaceRules` and `removeRules`
 * touch only the rules of their destination.
 */
export type PermissionUpdate =
  | RulesUpdate<'addRules'>
  | RulesUpdate<'replaceRules'>
  | RulesUpdate<'removeRules'>
  | { type: 'setMode'; mode: PermissionMode; destination: PermissionUpdateDestination }
  | DirectoriesUpdate<'addDirectories'>
  | DirectoriesUpdate<'removeDirectories'>

/** How an answer came about. It does not change the outcome. */
export type PermissionDecisionClassification = 'user_temporary' | 'user_permanent' | 'user_reject' | 'config'

/** The answer to a permission request. */
export type PermissionResult =
  | {
      behavior: 'allow'
      /** Runs the call with this input in place of the model's. It is validated, but not put to the rules again. */
      updatedInput?: Record<string, unknown>
      updatedPermissions?: PermissionUpdate[]
      toolUseID?: string
      decisionClassification?: PermissionDecisionClassification
    }
  | {
      behavior: 'deny'
      /** What the model is told. */
      message: string
      /** Also ends the turn. */
      interrupt?: boolean
      toolUseID?: string
      decisionClassification?: PermissionDecisionClassification
    }

/** An answer that parks the call: the run ends, and the call is taken up when the session is resumed. */
export type PermissionDeferral = { behavior: 'defer' }

/** What `canUseTool` is told about a call, besides the tool's name and input. */
export type CanUseToolOptions = {
  /** Aborted when the answer is no longer wanted. */
  signal: AbortSignal
  toolUseID: string
  requestId: string
  /** The subagent that made the call, if one did. */
  agentID?: string
  /**
   * Updates that would stop this question from coming again. Return them as `updatedPermissions`. Empty if none can, as
   * under an ask rule or for a protected path.
   */
  suggestions?: PermissionUpdate[]
  /** The path that led to the question. */
  blockedPath?: string
  /** Why the call needs approval. */
  decisionReason?: string
  matchedAskRule?: PermissionRuleValue & { source: string }
  mcpServer?: { name: string; source: string }
  title?: string
  displayName?: string
  description?: string
  /** A dialog should start on "no". */
  defaultToNo?: boolean
  /** A dialog should not offer "always allow". */
  suppressAlwaysAllowRule?: boolean
  /** `auto` mode could not judge the call. */
  autoModeUnchecked?: true
  /**
   * For Edit, Write and NotebookEdit: works out what the call would change, against the file as it is now. Empty if that
   * is too big to show. Rejects if the call could no longer succeed.
   */
  previewChange?: () => Promise<StructuredPatch>
}

/** Decides a tool call that needs approval. */
export type CanUseTool = (
  toolName: string,
  input: Record<string, unknown>,
  options: CanUseToolOptions,
) => Promise<PermissionResult | null>
