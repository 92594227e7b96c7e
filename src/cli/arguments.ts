import { type Command, Option } from 'commander'
import { FLAGS, type GivenFlag } from '../config/flags/flags.js'
import { nearest } from '../util/text.js'
import { VERSION } from '../util/version.js'
import { createCommand, parse } from './commands/parsing.js'

export interface Invocation {
  prompt: string | undefined
  flags: GivenFlag[]
  /** A person is at a terminal, and no flag asks for output that is meant for a program. */
  isInteractive: boolean
  /** `--resume` was given without an id. */
  picksSession: boolean
  inputFormat: 'text' | 'stream-json'
  outputFormat: 'text' | 'json' | 'stream-json'
  verbose: boolean
  sessionMirror: boolean
  awaitInitialize: boolean
}

const COMMANDS = {
  review: 'review code, and report findings as text, JSON or SARIF',
  serve: 'serve the Managed Agents API, with a web console',
  sessions: 'list and show past sessions',
  doctor: 'check the model, settings, ripgrep and MCP servers',
  auth: 'status: say which credentials a query would use',
  mcp: 'sign in to a remote MCP server, or out of it',
  worker: 'run jobs from a queue',
}

const INTRODUCTION = `On a terminal, starts a coding agent to work with. With -p, or in a pipe, runs
one prompt, which is the argument, stdin, or both.

Commands (each has its own --help):
${Object.entries(COMMANDS)
  .map(([name, summary]) => `  ${name.padEnd(10)}${summary}`)
  .join('\n')}`

const HELP_FOOTER = `
Examples:
  agent-kernel
  agent-kernel --continue
  agent-kernel -p "Where are passwords checked?"
  git diff | agent-kernel -p "Write a commit message for this" --tools ""
  agent-kernel -p "Fix the tests" --allowed-tools Edit "Bash(npm test)" --max-budget-usd 2

With -p, a call that needs approval is refused, unless a rule or the mode
allows it.
Exits with 0 on success, 1 on an error, and 128 plus its number on a signal.`

/** `undefined` if the help or the version was asked for, which has then been printed. */
export function parseArguments(given: string[], isTerminal: boolean): Invocation | undefined {
  const args = isTerminal ? withoutBareResume(given) : given
  const flags: GivenFlag[] = []
  const program = buildProgram(flags)
  if (!parse(program, args[0] === 'help' ? ['--help'] : withoutDebugFilter(args))) return undefined

  const { print, inputFormat, outputFormat, verbose, sessionMirror, awaitInitialize } = program.opts()
  const [prompt, ...surplus] = program.args
  const meant = prompt && !print && nearest(prompt, Object.keys(COMMANDS))
  if (meant && meant === prompt) throw new Error(`A command comes before its flags: agent-kernel ${meant} ...`)
  if (meant) throw new Error(`There is no command ${prompt}. Did you mean ${meant}? For a prompt, add -p.`)
  if (surplus.length > 0) throw new Error('The prompt must be one argument. Put it in quotes.')

  const isProtocol = inputFormat === 'stream-json'
  if (isProtocol && prompt) throw new Error('With --input-format stream-json, the prompt comes as a line on stdin.')
  if (isProtocol && outputFormat && outputFormat !== 'stream-json') {
    throw new Error('--input-format stream-json needs --output-format stream-json.')
  }
  const isInteractive = isTerminal && !print && !inputFormat && !outputFormat
  const picksSession = args.length < given.length
  if (picksSession && !isInteractive) throw new Error('--resume needs the id of a session.')
  const formats = { inputFormat, outputFormat: outputFormat ?? 'text' }
  return { prompt, flags, isInteractive, picksSession, ...formats, verbose, sessionMirror, awaitInitialize }
}

function withoutBareResume(args: string[]): string[] {
  return args.filter((arg, index) => !(['-r', '--resume'].includes(arg) && (args[index + 1] ?? '-').startsWith('-')))
}

/** The log has no categories to filter. A word after `--debug` is the prompt, unless prompts come on stdin. */
function withoutDebugFilter(args: string[]): string[] {
  const isProtocol = /--input-format[= ]stream-json/.test(args.join(' '))
  const isFilter = (arg: string, index: number): boolean => args[index - 1] === '--debug' && !arg.startsWith('-')
  return args
    .filter((arg, index) => !(isProtocol && isFilter(arg, index)))
    .map((arg) => arg.replace(/^--debug=[\w,!-]*$/, '--debug'))
}

/** The flags that stand for options are added to `given` as they are parsed. */
function buildProgram(given: GivenFlag[]): Command {
  const program = createCommand('')
    .name('agent-kernel')
    .usage('[-p] [prompt] [flags]\n       agent-kernel <command> [flags]')
    .description(INTRODUCTION)
    .argument('[prompt...]')
    .addHelpText('after', HELP_FOOTER)
    // The Python client reads a leading number as a version of the reference's program, and warns that it is old.
    .version(`agent-kernel ${VERSION}`, '-v, --version', 'print the version')
    .helpOption('-h, --help', 'print this help')
    .option('-p, --print', 'run the prompt, print the answer and exit')
    .addOption(new Option('--session-mirror').hideHelp())
    .addOption(new Option('--await-initialize').hideHelp())
    // Of two long names for a flag, one is enough to show.
    .configureHelp({ optionTerm: ({ flags }) => flags.replace(/^--\w+, /, '') })

  for (const [heading, flags] of Object.entries(FLAGS)) {
    program.optionsGroup(`${heading}:`)
    for (const flag of flags) {
      const [usage, , help, visibility] = flag
      const option = new Option(usage, help).hideHelp(visibility === 'hidden')
      program.addOption(option).on(`option:${option.name()}`, (value?: string) => given.push([flag, value ?? '']))
    }
  }
  return program
    .addOption(new Option('--output-format <format>', 'how to print').choices(['text', 'json', 'stream-json']))
    .addOption(new Option('--input-format <format>', 'how to read stdin').choices(['text', 'stream-json']))
    .option('--verbose', 'with json, print every message')
}
