// Runs after tsc. Makes the declarations stand without the optional peers, and drops those that no entry reaches.
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { dirname, join, relative, resolve } from 'node:path'
import { fileURLToPath } from 'node:url'
import { parseAst } from 'rolldown/parseAst'

const TYPES = resolve('dist/types')
const PEER_TYPES = join(TYPES, 'api/peer-types.d.ts')
const BUNDLED = join(TYPES, 'bundled')
const SPECIFIER = /(?<=^(?:import|export)\b.*\bfrom |^import |\bimport\()(['"])([^'"]+)\1/gm

const read = (file) => readFileSync(file, 'utf8')
const parse = (text) => parseAst(text, { lang: 'dts' }).body
const toDeclaration = (file) => file.replace(/\.(m?)js$/, '.d.$1ts')
const toBundledPath = (file) => join(BUNDLED, relative('node_modules', file))

function resolveDeclaration(specifier, importer) {
  const isRelative = specifier.startsWith('.')
  return toDeclaration(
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

/** The client SDK's files import the whole client, so of those only the needed declarations are copied. */
const sdkFiles = new Map()

function loadSdkFile(file) {
  if (sdkFiles.has(file)) return sdkFiles.get(file)
  const text = read(file)
  const statements = new Map()
  let start = 0
  for (const node of parse(text)) {
    const names = node.type === 'ImportDeclaration' ? node.specifiers.map(({ local }) => local) : [node.declaration?.id]
    // From the end of the statement before, which takes in the doc comment.
    const statement = { node, text: text.slice(start, node.end) }
    for (const name of names) statements.set(name?.name, [...(statements.get(name?.name) ?? []), statement])
    start = node.end
  }
  sdkFiles.set(file, { statements, kept: new Map() })
  return sdkFiles.get(file)
}

function keepDeclaration(file, [name, ...members]) {
  const { statements, kept } = loadSdkFile(file)
  for (const statement of statements.get(name) ?? []) {
    const { node } = statement
    if (node.type === 'ImportDeclaration') {
      const source = resolveDeclaration(node.source.value, file)
      const { imported } = node.specifiers.find(({ local }) => local.name === name)
      const binding = imported ? `{ ${imported.name} as ${name} }` : `* as ${name}`
      kept.set(name, `\nimport type ${binding} from '${node.source.value}';`)
      keepDeclaration(source, imported ? [imported.name] : members)
    } else if (!kept.has(statement)) {
      kept.set(statement, statement.text)
      for (const reference of findReferences(node)) keepDeclaration(file, reference)
    }
  }
}

/** The names that a declaration refers to, each as its dotted parts. */
function findReferences(node) {
  if (typeof node !== 'object' || node === null) return []
  const name = node.typeName ?? (node.type === 'TSInterfaceHeritage' && node.expression)
  return [...(name ? [splitName(name)] : []), ...Object.values(node).flatMap(findReferences)]
}

function splitName(node) {
  return node.name ? [node.name] : [...splitName(node.left ?? node.object), (node.right ?? node.property).name]
}

function bundleTypes(specifier, names) {
  const file = resolveDeclaration(specifier)
  if (!specifier.startsWith('@anthropic-ai/sdk')) return copyWithImports(file)
  for (const name of names) keepDeclaration(file, [name])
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

function removeUnreachable() {
  const { exports } = JSON.parse(read('package.json'))
  const reached = new Set(Object.values(exports).flatMap(({ types }) => (types ? resolve(types) : [])))
  for (const file of reached) {
    for (const [, , specifier] of read(file).matchAll(SPECIFIER))
      if (specifier.startsWith('.')) reached.add(resolveDeclaration(specifier, file))
  }
  for (const name of readdirSync(TYPES, { recursive: true }))
    if (/\.d\.m?ts$/.test(name) && !reached.has(join(TYPES, name))) rmSync(join(TYPES, name))
}

write(PEER_TYPES, `${parse(read(PEER_TYPES)).flatMap(preferOwnCopy).join('\n')}\n`)
for (const [file, { kept }] of sdkFiles) {
  const credit = '// An extract of @anthropic-ai/sdk. Its licence is in THIRD-PARTY-NOTICES.txt.'
  write(toBundledPath(file), `${credit}${[...kept.values()].join('')}\n`)
}
removeUnreachable()
