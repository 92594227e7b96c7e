// `canUseTool`: a call to approve, a plan, or the model's own questions.
import { setImmediate } from 'node:timers/promises'
import { visibleWidth } from '@earendil-works/pi-tui'
import type { CanUseToolOptions, PermissionMode, PermissionResult, PermissionUpdate } from '../../index.js'
import { summarizeCall, type ToolCall } from '../../presentation/tool-call.js'
import { visibleText } from '../../presentation/visible.js'
import { formatRule } from '../../util/rule-text.js'
import { askText, type Choice, choose } from '../screen/dialogs.js'
import type { Ui } from '../screen/ui.js'
import { paint } from '../style.js'
import type { Scrollback } from '../view/scrollback.js'
import type { Transcript } from '../view/transcript.js'
import { askQuestions } from './model-questions.js'
import type { Trust } from './trust.js'

interface ApproverDeps {
  ui: Ui
  scrollback: Scrollback
  transcript: Transcript
  trust: Trust
  cwd: string
  /** Does what Esc does. */
  stop(): Promise<void>
}

type Input = Record<string, unknown>

const REFUSED = 'The user refused this call.'

export class Approver {
  readonly #deps: ApproverDeps

  constructor(deps: ApproverDeps) {
    this.#deps = deps
  }

  readonly canUseTool = async (name: string, input: Input, options: CanUseToolOptions): Promise<PermissionResult> => {
    // The messages that led to the call are shown first.
    await setImmediate()
    const answer = await this.#ask(name, input, options)
    if (answer) return answer
    if (!options.signal.aborted) await this.#deps.stop()
    return { behavior: 'deny', message: REFUSED, interrupt: true }
  }

  /** `undefined` if the user has pressed Esc. */
  async #ask(name: string, input: Input, options: CanUseToolOptions): Promise<PermissionResult | undefined> {
    if (name === 'ExitPlanMode') return this.#askAboutPlan(input, options.signal)
    if (name !== 'AskUserQuestion') return this.#askAboutCall({ name, input }, options)
    const answers = await askQuestions(this.#deps, input, options.signal)
    return answers && { behavior: 'allow', updatedInput: { ...input, answers } }
  }

  async #askAboutCall(call: ToolCall, options: CanUseToolOptions): Promise<PermissionResult | undefined> {
    const { ui, scrollback, transcript, trust, cwd } = this.#deps
    const { signal, toolUseID, suggestions = [], previewChange } = options
    const patch = await previewChange?.().catch(() => undefined)
    const updates = options.suppressAlwaysAllowRule ? [] : suggestions.map((update) => trust.confine(update))
    const granted = visibleText(`Always: ${updates.map(describeUpdate).join('; ')}`)
    // A choice is clipped to one row, and nobody should save a rule that they cannot read.
    const fits = updates.length === 0 || visibleWidth(`❯ a  ${granted}`) <= scrollback.columns
    const always: Choice<'always'> = { key: 'a', label: fits ? granted : 'Always, as above', value: 'always' }
    const choice = await choose<'yes' | 'always' | 'no' | 'because'>(ui, {
      title: describeQuestion(call, options, cwd),
      detail: describeReason(call, options, cwd),
      choices: [
        { key: 'y', label: 'Yes', value: 'yes' },
        ...(updates.length > 0 ? [always] : []),
        { key: 'n', label: 'No', value: 'no' },
        { key: 'b', label: 'No, because…', value: 'because' },
      ],
      isGuarded: true,
      signal,
      onShow() {
        transcript.calls.printRequest(toolUseID, call, patch)
        if (!fits) scrollback.print(paint('dim', granted), toolUseID)
      },
    })

    if (choice === 'yes') return { behavior: 'allow' }
    if (choice === 'no') return { behavior: 'deny', message: REFUSED }
    if (choice === 'because') return this.#refuseWithReason(REFUSED, 'What should it do instead?', signal)
    if (choice === undefined) return undefined
    await trust.noteOwnRules(updates)
    return { behavior: 'allow', updatedPermissions: updates }
  }

  async #askAboutPlan({ plan }: Input, signal: AbortSignal): Promise<PermissionResult | undefined> {
    const choice = await choose<PermissionMode | 'no' | 'because'>(this.#deps.ui, {
      title: 'Carry out this plan?',
      choices: [
        { key: 'y', label: 'Yes, and ask before each edit', value: 'default' },
        { key: 'a', label: 'Yes, and accept edits', value: 'acceptEdits' },
        { key: 'n', label: 'No', value: 'no' },
        { key: 'b', label: 'No, because…', value: 'because' },
      ],
      isGuarded: true,
      signal,
      onShow: () => this.#deps.transcript.printMarkdown(typeof plan === 'string' ? plan : 'The model gave no plan.'),
    })
    const refusal = 'The user did not approve the plan.'
    if (choice === 'no') return { behavior: 'deny', message: refusal }
    if (choice === 'because') return this.#refuseWithReason(refusal, 'What should change?', signal)
    return (
      choice && { behavior: 'allow', updatedPermissions: [{ type: 'setMode', mode: choice, destination: 'session' }] }
    )
  }

  async #refuseWithReason(refusal: string, title: string, signal: AbortSignal): Promise<PermissionResult | undefined> {
    const reason = await askText(this.#deps.ui, title, { signal })
    if (reason === undefined) return undefined
    return { behavior: 'deny', message: reason.trim() ? `${refusal} They say: ${reason}` : refusal }
  }
}

function describeQuestion(call: ToolCall, { agentID, previewChange }: CanUseToolOptions, cwd: string): string {
  const { title, subject } = summarizeCall(call, cwd)
  const { dangerouslyDisableSandbox } = call.input as Input
  const command = dangerouslyDisableSandbox ? 'Run this command outside the sandbox?' : 'Run this command?'
  const question = call.name === 'Bash' ? command : previewChange ? `Change ${subject}?` : `Allow ${title}?`
  return agentID ? `A subagent asks: ${question}` : question
}

/** Nothing if it would only repeat the question. */
function describeReason(call: ToolCall, { decisionReason }: CanUseToolOptions, cwd: string): string | undefined {
  const { subject } = summarizeCall(call, cwd)
  const reason = decisionReason?.replaceAll(`${cwd}/`, '')
  const repeats = [`Changing ${subject}`, `Running \`${subject}\``].some((what) => reason === `${what} needs approval.`)
  return repeats ? undefined : reason
}

function describeUpdate(update: PermissionUpdate): string {
  const span = update.destination === 'session' ? 'in this session' : 'in this project'
  if (update.type === 'setMode') return `accept edits ${span}`
  return `allow ${('rules' in update ? update.rules.map(formatRule) : update.directories).join(', ')} ${span}`
}
