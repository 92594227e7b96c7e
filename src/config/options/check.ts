import * as v from 'valibot'
import { HOOK_EVENTS } from '../../api/constants.js'
import { AgentKernelError } from '../../api/errors.js'
import type { Options } from '../../api/index.js'
import { nearest } from '../../util/text.js'
import { OPTIONS } from './entries.js'

/** Throws at an option that cannot be meant as it stands, and warns of one that we do not know. */
export function checkOptions(options: Options, warn: (text: string) => void): void {
  for (const [name, value] of Object.entries(options)) {
    if (!Object.hasOwn(OPTIONS, name)) {
      reportUnknown('option', name, Object.keys(OPTIONS), warn)
      continue
    }
    const { issues } = v.safeParse(OPTIONS[name as keyof Options].schema, value)
    if (issues) throw new AgentKernelError('invalid_option', `The option ${name} must be ${issues[0].message}.`)
  }
  for (const event of Object.keys(options.hooks ?? {})) {
    if (!(HOOK_EVENTS as readonly string[]).includes(event)) reportUnknown('hook event', event, HOOK_EVENTS, warn)
  }
}

/** A name that is wrong only in its case was surely meant, and a limit or a guard must not be dropped with a warning. */
function reportUnknown(kind: string, name: string, known: readonly string[], warn: (text: string) => void): void {
  const meant = nearest(name, known)
  const text = `There is no ${kind} named ${name}.${meant ? ` Did you mean ${meant}?` : ''}`
  if (meant?.toLowerCase() === name.toLowerCase()) throw new AgentKernelError('invalid_option', text)
  warn(text)
}

/** What a form or a variable that was left blank gives for these options. */
const BLANK_VALUES: Readonly<Record<string, unknown>> = {
  maxTurns: 0,
  agent: '',
  effort: '',
  fallbackModel: '',
  model: '',
  permissionMode: '',
  permissionPromptToolName: '',
  resumeSessionAt: '',
  sessionId: '',
}

/** Programs that forward their users' configuration pass `undefined`, `null` or a blank for what was left out. */
export function withoutAbsent(options: Options): Options {
  const isGiven = ([name, value]: [string, unknown]): boolean =>
    value !== undefined && value !== null && value !== BLANK_VALUES[name]
  return Object.fromEntries(Object.entries(options).filter(isGiven))
}
