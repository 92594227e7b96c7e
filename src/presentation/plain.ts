// Text from a model or a repository, made unable to move the cursor, set a title or reorder what is shown.
import { stripVTControlCharacters } from 'node:util'
import { escapeCharacter, UNPRINTABLE } from './visible.js'

/** CI runners obey `##[error]`, `##vso[…]` and their like anywhere in a line. */
const RUNNER_COMMAND = /(?<=##\w{0,20})\[/g

/** Keeps line ends and tabs. */
export function plainText(text: string): string {
  return stripVTControlCharacters(text).replace(UNPRINTABLE, (each) => ('\n\t'.includes(each) ? each : ''))
}

/** One line, so that it cannot pass for a line of ours or for a command to a CI runner. */
export function plainLine(text: string): string {
  return plainText(text).replace(/\s+/g, ' ').replace(RUNNER_COMMAND, ' [').trim()
}

/** One line of code: like `plainLine`, but with its indentation. */
export function plainRow(text: string): string {
  return plainText(text).replaceAll('\n', ' ').replace(RUNNER_COMMAND, ' [').trimEnd()
}

/** JSON leaves some control characters as they are. Escaped, they still parse to the same text. */
export function toSafeJson(value: unknown, indent?: number): string {
  return JSON.stringify(value, undefined, indent).replace(UNPRINTABLE, escaped).replace(RUNNER_COMMAND, escaped)
}

function escaped(character: string): string {
  return character === '\n' ? character : escapeCharacter(character)
}
