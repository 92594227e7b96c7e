// Runs after tsc. Keeps only the declarations that the entries need, since the others name libraries that users do not
// have, and makes those stand without the optional peers.
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { dirname, join, relative, resolve } from 'node:path'
import { fileURLToPath } from 'node:url'
import { DeclarationPruner, parseDeclarations, toDeclarationPath } from './declarations.mjs'

const TYPES = resolve('dist/types')
const PEER_TYPES = join(TYPES, 'api/peer-types.d.ts')
const BUNDLED = join(TYPES, 'bundled')
const SPECIFIER = /(?<=^(?:import|export)\b.*\bfrom |^import |\bimport\()(['"])([^'"]+)\1/gm

const read = (file) => readFileSync(file, 'utf8')
const toBundledPath = (file) => join(BUNDLED, relative('node_modules', file))

function resolveDeclaration(specifier, importer) {
  const isRelative = specifier.startsWith('.')
  return toDeclarationPath(
    isRelative ? resolve(dirname(importer), specifier) : fileURLToPath(import.meta.resolve(specifier)),
  )
}

function formatImport(file, importer) {
  const path = relative(dirname(importer), file).replaceAll('\\', '/')
  return `'./${path.replace(/\.d\.(m?)ts$/, '.$1js')}'`
}

function write(file, text) {
  mkdirSync(dirname(file), { recursive: true })
  writeFileSync(file, text)
}

/** Copies a file of the MCP library with all that it imports of that library. */
function copyWithImports(file, copied = new Set()) {
  const target = toBundledPath(file)
  if (copied.has(file)) return target
  copied.add(file)
  const text = read(file).replace(SPECIFIER, (quoted, _, specifier) => {
    if (!/^(\.|@modelcontextprotocol\/)/.test(specifier)) return quoted
    return formatImport(copyWithImports(resolveDeclaration(specifier, file), copied), target)
  })
  write(target, text.replace(/^\/\/# sourceMappingURL.*/m, ''))
  return target
}

function bundleTypes(specifier, names) {
  const file = resolveDeclaration(specifier)
  if (!specifier.startsWith('@anthropic-ai/sdk')) return copyWithImports(file)
  // The client SDK's files import the whole client, so only the needed declarations are copied.
  for (const name of names) sdk.keepExport(file, [name])
  return toBundledPath(file)
}

/** An import that fails is `any`, and only then does `unknown` extend it. The brackets keep `any` from spreading. */
function preferOwnCopy({ source, specifiers }, index) {
  const names = specifiers.map(({ exported }) => exported.name)
  const [own, bundled] = [`Own${index}`, `Bundled${index}`]
  return [
    '// @ts-ignore An optional peer.',
    `import type * as ${own} from '${source.value}';`,
    `import type * as ${bundled} from ${formatImport(bundleTypes(source.value, names), PEER_TYPES)};`,
    ...names.flatMap((name) => [
      '// @ts-ignore An older version may lack it.',
      `export type ${name} = [unknown] extends [${own}.${name}] ? ${bundled}.${name} : ${own}.${name};`,
    ]),
  ]
}

const sdk = new DeclarationPruner()
const ours = new DeclarationPruner()
const { exports } = JSON.parse(read('package.json'))
for (const { types } of Object.values(exports)) if (types) ours.keepAllExports(resolve(types))
const peerExports = parseDeclarations(read(PEER_TYPES))

rmSync(TYPES, { recursive: true })
for (const [file, text] of ours.results()) write(file, text)
write(PEER_TYPES, `${peerExports.flatMap(preferOwnCopy).join('\n')}\n`)
for (const [file, text] of sdk.results())
  write(toBundledPath(file), `// An extract of @anthropic-ai/sdk. Its licence is in THIRD-PARTY-NOTICES.txt.\n${text}`)
