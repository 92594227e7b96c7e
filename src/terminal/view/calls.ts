// Tool calls: live rows while they run, and a few lines in the scrollback once they have ended.
import { truncateToWidth } from '@earendil-works/pi-tui'
import { diffOfCall } from '../../presentation/diff.js'
import { summarizeCall, summarizeOutput, type ToolCall } from '../../presentation/tool-call.js'
import { visibleText } from '../../presentation/visible.js'
import type { StructuredPatch } from '../../sdk-tools.js'
import { isRecord } from '../../util/objects.js'
import { paint } from '../style.js'
import { describeDiff, renderDiff, renderHeader, renderPreview, toOutputLines } from './call-text.js'
import type { Scrollback } from './scrollback.js'

const MAX_DIFF_ROWS = 40
const MAX_APPROVAL_ROWS = 2000
const MAX_RUNNING_SHOWN = 4
const LIVE_OUTPUT_ROWS = 4
const MAX_EXPANDABLE = 20
/** Calls that take one line stand together in a block. */
const ONE_LINERS = Symbol()
/** Their results only repeat to the model what the user has seen. */
const QUIET_TOOLS = ['EnterPlanMode', 'ExitPlanMode', 'Read', 'Skill', 'ToolSearch']

interface RunningCall extends ToolCall {
  /** The Agent call that it is part of. */
  parentId?: string | null
  /** The end of a command's output, or a subagent's latest call. */
  progress?: string
  wasAsked?: boolean
}

export interface CallResult {
  text: string
  output?: unknown
  isError: boolean
}

export class CallList {
  readonly #scrollback: Scrollback
  readonly #cwd: string
  readonly #running = new Map<string, RunningCall>()
  /** The whole text of the latest calls that were shown in part. */
  readonly #expandable: (() => string[])[] = []

  constructor(scrollback: Scrollback, cwd: string) {
    this.#scrollback = scrollback
    this.#cwd = cwd
  }

  find(id: string): ToolCall | undefined {
    return this.#running.get(id)
  }

  start(id: string, { name, input }: ToolCall, parentId?: string | null): void {
    this.#running.set(id, { name, input, parentId })
    const { title, subject } = summarizeCall({ name, input }, this.#cwd)
    if (parentId) this.update(parentId, `${title} ${subject}`)
  }

  update(id: string, progress: string): void {
    const call = this.#running.get(id)
    if (call) call.progress = progress
  }

  /** Stops showing a call, and prints nothing. */
  drop(id: string): void {
    this.#running.delete(id)
  }

  /** For calls that a crash has left without a result. */
  finishAll(text: string): void {
    for (const id of this.#running.keys()) this.finish(id, { text, isError: true })
  }

  /** Prints all that the user is asked to approve, which may be far taller than a dialog. */
  printRequest(id: string, call: ToolCall, structuredPatch?: StructuredPatch): void {
    const running = this.#running.get(id)
    if (running) running.wasAsked = true
    const diff = diffOfCall(call, { structuredPatch })
    const header = renderHeader(call, this.#cwd, 'asking', diff && describeDiff(diff))
    if (diff && diff.rows.length > MAX_APPROVAL_ROWS) this.#keep(() => [header, ...renderDiff(diff)])
    const body = diff ? renderDiff(diff, MAX_APPROVAL_ROWS) : this.#renderInput(call)
    this.#scrollback.print([header, ...body].join('\n'), id)
  }

  finish(id: string, result: CallResult, { isWhole = false } = {}): void {
    const call = this.#running.get(id)
    this.#running.delete(id)
    const diff = call && !result.isError ? diffOfCall(call, result.output) : undefined
    // Of a subagent's work, only what changes a file or was asked about is kept.
    if (!call || (call.parentId && !diff && !call.wasAsked)) return

    const count = result.isError ? undefined : summarizeOutput(call, result.output)
    const header = renderHeader(call, this.#cwd, result.isError ? 'failed' : 'done', diff ? describeDiff(diff) : count)
    const whole = (): string[] => [header, ...(diff ? renderDiff(diff) : toOutputLines(result.text))]
    let shown: { lines: string[]; isCut: boolean }
    if (isWhole) shown = { lines: toOutputLines(result.text), isCut: false }
    else if (diff && call.wasAsked) shown = { lines: [], isCut: false }
    else if (diff) shown = { lines: renderDiff(diff, MAX_DIFF_ROWS), isCut: diff.rows.length > MAX_DIFF_ROWS }
    else if (count || (QUIET_TOOLS.includes(call.name) && !result.isError)) shown = { lines: [], isCut: true }
    else shown = renderPreview(result.text, this.#scrollback.columns)

    if (shown.isCut) this.#keep(whole)
    const key = this.#scrollback.continues(id) || shown.lines.length > 0 ? id : ONE_LINERS
    // An approval has shown the whole call already.
    const title = call.wasAsked ? truncateToWidth(header, this.#scrollback.columns, '…') : header
    this.#scrollback.print([title, ...shown.lines].join('\n'), key)
  }

  /** Prints the latest output that was cut short, and at each further call the one before. */
  expand(): void {
    const whole = this.#expandable.pop()
    if (whole) this.#scrollback.print(whole().join('\n'))
    else this.#scrollback.note('There is no more output to show.')
  }

  render(): string[] {
    const calls = [...this.#running.values()].filter(({ parentId }) => !parentId)
    const rows = calls.slice(0, MAX_RUNNING_SHOWN).flatMap((call) => {
      const progress = call.progress ? toOutputLines(call.progress).slice(-LIVE_OUTPUT_ROWS) : []
      return [renderHeader(call, this.#cwd, 'running'), ...progress.map((line) => paint('dim', `  ${line}`))]
    })
    const more = calls.length - MAX_RUNNING_SHOWN
    return more > 0 ? [...rows, paint('dim', `  and ${more} more`)] : rows
  }

  #keep(whole: () => string[]): void {
    if (this.#expandable.push(whole) > MAX_EXPANDABLE) this.#expandable.shift()
  }

  /** What the header leaves out of the input. */
  #renderInput(call: ToolCall): string[] {
    const input = isRecord(call.input) ? call.input : {}
    const { subject } = summarizeCall(call, this.#cwd)
    if (call.name === 'Bash') return subject === input.command ? [] : [visibleText(String(input.command))]
    const isInHeader = Object.values(input).every((value) => typeof value !== 'object' && subject.includes(`${value}`))
    return isInHeader ? [] : [visibleText(JSON.stringify(input, undefined, 2))]
  }
}
