import { AgentKernelError } from '../../api/errors.js'
import type { Options } from '../../api/index.js'
import { nearest } from '../../util/text.js'
import { ALL_FLAGS, type GivenFlag, longNames, withFlags } from './flags.js'

/** These shape a program's output, and a query yields every message in any case. */
const OF_THE_PROGRAM = ['verbose', 'print', 'output-format', 'input-format']

/** The options with their `extraArgs` applied, as flags that come after all the others. */
export async function withExtraArgs(options: Options): Promise<Options> {
  const entries = Object.entries(options.extraArgs ?? {}).filter(([, value]) => value !== undefined)
  return withFlags(
    options,
    entries.flatMap(([key, value]) => parseExtraArg(key, value)),
  )
}

function parseExtraArg(key: string, given: string | null): GivenFlag[] {
  // A key may hold its value too, as in `model=haiku`.
  const [, name = '', inline] = /^-*([^=]*)(?:=(.*))?$/s.exec(key) ?? []
  if (OF_THE_PROGRAM.includes(name)) return []
  const flag = ALL_FLAGS.find((each) => longNames(each).includes(name))
  if (!flag) {
    const meant = nearest(name, ALL_FLAGS.flatMap(longNames))
    throw refusal(`there is no flag --${name}.${meant ? ` Did you mean --${meant}?` : ''}`)
  }
  const value = inline ?? (given === null ? undefined : String(given))
  const takesValue = flag[0].includes('<')
  if (takesValue && value === undefined) throw refusal(`--${name} needs a value.`)
  // The log has no categories, so the filter that `debug` may bring selects all of it.
  const mayTakeValue = takesValue || flag[0].includes('[') || name === 'debug'
  if (!mayTakeValue && value && value !== 'true')
    throw refusal(`--${name} takes no value. Give it null, or leave it out.`)
  return [[flag, value ?? '']]
}

function refusal(reason: string): AgentKernelError {
  return new AgentKernelError('invalid_option', `In extraArgs, ${reason}`)
}
