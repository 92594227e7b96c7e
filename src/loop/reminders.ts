import type { Hooks } from '../ports/hooks.js'
import type { InstructionFile, Instructions } from '../ports/project.js'
import { aboutInstructions, reminder, withdrawn } from '../prompt/reminders.js'
import type { Transcript } from '../transcript/transcript.js'

type Topics = Record<string, string>

export interface SystemRemindersDeps {
  transcript: Transcript
  hooks: Hooks
  instructions: Instructions | undefined
  /** The present text of each topic, which is empty when there is nothing to say. A new object each time. */
  topics(): Topics
  /** The topics that take I/O to find out, and so are read only when the instructions are. */
  loadTopics(): Promise<Topics>
}

/**
 * Keeps the model up to date on its surroundings. What has been sent may never change, so changes are appended: a new date,
 * another mode, an edited CLAUDE.md on a resume. A compaction forgets what was told, and so all is told again.
 */
export class SystemReminders {
  instructionFiles: readonly InstructionFile[] = []
  readonly #deps: SystemRemindersDeps
  #instructions = ''
  #loadedTopics: Topics = {}
  #lastTopics: Topics = {}
  readonly #queued: string[] = []

  constructor(deps: SystemRemindersDeps) {
    this.#deps = deps
  }

  async loadInstructions(reason: 'session_start' | 'compact'): Promise<void> {
    this.#lastTopics = {}
    const [files, topics] = await Promise.all([this.#deps.instructions?.load(), this.#deps.loadTopics()])
    this.#loadedTopics = topics
    this.instructionFiles = files ?? []
    this.#instructions = aboutInstructions(this.instructionFiles)
    await this.#fireInstructionsLoaded(this.instructionFiles, reason)
  }

  /** Queues texts for the next request. They may come at any moment, even while a reply is being recorded. */
  add(texts: readonly string[]): void {
    this.#queued.push(...texts)
  }

  isQueued(text: string): boolean {
    return this.#queued.includes(text)
  }

  /** Records the topics that have changed, and the queued texts. */
  flush(): void {
    const topics = Object.assign(this.#deps.topics(), this.#loadedTopics)
    topics['the project instructions'] = this.#instructions
    const changed = Object.entries(topics).filter(([topic, text]) => this.#lastTopics[topic] !== text)
    this.#lastTopics = topics
    this.#recordTopics(changed)
    this.#record(this.#queued.splice(0).map(reminder))
  }

  /** Records the nested CLAUDE.md files and path-scoped rules that a file falls under, each once. */
  async recordNestedInstructions(path: string): Promise<void> {
    const files = (await this.#deps.instructions?.forFile(path)) ?? []
    const fresh = files.filter((file) => !this.#deps.transcript.history.told.has(file.path))
    this.#recordTopics(fresh.map((file) => [file.path, aboutInstructions([file])]))
    await this.#fireInstructionsLoaded(fresh, 'nested_traversal', path)
  }

  #recordTopics(topics: readonly [topic: string, text: string][]): void {
    if (topics.length === 0) return
    const { told } = this.#deps.transcript.history
    const changes = topics
      .filter(([topic, text]) => text || told.has(topic))
      .map(([topic, text]) => ({ topic, text: reminder(text || withdrawn(topic)) }))
      .filter(({ topic, text }) => told.get(topic) !== text)
    this.#record(
      changes.map(({ text }) => text),
      changes.map(({ topic }) => topic),
    )
  }

  #record(texts: readonly string[], topics?: string[]): void {
    if (texts.length === 0) return
    const content = texts.map((text) => ({ type: 'text' as const, text }))
    this.#deps.transcript.add({ type: 'user', message: { role: 'user', content }, isMeta: true, topics })
  }

  async #fireInstructionsLoaded(
    files: readonly InstructionFile[],
    load_reason: 'session_start' | 'compact' | 'nested_traversal',
    trigger_file_path?: string,
  ): Promise<void> {
    for (const { path, scope } of files) {
      await this.#deps.hooks.fire('InstructionsLoaded', {
        file_path: path,
        memory_type: scope,
        load_reason,
        trigger_file_path,
      })
    }
  }
}
