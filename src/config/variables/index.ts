import * as v from 'valibot'
import { AgentKernelError } from '../../api/errors.js'
import { type ConfigEntry, describeUnsupported, type Entries } from '../entry.js'
import { GITHUB_VARIABLES, MODEL_VARIABLES, PROGRAM_VARIABLES, TOOL_VARIABLES, UNSUPPORTED_VARIABLES } from './agent.js'
import { BEDROCK_VARIABLES, FOUNDRY_VARIABLES, VERTEX_VARIABLES } from './clouds.js'
import { ANTHROPIC_VARIABLES, COMPATIBLE_VARIABLES, CONNECTION_VARIABLES } from './providers.js'

const SUPPORTED = {
  ...MODEL_VARIABLES,
  ...TOOL_VARIABLES,
  ...PROGRAM_VARIABLES,
  ...ANTHROPIC_VARIABLES,
  ...COMPATIBLE_VARIABLES,
  ...CONNECTION_VARIABLES,
  ...BEDROCK_VARIABLES,
  ...VERTEX_VARIABLES,
  ...FOUNDRY_VARIABLES,
  ...GITHUB_VARIABLES,
}

export const VARIABLES: Entries = { ...SUPPORTED, ...UNSUPPORTED_VARIABLES }

/** The variables that are set, each as its schema reads it. */
export type Variables = {
  readonly [Name in keyof typeof SUPPORTED]?: v.InferOutput<(typeof SUPPORTED)[Name]['schema']>
}

export type RawVariables = Readonly<Record<string, string | undefined>>

export interface ReadOptions {
  /** The variables are going to choose the provider, so a bad value in a `strict` one is an error. */
  strict?: boolean
  /** Hears of each bad value, and each variable that is not supported. */
  warn?(text: string): void
}

/** A blank variable counts as unset, and the line end that a pasted key brings along is dropped. */
export function readVariables(env: RawVariables, { strict, warn }: ReadOptions = {}): Variables {
  const variables: Record<string, unknown> = {}
  const names = Object.keys(env).filter((name) => Object.hasOwn(VARIABLES, name))
  for (const name of names.sort()) {
    const entry = VARIABLES[name] as ConfigEntry
    // A program in JavaScript may give a number.
    const given = String(env[name] ?? '').trim()
    if (!given) continue
    if (entry.reader === 'unsupported') {
      if (!/^(0|false)$/i.test(given)) warn?.(describeUnsupported('variable', name, entry))
      continue
    }
    const { success, output, issues } = v.safeParse(entry.schema, given)
    if (success) {
      variables[name] = output
      continue
    }
    const problem = issues[0].message.replace('NAME', name)
    if (strict && entry.strict) throw new AgentKernelError('invalid_option', problem)
    warn?.(`${problem} It is ignored.`)
  }
  return Object.freeze(variables)
}

/** The process's own variables, for code that runs outside any query. */
export function readProcessVariables(): Variables {
  return readVariables(process.env)
}
