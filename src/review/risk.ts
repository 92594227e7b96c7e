// A rough guess at where faults would do most harm. It only orders the work, which matters when the budget ends early.

const SOURCE_CODE =
  /\.([cm]?[jt]sx?|vue|svelte|py|rb|php|pl|pm|lua|go|rs|java|kts?|scala|groovy|cs|fs|swift|m|mm|c|cc|cpp|cxx|h|hpp|dart|exs?|erl|clj|hs|ml|zig|sol|sql|sh|bash|zsh|ps1|tf)$/i
const TEST =
  /(^|\/)(tests?|specs?|__tests__|testdata|fixtures|examples?|bench(marks?)?)\/|(^|[/._-])(test|spec)s?[._-]/i
const PROSE = /\.(md|mdx|rst|txt|adoc|po|csv)$|(^|\/)(docs?\/|licen[cs]e|changelog|authors|notice)/i

const RISKY_PATH =
  /auth|login|session|token|passw|secret|crypt|permission|guard|admin|pay|billing|upload|route|controller|handler|server|api|sql|db\b|pars|workflows/gi
const RISKY_CODE =
  /\b(?:eval|exec\w*|spawn\w*|system|popen|subprocess|pickle|unserialize|innerHTML|unsafe|strcpy|memcpy|jwt|redirect|cookies?|req\.(?:body|query|params)|request\.(?:args|form|GET|POST)|SELECT|INSERT|DELETE)\b/g

/** In the order in which they are reviewed. */
export const KINDS = ['code', 'config', 'test', 'prose'] as const

export function isSourceCode(path: string): boolean {
  return SOURCE_CODE.test(path)
}

export function classify(path: string): (typeof KINDS)[number] {
  if (TEST.test(path)) return 'test'
  if (isSourceCode(path) || path.includes('.github/workflows/')) return 'code'
  return PROSE.test(path) ? 'prose' : 'config'
}

/** Any code outranks any file of a later kind. */
export function scoreRisk(path: string, text: string): number {
  const signs = new Set(path.match(RISKY_PATH)).size * 2 + new Set(text.match(RISKY_CODE)).size
  return KINDS.length - KINDS.indexOf(classify(path)) + signs / (signs + 1)
}
