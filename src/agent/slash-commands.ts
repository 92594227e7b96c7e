import type { Options, SDKUserMessage, SlashCommand } from '../api/index.js'
import { compact } from '../loop/model/compaction.js'
import type { TurnOutcome } from '../loop/outcome.js'
import type { Turn } from '../loop/turn.js'
import type { ExtensionRegistry } from './extensions.js'
import { findSkill } from './skill-names.js'
import { promptText } from './user-message.js'

/** A command that takes the place of a turn. It is not recorded, and no prompt hook sees it. */
interface BuiltInCommand extends SlashCommand {
  /** The session is replaced by an empty one before the command's turn begins. */
  startsNewSession?: boolean
  run(turn: Turn, args: string): Promise<TurnOutcome>
}

const BUILT_IN_COMMANDS: readonly BuiltInCommand[] = [
  {
    name: 'clear',
    description: 'Start a new session with an empty history',
    argumentHint: '',
    startsNewSession: true,
    run: async () => ({ kind: 'done', text: '' }),
  },
  {
    name: 'compact',
    description: 'Replace the history with a summary',
    argumentHint: '[what to keep]',
    run: runCompact,
  },
]

export interface CommandInvocation {
  name: string
  args: string
  /** Absent if the command is a skill, whose text becomes the prompt. */
  builtIn: BuiltInCommand | undefined
}

/** The commands that a prompt can name: the built-in ones, and the skills that are meant for the user. */
export class SlashCommands {
  readonly #extensions: ExtensionRegistry
  readonly #isDisabled: boolean

  constructor(extensions: ExtensionRegistry, { verbatimPrompts }: Pick<Options, 'verbatimPrompts'>) {
    this.#extensions = extensions
    this.#isDisabled = verbatimPrompts ?? false
  }

  list(): SlashCommand[] {
    const commands = [...BUILT_IN_COMMANDS, ...this.#extensions.skills.filter(({ forUser }) => forUser)]
    return commands.map(({ name, description, argumentHint }) => ({ name, description, argumentHint }))
  }

  /** `/name args`, if that names a command. Any other text that starts with a slash, such as a path, is just text. */
  parse(message: SDKUserMessage): CommandInvocation | undefined {
    if (this.#isDisabled || message.client_composed) return undefined
    const [, name, args = ''] = /^\/(\S+)(?:\s+([\s\S]*))?$/.exec(promptText(message).trim()) ?? []
    if (name === undefined) return undefined
    const builtIn = BUILT_IN_COMMANDS.find((command) => command.name === name)
    if (builtIn) return { name, args, builtIn }
    const skill = findSkill(this.#extensions.skills, name)
    return skill?.forUser ? { name: skill.name, args, builtIn } : undefined
  }
}

async function runCompact(turn: Turn, instructions: string): Promise<TurnOutcome> {
  const { agent } = turn
  const failure = agent.transcript.history.hasDeferredCall
    ? 'a call is waiting for approval.'
    : await compact(turn, 'manual', instructions || undefined)
  if (!failure) return { kind: 'done', text: '' }

  const text = `Not compacted: ${failure}`
  agent.emit({ type: 'system', subtype: 'local_command_output', content: text })
  return { kind: 'done', text }
}
