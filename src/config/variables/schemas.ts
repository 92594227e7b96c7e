// A variable reaches its schema trimmed, and never blank. A message completes the sentence "NAME must be …".
import * as v from 'valibot'

export const text = v.string()

/** `1`, `true`, `yes` and `on` turn a switch on. Anything else turns it off. */
export const toggle = v.pipe(
  text,
  v.transform((value) => /^(1|true|yes|on)$/i.test(value)),
)

export function amount(expected: string): v.GenericSchema<string, number> {
  return v.pipe(text, v.transform(Number), v.number(expected), v.finite(expected), v.minValue(0, expected))
}

export const count = amount('a number')
export const tokens = amount('a number of tokens, such as 32000')
export const milliseconds = amount('a number of milliseconds, such as 60000')

export function choice<const Choice extends string>(choices: readonly Choice[]): v.GenericSchema<string, Choice> {
  return v.pipe(text, v.toLowerCase(), v.picklist(choices, `one of ${choices.join(', ')}`))
}
