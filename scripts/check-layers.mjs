// A folder of src/ imports only from lower layers. docs/architecture.md says why.
import { readdirSync, readFileSync } from 'node:fs'
import { dirname, join, sep } from 'node:path'

const LAYERS = [
  ['api'],
  ['util'],
  ['ports', 'presentation'],
  ['permissions', 'transcript', 'prompt', 'hooks'],
  ['config'],
  ['loop', 'tools', 'mcp', 'providers', 'hosts', 'stores'],
  ['sessions'],
  ['query'],
  ['index', 'sdk-tools'],
  ['testing', 'worker', 'review'],
  ['cli'],
]

const partOf = (path) => path.split(sep)[0].replace(/\.[jt]s$/, '')
const layerOf = (part) => LAYERS.findIndex((layer) => layer.includes(part))

const faults = []
for (const file of readdirSync('src', { recursive: true }).filter((name) => name.endsWith('.ts'))) {
  const from = partOf(file)
  if (layerOf(from) < 0) faults.push(`src/${file}: ${from} is in no layer`)
  for (const [, specifier] of readFileSync(join('src', file), 'utf8').matchAll(/(?:from |import\()'(\.[^']+)'/g)) {
    const to = partOf(join(dirname(file), specifier))
    if (to !== from && layerOf(to) >= layerOf(from)) faults.push(`src/${file}: ${from} may not import ${to}`)
  }
}

console.log(faults.length > 0 ? faults.join('\n') : 'Every import points to a lower layer.')
process.exitCode = faults.length > 0 ? 1 : 0
