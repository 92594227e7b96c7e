import type { Fact } from '../../ports/facts.js'
import { lazy } from '../../util/lazy.js'
import type { ShellContext } from './resolve.js'

const loadAnalyser = lazy(() => import('./analyse.js'))

/** What a Bash line would do. The parser and the command tables load on first use. */
export async function shellFacts(command: string, context: ShellContext): Promise<Fact[]> {
  return [await (await loadAnalyser()).analyse(command, context)]
}

/** Whether the check judges a command of this name by what the usual program does. */
export async function isKnownProgram(name: string): Promise<boolean> {
  const [{ PROGRAMS }, { WRAPPERS }] = await Promise.all([import('./programs.js'), import('./wrappers.js')])
  return PROGRAMS.has(name) || WRAPPERS.has(name)
}
