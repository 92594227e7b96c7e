// A message completes the sentence "The option NAME must be …".
import * as v from 'valibot'
import { isRecord } from '../../util/objects.js'

/** Gives any fault inside the value one message, which describes the whole. */
export function expecting(expected: string, schema: v.GenericSchema): v.GenericSchema {
  return v.custom((value) => v.is(schema, value), expected)
}

export const text = v.string('a string')
export const flag = v.boolean('true or false')
export const object = v.custom(isRecord, 'an object')
export const callback = v.function('a function')
export const texts = expecting('an array of strings', v.array(text))
export const positive = expecting('a number above 0', v.pipe(v.number(), v.gtValue(0)))

export function wholeNumber(least: number): v.GenericSchema {
  return v.pipe(v.number(), v.integer(), v.minValue(least))
}

export function enumOption(values: readonly string[]): v.GenericSchema {
  return v.picklist(values, `one of ${values.join(', ')}`)
}

export function tagged(...types: string[]): v.GenericSchema {
  return expecting(`an object whose type is ${types.join(' or ')}`, v.object({ type: v.picklist(types) }))
}

export function withMethods(...names: string[]): v.GenericSchema {
  return expecting(`an object with the methods ${names.join(' and ')}`, v.object(v.entriesFromList(names, callback)))
}

/** `v.record` alone would take an array too. */
function record(member: v.GenericSchema): v.GenericSchema {
  return v.pipe(object as v.GenericSchema<Record<string, unknown>>, v.record(text, member))
}

const names = v.nullish(texts)

export const agents = expecting(
  'agents by name, each with a description and a prompt, and arrays for tools, disallowedTools and skills',
  record(v.object({ description: text, prompt: text, tools: names, disallowedTools: names, skills: names })),
)

// `enabled && [...]` is a usual way to write an event's hooks.
const absent = v.custom((value) => !value)

export const hooks = expecting(
  'of the form { Event: [{ matcher, hooks: [callback] }] }',
  record(v.union([absent, v.array(v.object({ hooks: v.array(callback) }))])),
)
