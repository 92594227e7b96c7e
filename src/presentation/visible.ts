export const UNPRINTABLE = /[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu

/** More accents on one letter than any language has. A browser needs seconds to lay out tens of thousands. */
export const STACKED_MARKS = /[\p{M}\p{Emoji_Modifier}\p{Join_Control}]{31,}/gu

/**
 * Spells out the characters that could move a cursor or reorder a line, and keeps line ends and tabs. For text that
 * somebody is to approve, where removing them would hide a part of what runs.
 */
export function visibleText(text: string): string {
  return text
    .replace(UNPRINTABLE, (each) => ('\n\t'.includes(each) ? each : escapeCharacter(each)))
    .replace(STACKED_MARKS, (stack) => stack.replace(/./g, escapeCharacter))
}

export function escapeCharacter(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`
}
