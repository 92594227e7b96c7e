// Fills limits.template.md with the constants of src/, so that the manual cannot give another number than the code.
// `{PATH NAME}` is the constant NAME; if several files declare it, that of the one whose path holds PATH. It may go on,
// as in `NAME.field`. A name that ends in _MS is shown as a time, and one in _BYTES or followed by ` bytes` as a size.
import { readdirSync, readFileSync } from 'node:fs'
import { runInNewContext } from 'node:vm'

const TIMES = { minutes: 60_000, s: 1000, ms: 1 }
const SIZES = { MiB: 2 ** 20, KiB: 2 ** 10, bytes: 1 }

export function renderLimits() {
  const paths = readdirSync('src', { recursive: true }).filter((path) => path.endsWith('.ts'))
  const files = paths.map((path) => ({ path, source: readFileSync(`src/${path}`, 'utf8') }))
  const template = readFileSync('scripts/limits.template.md', 'utf8')
  return template.replace(/\{(\S+) ([A-Z_]+)(\S*?)( bytes)?\}/g, (placeholder, part, name, rest, isSize) => {
    const named = files.filter(({ source }) => source.includes(name) && findDeclaration(source, name))
    const declaring = named.filter(({ path }) => named.length === 1 || path.includes(part))
    if (declaring.length !== 1) throw new Error(`${placeholder} matches ${declaring.length} constants.`)
    const value = Number(evaluate(declaring[0].source, name + rest))
    if (name.endsWith('_MS')) return withUnit(value, TIMES, 2)
    return isSize || name.endsWith('_BYTES') ? withUnit(value, SIZES, 1) : value.toLocaleString('en-US')
  })
}

function findDeclaration(source, name) {
  return new RegExp(`^(?:export )?const ${name}(?::.*?)? = ([^]*?)(?: as const)?\\n(?![ \\]}])`, 'm').exec(source)?.[1]
}

function evaluate(source, expression) {
  const inline = (name) => {
    const declaration = findDeclaration(source, name)
    return declaration ? JSON.stringify(evaluate(source, declaration)) : name
  }
  return runInNewContext(`(${expression.replace(/\b[A-Z][A-Z_]+\b/g, inline)})`)
}

/** In the largest unit that gives at least `least`, with no more than two decimals. */
function withUnit(value, units, least) {
  const fits = ([, size]) => size === 1 || (value >= least * size && (value * 4) % size === 0)
  const [unit, size] = Object.entries(units).find(fits)
  return `${(value / size).toLocaleString('en-US')} ${unit}`
}
