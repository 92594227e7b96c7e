// The terminal, with the signals that can end or stop it.
import type { Options } from '../api/index.js'
import { Terminal } from '../terminal/index.js'
import type { Invocation } from './arguments.js'
import { keepingRecordedPrompt } from './run-query.js'

export async function runSession(
  { prompt, picksSession }: Invocation,
  given: Options,
  signal: AbortSignal,
): Promise<number> {
  const options = keepingRecordedPrompt(given)
  const terminal = new Terminal({ prompt, picksSession, options, stopProcess, signal })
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
