import type { SDKMessage } from '../index.js'
import { plainLine } from '../presentation/plain.js'
import { dollars, type Screen, type Style } from '../presentation/screen.js'
import { summarizeCall } from '../presentation/tool-call.js'
import { head, plural } from '../util/text.js'
import type { FindingEntry } from './findings.js'
import type { Group } from './groups.js'
import type { Observer, ReviewerStatus } from './observer.js'
import type { Plan } from './plan.js'
import type { Finding } from './report.js'
import { REPORT_TOOL } from './search.js'
import { SEVERITY_COLOURS } from './text.js'

const CLEAR_ROW = '\r\x1b[K'
const MAX_LINE_CHARS = 300

/** A line for each call, finding and finished group. On a terminal, the files and money so far stand below them. */
export class Progress implements Observer {
  readonly #screen: Screen
  readonly #warnings = new Set<string>()
  #started: { plan: Plan; status: () => ReviewerStatus } | undefined
  #ticker: NodeJS.Timeout | undefined

  constructor(screen: Screen) {
    this.#screen = screen
  }

  onStart(plan: Plan, status: () => ReviewerStatus): void {
    this.#started = { plan, status }
    const { root, subject, scope, groups, config, maxBudgetUsd } = plan
    const files = plural(scope.files.length, subject.change ? 'changed file' : 'file')
    const budget = maxBudgetUsd ? `for at most ${dollars(maxBudgetUsd)}` : 'with no budget, since its price is unknown'
    const opening = `Reviewing ${files} in ${root} as ${plural(groups.length, 'group')}, with ${config.model.id}, ${budget}.`
    if (this.#screen.isTerminal) this.#ticker = setInterval(() => this.#print(), 1000).unref()
    this.#print(this.#screen.wrap(plainLine(opening)))
  }

  onMessage(message: SDKMessage, agent: string): void {
    if (message.type === 'system' && message.subtype === 'api_retry') {
      const { error_status, attempt, max_retries } = message
      const cause = error_status ? `The model's server answered ${error_status}` : 'The connection to the model failed'
      this.#note('yellow', 'retry', `[${agent}] ${cause} (${attempt} of ${max_retries}).`)
    }
    if (message.type !== 'assistant' && message.type !== 'user') return

    const { content } = message.message
    for (const block of typeof content === 'string' ? [] : content) {
      if (block.type === 'tool_use' && block.name !== REPORT_TOOL && block.name !== 'StructuredOutput')
        this.#note('dim', block.name, `[${agent}] ${summarizeCall(block, this.#started?.plan.root).subject}`)
      if (block.type === 'tool_result' && block.is_error && typeof block.content === 'string')
        this.#note('yellow', 'failed', `[${agent}] ${block.content}`)
    }
  }

  onFinding({ severity, file, line, title }: Finding): void {
    this.#note(SEVERITY_COLOURS[severity], severity, `${file}:${line} ${title}`)
  }

  onGroupEnd({ number }: Group, failure: string | undefined): void {
    if (failure) this.#note('yellow', 'unread', `[group ${number}] ${failure}`)
    else this.#note('green', 'done', `[group ${number}] So far ${this.#describeStatus()}`)
  }

  onSecondLook({ list, finding: { file, line, secondLook } }: FindingEntry, agent: string): void {
    const outcome = list === 'disproved' ? 'disproved' : secondLook === 'failed' ? 'not checked' : secondLook
    this.#note('cyan', 'check', `[${agent}] ${file}:${line} ${outcome}`)
  }

  /** Each once, though every agent meets it. */
  warn(text: string): void {
    if (this.#warnings.has(text)) return
    this.#warnings.add(text)
    this.#print(this.#screen.paint('yellow', this.#screen.wrap(`Warning: ${plainLine(text)}`)))
  }

  end(): void {
    if (this.#ticker) this.#screen.write(CLEAR_ROW)
    if (this.#started) this.#screen.write('\n')
    clearInterval(this.#ticker)
    this.#ticker = undefined
  }

  #note(style: Style, name: string, text: string): void {
    const screen = this.#screen
    const label = head(plainLine(name), 20).padEnd(6)
    const short = head(text.replaceAll(`${this.#started?.plan.root}/`, ''), MAX_LINE_CHARS)
    this.#print(`  - ${screen.paint(style, label)} ${screen.fit(plainLine(short), label.length + 5)}`)
  }

  #print(line?: string): void {
    const screen = this.#screen
    const text = line === undefined ? '' : `${line}\n`
    const status = (): string => screen.fit(`${this.#describeStatus()}, ${Math.round(process.uptime())} s`)
    screen.write(this.#ticker ? `${CLEAR_ROW}${text}${screen.paint('dim', status())}` : text)
  }

  #describeStatus(): string {
    if (!this.#started) return ''
    const { filesRead, filesTotal, spentUsd } = this.#started.status()
    const { maxBudgetUsd } = this.#started.plan
    const cost = maxBudgetUsd ? `, ${dollars(spentUsd)} of ${dollars(maxBudgetUsd)}` : ''
    return `${filesRead} of ${plural(filesTotal, 'file')}${cost}`
  }
}
