import type { SDKMessage } from '../api/index.js'
import type { ModelSpec } from '../api/provider.js'
import { STRUCTURED_OUTPUT } from '../loop/structured-output.js'
import { plainLine } from '../presentation/plain.js'
import { dollars, type Screen, type Style } from '../presentation/screen.js'
import { isRecord } from '../util/objects.js'
import { head, plural } from '../util/text.js'
import type { Report } from './report.js'
import type { Observer } from './review.js'
import type { Scope } from './scope.js'
import type { Limits } from './supervisor.js'

const CLEAR_ROW = '\r\x1b[K'
const MAX_LINE_CHARS = 300

/** A line for each call. On a terminal, the turns, cost and time so far stand below them. */
export class Progress implements Observer {
  readonly #screen: Screen
  /** Subagents' names, by the call that started each. */
  readonly #agents = new Map<string | null, string>()
  #root = ''
  #limits: Limits | undefined
  #soFar: Pick<Report, 'turns' | 'costUsd'> = { turns: 0, costUsd: 0 }
  #ticker: NodeJS.Timeout | undefined

  constructor(screen: Screen) {
    this.#screen = screen
  }

  begin({ root, files, change }: Scope, model: ModelSpec, limits: Limits): void {
    this.#root = root
    this.#limits = limits
    const { maxTurns, maxBudgetUsd } = limits
    const budget = maxBudgetUsd ? ` and ${dollars(maxBudgetUsd)}` : ', and with no budget, since its price is unknown'
    const subject = `${plural(files.length, change ? 'changed file' : 'file')} in ${root}`
    const opening = `Reviewing ${subject} with ${model.id}, in at most ${plural(maxTurns, 'turn')}${budget}.`
    if (this.#screen.isTerminal) this.#ticker = setInterval(() => this.#print(), 1000).unref()
    this.#print(this.#screen.wrap(plainLine(opening)))
  }

  see(message: SDKMessage, soFar: Pick<Report, 'turns' | 'costUsd'>): void {
    this.#soFar = soFar
    if (message.type === 'system' && message.subtype === 'api_retry') {
      const { error_status, attempt, max_retries } = message
      const cause = error_status ? `The model's server answered ${error_status}` : 'The connection to the model failed'
      this.#note('yellow', 'retry', `${cause} (${attempt} of ${max_retries}).`)
    }
    if (message.type === 'system' && message.subtype === 'compact_boundary')
      this.#note('dim', 'summary', 'The context was full.')
    if (message.type !== 'assistant' && message.type !== 'user') return

    const agent = this.#agents.get(message.parent_tool_use_id)
    const { content } = message.message
    for (const block of typeof content === 'string' ? [] : content) {
      if (block.type === 'tool_use') {
        const input = isRecord(block.input) ? block.input : {}
        if (block.name === 'Agent') this.#agents.set(block.id, String(input.subagent_type))
        this.#note('cyan', block.name === STRUCTURED_OUTPUT ? 'Report' : block.name, subjectOf(input), agent)
      }
      if (block.type === 'tool_result' && block.is_error) this.#note('yellow', 'failed', String(block.content), agent)
    }
  }

  warn(text: string): void {
    this.#print(this.#screen.paint('yellow', this.#screen.wrap(`Warning: ${plainLine(text)}`)))
  }

  end(): void {
    if (this.#ticker) this.#screen.write(CLEAR_ROW)
    if (this.#limits) this.#screen.write('\n')
    clearInterval(this.#ticker)
    this.#ticker = undefined
  }

  #note(style: Style, name: string, text: string, agent?: string): void {
    const screen = this.#screen
    const label = head(plainLine(name), 20).padEnd(6)
    const short = head(text.replaceAll(`${this.#root}/`, ''), MAX_LINE_CHARS)
    const rest = screen.fit(plainLine(agent ? `[${agent}] ${short}` : short), label.length + 5)
    this.#print(`  - ${screen.paint(style, label)} ${rest}`)
  }

  #print(line?: string): void {
    const screen = this.#screen
    const text = line === undefined ? '' : `${line}\n`
    screen.write(this.#ticker ? `${CLEAR_ROW}${text}${screen.paint('dim', screen.fit(this.#status()))}` : text)
  }

  #status(): string {
    const { turns, costUsd } = this.#soFar
    const { maxTurns, maxBudgetUsd } = this.#limits ?? {}
    const cost = maxBudgetUsd ? `, ${dollars(costUsd ?? 0)} of ${dollars(maxBudgetUsd)}` : ''
    return `${turns}/${maxTurns} turns${cost}, ${Math.round(process.uptime())} s`
  }
}

function subjectOf({ file_path, pattern, path, subagent_type, findings, command }: Record<string, unknown>): string {
  if (Array.isArray(findings)) return plural(findings.length, 'finding')
  const subject = [file_path, pattern, subagent_type, command].find((each) => typeof each === 'string') ?? ''
  return typeof path === 'string' ? `${subject} in ${path}` : subject
}
