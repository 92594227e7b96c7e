// The terminal, with the signals that can end or stop it.
import type { Options } from '../api/index.js'
import { Terminal } from '../terminal/index.js'
import type { Invocation } from './arguments.js'

export async function runTerminal({ prompt, picksSession, flags }: Invocation, signal: AbortSignal): Promise<number> {
  async function loadOptions(): Promise<Options> {
    const [options, { keepingRecordedPrompt }] = await Promise.all([import('./options.js'), import('./run-query.js')])
    return keepingRecordedPrompt(await options.loadOptions(flags, signal))
  }
  const terminal = new Terminal({ prompt, picksSession, loadOptions, stopProcess, signal })
  const suspend = (): void => terminal.suspend()
  const restore = (): void => terminal.restore()
  function stopProcess(): void {
    process.off('SIGTSTP', suspend)
    // The whole group, as the key would: a shell does not notice a job whose first process, such as npx, still runs.
    process.kill(0, 'SIGTSTP')
    process.on('SIGTSTP', suspend)
  }
  function quit(): void {
    restore()
    process.kill(process.pid, 'SIGQUIT')
  }

  process.on('SIGTSTP', suspend).once('SIGQUIT', quit).on('uncaughtExceptionMonitor', restore).on('exit', restore)
  await terminal.run()
  return 0
}
