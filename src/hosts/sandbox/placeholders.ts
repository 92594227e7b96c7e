import type { Host } from '../../api/host.js'
import { runHelper, type SandboxContext, SYSTEM_PATH } from './context.js'

/** Process-wide, because removing a folder would lift the guard from another query's commands too. */
const holdersByHost = new WeakMap<Host, Map<string, number>>()

/**
 * Creates empty folders at protected paths that do not exist. Only an existing path can be mounted read-only, which is
 * what stops a command from creating it.
 */
export class Placeholders {
  readonly #context: SandboxContext
  readonly #holders: Map<string, number>
  readonly #held = new Set<string>()

  constructor(context: SandboxContext) {
    this.#context = context
    this.#holders = holdersByHost.get(context.host) ?? new Map()
    holdersByHost.set(context.host, this.#holders)
  }

  async occupy(paths: string[]): Promise<void> {
    const found = await Promise.all(paths.map((path) => this.#context.host.stat(path)))
    const needed = paths.filter((path, index) => !this.#held.has(path) && (!found[index] || this.#holders.has(path)))
    for (const path of new Set(needed)) {
      this.#held.add(path)
      this.#holders.set(path, (this.#holders.get(path) ?? 0) + 1)
    }
    // Where we may not make a folder, a confined command may not make anything either.
    await this.#run(['mkdir', '-p'], needed)
  }

  async vacate(): Promise<void> {
    const free: string[] = []
    for (const path of this.#held) {
      const others = (this.#holders.get(path) ?? 1) - 1
      if (others > 0) this.#holders.set(path, others)
      else if (this.#holders.delete(path)) free.push(path)
    }
    this.#held.clear()
    // rmdir leaves a folder that has been filled in the meantime.
    await this.#run(['rmdir'], free)
  }

  async #run(program: string[], paths: string[]): Promise<void> {
    if (paths.length === 0) return
    await runHelper(this.#context.host, { argv: [...program, ...paths], cwd: '/', env: { PATH: SYSTEM_PATH } })
  }
}
