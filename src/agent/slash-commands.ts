import type { Options, SDKUserMessage, SlashCommand } from '../api/index.js'
import type { TurnOutcome } from '../loop/outcome.js'
import type { Turn } from '../loop/turn.js'
import type { ExtensionRegistry } from './extensions.js'
import { findSkill } from './skill-names.js'
import { lastText, promptText } from './user-message.js'

/** A command that takes the place of a turn. It is not recorded, and no prompt hook sees it. */
interface BuiltInCommand extends SlashCommand {
  /** The session is replaced by an empty one before the command's turn begins. */
  startsNewSession?: boolean
  /** A user's own command of the same name is run in its place. */
  isReplaceable?: boolean
  run(turn: Turn, args: string, options: Options): Promise<TurnOutcome>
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
  {
    name: 'context',
    description: 'Show what fills the context window',
    argumentHint: '',
    isReplaceable: true,
    run: async ({ agent }, _, { agents }) => (await import('./usage-commands.js')).reportContext(agent, agents),
  },
  {
    name: 'cost',
    description: 'Show what the session has cost',
    argumentHint: '',
    isReplaceable: true,
    run: async ({ agent }) => (await import('./usage-commands.js')).reportCost(agent),
  },
]

type PromptBlock = Exclude<SDKUserMessage['message']['content'], string>[number]

export interface CommandInvocation {
  name: string
  args: string
  /** The blocks of the prompt that are not the command. */
  otherBlocks: PromptBlock[]
  /** Absent if the command is a skill, whose text becomes the prompt. */
  builtIn: BuiltInCommand | undefined
}

/** The commands that a prompt can name: the built-in ones, and the skills that are meant for the user. */
export class SlashCommands {
  readonly #extensions: ExtensionRegistry
  readonly #options: Options

  constructor(extensions: ExtensionRegistry, options: Options) {
    this.#extensions = extensions
    this.#options = options
  }

  list(): SlashCommand[] {
    const commands = [...this.#listBuiltIns(), ...this.#extensions.skills.filter(({ forUser }) => forUser)]
    return commands.map(({ name, description, argumentHint }) => ({ name, description, argumentHint }))
  }

  /** Whether the message goes to the model as it is, with no command or `@path` looked for. */
  isVerbatim(message: SDKUserMessage): boolean {
    return Boolean(this.#options.verbatimPrompts || message.client_composed)
  }

  /** The `/name args` of the last text block, or else of all the text. A path, or any unknown name, is just text. */
  parse(message: SDKUserMessage): CommandInvocation | undefined {
    if (this.isVerbatim(message)) return undefined
    const { content } = message.message
    const blocks = typeof content === 'string' ? [] : content
    const last = blocks.findLastIndex(({ type }) => type === 'text')
    const attachments = blocks.filter(({ type }) => type !== 'text')
    return this.#match(lastText(message), blocks.toSpliced(last, 1)) ?? this.#match(promptText(message), attachments)
  }

  run(command: BuiltInCommand, turn: Turn, args: string): Promise<TurnOutcome> {
    return command.run(turn, args, this.#options)
  }

  #match(text: string, otherBlocks: PromptBlock[]): CommandInvocation | undefined {
    const [, name, args = ''] = /^\/(\S+)(?:\s+([\s\S]*))?$/.exec(text.trim()) ?? []
    if (name === undefined) return undefined
    const builtIn = this.#listBuiltIns().find((command) => command.name === name)
    if (builtIn) return { name, args, otherBlocks, builtIn }
    const skill = findSkill(this.#extensions.skills, name)
    return skill?.forUser ? { name: skill.name, args, otherBlocks, builtIn } : undefined
  }

  #listBuiltIns(): BuiltInCommand[] {
    const isTaken = (name: string): boolean => this.#extensions.skills.some((own) => own.forUser && own.name === name)
    return BUILT_IN_COMMANDS.filter(({ name, isReplaceable }) => !(isReplaceable && isTaken(name)))
  }
}

async function runCompact(turn: Turn, instructions: string): Promise<TurnOutcome> {
  const { compact } = await import('../loop/model/compaction.js')
  const { agent } = turn
  const failure = agent.transcript.history.hasDeferredCall
    ? 'a call is waiting for approval.'
    : await compact(turn, 'manual', instructions || undefined)
  if (!failure) return { kind: 'done', text: '' }

  const text = `Not compacted: ${failure}`
  agent.emit({ type: 'system', subtype: 'local_command_output', content: text })
  return { kind: 'done', text }
}
