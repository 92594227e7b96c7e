import type { Fact } from '../../ports/facts.js'
import type { ShellContext } from './resolve.js'

/** Kept because `import()` consults the module loader each time, even for a module that it has. */
let analyser: Promise<typeof import('./analyse.js')> | undefined

/** What a Bash line would do. The parser and the command tables load on first use. */
export async function shellFacts(command: string, context: ShellContext): Promise<Fact[]> {
  analyser ??= import('./analyse.js')
  return [await (await analyser).analyse(command, context)]
}

/** Whether the check judges a command of this name by what the usual program does. */
export async function isKnownProgram(name: string): Promise<boolean> {
  const [{ PROGRAMS }, { WRAPPERS }] = await Promise.all([import('./programs.js'), import('./wrappers.js')])
  return PROGRAMS.has(name) || WRAPPERS.has(name)
}
