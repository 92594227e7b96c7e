import { styleText } from 'node:util'

type Style = 'bold' | 'dim' | 'italic' | 'underline' | 'strikethrough' | 'red' | 'green' | 'yellow' | 'cyan'

export const HAS_COLORS = process.stdout.hasColors?.() ?? false

/** Only the terminal's own palette is used, so that its theme holds, light or dark. */
export function paint(style: Style, text: string): string {
  return HAS_COLORS && text ? styleText(style, text, { validateStream: false }) : text
}

/** Joins the parts that are present, for a status line. */
export function joinParts(parts: (string | false | undefined)[]): string {
  return parts.filter(Boolean).join(' · ')
}
