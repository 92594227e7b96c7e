// A sed script can write files and run programs. This recognises those that only print, drop and replace text.

const MAX_SCRIPT_CHARS = 2000

/** The text up to a delimiter. Versions of sed disagree on a delimiter inside brackets, so none may stand there. */
function until(delimiter: string): string {
  const brackets = String.raw`\[\^?(?!\^)(\[:[a-z]+:\]|\\[a-z]|[^[\]\\${delimiter}])+\]`
  return String.raw`(\\.|${brackets}|[^[\\${delimiter}])*[${delimiter}]`
}

const ADDRESS = String.raw`(\d+|\$|/${until('/')})`
const RANGE = String.raw`${ADDRESS}(,(${ADDRESS}|\+\d+))?!?`
const SUBSTITUTIONS = [...'/|#@'].map((mark) => String.raw`s[${mark}]${until(mark)}${until(mark)}[gipI\d]*`)
const COMMAND = `(${RANGE} *)?([pdq=]|${SUBSTITUTIONS.join('|')})`
const SCRIPT = new RegExp(`^ *${COMMAND} *(; *${COMMAND} *)*;?$`)

export function onlyFiltersText(script: string): boolean {
  // In some locales a byte beyond ASCII swallows the backslash after it.
  return script.length <= MAX_SCRIPT_CHARS && /^[ -~]+$/.test(script) && SCRIPT.test(script)
}
