// A variable reaches its schema trimmed, and never blank. In a message, `NAME` stands for the variable's name.
import * as v from 'valibot'

function mustBe(expected: string): (issue: v.BaseIssue<unknown>) => string {
  return ({ input }) => `NAME must be ${expected}; it is "${input}".`
}

export const text = v.string()

/** `1`, `true`, `yes` and `on` turn a switch on. Anything else turns it off. */
export function isOn(value = ''): boolean {
  return /^(1|true|yes|on)$/i.test(value.trim())
}

export const toggle = v.pipe(text, v.transform<string, boolean>(isOn))

function isAmount(value: string): boolean {
  return value.trim() !== '' && Number.isFinite(Number(value)) && Number(value) >= 0
}

function amount(expected: string): v.GenericSchema<string, number> {
  return v.pipe(text, v.check(isAmount, mustBe(expected)), v.transform<string, number>(Number))
}

export const count = amount('a number')
export const tokens = amount('a number of tokens, such as 32000')
export const milliseconds = amount('a number of milliseconds, such as 60000')

export function choice<const Choice extends string>(choices: readonly Choice[]): v.GenericSchema<string, Choice> {
  return v.pipe(text, v.toLowerCase(), v.picklist(choices, mustBe(`one of ${choices.join(', ')}`)))
}

export const list = v.pipe(
  text,
  v.transform((value): string[] => value.match(/[^\s,]+/g) ?? []),
)

/** One `Name: value` a line. The message does not quote the line, which may hold a key. */
export const headers = v.pipe(
  text,
  v.rawTransform(({ dataset, addIssue }) => {
    const parsed: Record<string, string> = {}
    for (const [index, line] of dataset.value.split('\n').entries()) {
      const colon = line.indexOf(':')
      if (colon > 0) parsed[line.slice(0, colon).trim()] = line.slice(colon + 1).trim()
      else if (line.trim()) addIssue({ message: `Line ${index + 1} of NAME is not of the form "Name: value".` })
    }
    return parsed
  }),
)

function isPrice(value: string): boolean {
  const rates = value.split(',')
  return (rates.length === 2 || rates.length === 3) && rates.every(isAmount)
}

export const price = v.pipe(
  text,
  v.check(isPrice, mustBe('"input,output" in dollars per million tokens, such as "0,0"')),
  v.transform((value) => {
    const [input = 0, output = 0, cacheRead] = value.split(',').map(Number)
    return { input, output, cacheRead }
  }),
)

const DEFAULT_AUTO_SEARCH_PERCENT = 10

/** The share of the context window that tools may take before they are loaded on demand. */
export const searchThreshold = v.pipe(
  text,
  v.transform((value) => {
    const auto = /^auto(?::(\d+))?$/i.exec(value)
    if (auto) return Number(auto[1] ?? DEFAULT_AUTO_SEARCH_PERCENT) / 100
    return isOn(value) ? 0 : Infinity
  }),
)
