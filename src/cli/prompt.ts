// What the program does when no command is named: the terminal, or one query over flags, stdin and stdout.
import { parseArguments } from './arguments.js'

export async function run(args: string[], signal: AbortSignal): Promise<number> {
  const { stdin, stdout, env } = process
  const isTerminal = Boolean(stdin.isTTY && stdout.isTTY) && env.TERM !== 'dumb'
  const invocation = parseArguments(args.length === 0 && stdin.isTTY && !isTerminal ? ['--help'] : args, isTerminal)
  if (!invocation) return 0

  try {
    if (invocation.isInteractive) return await (await import('./interactive.js')).runTerminal(invocation, signal)
    const [{ loadOptions }, { runSession }] = await Promise.all([
      import('./options.js'),
      invocation.inputFormat === 'stream-json' ? import('./protocol/session.js') : import('./print.js'),
    ])
    return await runSession(invocation, await loadOptions(invocation.flags, signal), signal)
  } finally {
    // A writer who keeps the pipe open must not keep the program alive.
    stdin.destroy()
  }
}
