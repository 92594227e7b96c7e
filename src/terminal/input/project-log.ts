import { createHash } from 'node:crypto'
import { appendFile, mkdir, readFile, writeFile } from 'node:fs/promises'
import { dirname, join } from 'node:path'

const MAX_ENTRIES = 500
const MAX_ENTRY_CHARS = 10_000

/**
 * Texts that are kept for one project, such as its prompts, in the user's own folder and one to a line, so that several
 * terminals can add to them at once. They are a convenience: if they cannot be read or saved, work goes on.
 */
export class ProjectLog {
  /** The oldest first. */
  entries: string[] = []
  readonly #path: string

  constructor(configDir: string, cwd: string, name: string) {
    const project = createHash('sha256').update(cwd).digest('hex').slice(0, 16)
    this.#path = join(configDir, 'terminal', `${project}.${name}.jsonl`)
  }

  async load(): Promise<void> {
    const lines = (await readFile(this.#path, 'utf8').catch(() => '')).split('\n')
    const recent = lines.slice(-MAX_ENTRIES)
    this.entries = [...recent.flatMap(parseLine), ...this.entries]
    if (lines.length > 2 * MAX_ENTRIES) await writeFile(this.#path, recent.join('\n')).catch(() => {})
  }

  async add(text: string, { isSaved = true } = {}): Promise<void> {
    if (text === this.entries.at(-1)) return
    this.entries = [...this.entries.slice(-MAX_ENTRIES), text]
    if (!isSaved || text.length > MAX_ENTRY_CHARS) return
    await mkdir(dirname(this.#path), { recursive: true, mode: 0o700 })
      .then(() => appendFile(this.#path, `${JSON.stringify(text)}\n`, { mode: 0o600 }))
      .catch(() => {})
  }
}

function parseLine(line: string): string[] {
  try {
    const value: unknown = JSON.parse(line)
    return typeof value === 'string' ? [value] : []
  } catch {
    return []
  }
}
