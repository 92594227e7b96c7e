import { Command, CommanderError, InvalidArgumentError } from 'commander'

/** A command whose faults are thrown, for the program to report as it does any other. */
export function createCommand(name: string): Command {
  return new Command(`agent-kernel ${name}`).exitOverride().configureOutput({ outputError: () => {} })
}

/** False if the arguments asked for help, which has then been printed. */
export function parse(command: Command, args: string[]): boolean {
  try {
    command.parse(args, { from: 'user' })
    return true
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error
    if (error.exitCode === 0) return false
    if (/^error: unknown option '[^\s=']*\s/.test(error.message))
      throw new Error('Text that starts with a dash is taken for a flag. Give it last, after --.')
    throw new Error(error.message.replace(/^error: /, ''))
  }
}

export function wholeNumber(text: string): number {
  if (!/^0*[1-9]\d{0,8}$/.test(text.trim())) throw new InvalidArgumentError('Give a whole number above 0.')
  return Number(text)
}
