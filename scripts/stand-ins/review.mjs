// What `npm start` talks to when there is no model. It looks for a few patterns in the lines that it is sent.
import { calls, scriptedModel } from 'agent-kernel/testing'

const MAX_REQUESTS = 100_000
const MAX_LINE_CHARS = 500
const SOURCE = /\.(c|cc|cjs|cpp|cs|dart|ex|go|h|java|js|jsx|kt|lua|mjs|php|pl|py|rb|rs|scala|sh|swift|ts|tsx)$/

const STATEMENT = String.raw`\b(SELECT\b.+\bFROM|INSERT INTO|UPDATE\b.+\bSET|DELETE FROM)\b`
const JOINED = String.raw`["'] *(\+|\.|%) *[\w$(]|\$\{|#\{|\{\w*\}|'\$[a-z]|'%s'`

const RULES = [
  {
    severity: 'HIGH',
    category: 'security',
    pattern: new RegExp(`${STATEMENT}.*(${JOINED})`),
    title: 'SQL injection',
    problem: 'SQL is built by joining strings, so a value can change the statement.',
    fix: 'Pass the value as a parameter of the query.',
  },
  {
    severity: 'HIGH',
    category: 'security',
    pattern: /(password|secret|api_?key)["']? *(:=|[:=]) *["'][^"'\s]{6,}["']/i,
    title: 'A credential in the source',
    problem: 'Whoever can read the code can use it.',
    fix: 'Read it from the environment, and change it.',
  },
  {
    severity: 'HIGH',
    category: 'security',
    pattern: /(^|[^.\w])eval\(|\bos\.system\(|\bshell *= *True/,
    title: 'Code injection',
    problem: 'Text is run as code or as a command.',
    fix: 'Parse the text, or pass arguments as a list.',
  },
  {
    severity: 'MED',
    category: 'security',
    pattern: /\(["'](md5|sha-?1)["']\)|\b(md5|sha1)(\.Sum|\.New)?\(/i,
    title: 'A weak hash',
    problem: 'This hash is too weak for passwords and signatures.',
    fix: 'Use scrypt for a password, and otherwise SHA-256.',
  },
  {
    severity: 'MED',
    category: 'correctness',
    pattern: /\bfor\b.*= *0;.*<= *([\w.]+\.(length|size\(\))|len\(\w+\)) *;/,
    title: 'Off by one',
    problem: 'The loop runs one step past the end.',
    fix: 'Compare with < in place of <=.',
  },
  {
    severity: 'MED',
    category: 'reliability',
    pattern: /\bcatch *(\([^)]*\))? *\{ *\}|\bexcept *:/,
    title: 'A swallowed error',
    problem: 'Any error is swallowed here.',
    fix: 'Handle the errors that you expect, and let the others through.',
  },
  {
    severity: 'LOW',
    category: 'maintainability',
    pattern: /^\s*var \w+ =/,
    files: /\.([cm]?js|ts)$/,
    title: 'A var',
    problem: 'A var is visible in the whole function.',
    fix: 'Use let or const.',
  },
]

export function standIn() {
  return scriptedModel(Array(MAX_REQUESTS).fill(reply))
}

function reply({ toolNames, text }) {
  if (toolNames.includes('StructuredOutput'))
    return calls('StructuredOutput', { verdict: 'confirmed', reason: 'The stand-in doubts nothing.' })
  const files = [...text.matchAll(/^<file path=("(?:[^"\\]|\\.)*").*\n([\s\S]*?)^<\/file>/gm)]
  const findings = files.flatMap(([, name, rows]) => search(JSON.parse(name), rows))
  return calls('mcp__review__report', { findings, done: true })
}

function search(file, rows) {
  const lines = [...rows.matchAll(/^\+?(\d+)\t(.*)/gm)].filter(([row]) => row.length < MAX_LINE_CHARS)
  return RULES.flatMap(({ pattern, files = SOURCE, ...finding }) =>
    lines
      .filter(([, , code]) => files.test(file) && pattern.test(code))
      .map(([, line, quote]) => ({ ...finding, file, line: Number(line), quote })),
  )
}
