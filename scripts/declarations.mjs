// Cuts declaration files down to what some names need. The bundlers that do this want TypeScript's compiler API.
import { readFileSync } from 'node:fs'
import { dirname, resolve } from 'node:path'
import { parseAst } from 'rolldown/parseAst'

export const toDeclarationPath = (file) => file.replace(/\.(m?)js$/, '.d.$1ts')
export const parseDeclarations = (text) => parseAst(text, { lang: 'dts' }).body

export class DeclarationPruner {
  #files = new Map();

  /** Each file that was reached, as its path and the text that is left of it. */
  *results() {
    for (const [file, { statements }] of this.#files) {
      const texts = statements.filter(({ isKept }) => isKept).map(({ text }) => text)
      if (texts.length > 0) yield [file, `${texts.join('')}\nexport {};\n`]
    }
  }

  keepAllExports(file) {
    for (const statement of this.#load(file).statements.filter(({ isExport }) => isExport)) {
      this.#keep(file, statement)
      if (statement.isStar) this.keepAllExports(resolveImport(statement.source, file))
    }
  }

  /** Keeps the export that the first of these dotted parts names, and says whether there is one. */
  keepExport(file, [name, ...members]) {
    const { byName, statements } = this.#load(file)
    const found = byName.get(name)?.filter(({ isExport }) => isExport) ?? []
    for (const statement of found) this.#keep(file, statement, members)
    if (found.length > 0) return true
    const star = statements.find((each) => each.isStar && this.keepExport(resolveImport(each.source, file), [name]))
    if (star) star.isKept = true
    return star !== undefined
  }

  #keep(file, statement, members = []) {
    const { source, original, isNamespace, isKept, node } = statement
    if (isKept && !isNamespace) return
    statement.isKept = true
    const path = isNamespace ? members : original && [original]
    for (const reference of path ? [{ source, path }] : findReferences(node)) this.#follow(file, reference)
  }

  #follow(file, { source, path }) {
    if (!source) {
      for (const statement of this.#load(file).byName.get(path[0]) ?? []) this.#keep(file, statement, path.slice(1))
    } else if (source.startsWith('.')) {
      if (path.length > 0) this.keepExport(resolveImport(source, file), path)
      else this.keepAllExports(resolveImport(source, file))
    }
  }

  #load(file) {
    if (this.#files.has(file)) return this.#files.get(file)
    const text = readFileSync(file, 'utf8')
    // A statement's text starts where the one before ends, which takes in its doc comment.
    const statements = parseDeclarations(text).flatMap((node, index, all) =>
      splitStatement(node, text.slice(all[index - 1]?.end ?? 0, node.end)),
    )
    const byName = new Map()
    for (const each of statements) for (const name of each.names) byName.set(name, [...(byName.get(name) ?? []), each])
    this.#files.set(file, { statements, byName })
    return this.#files.get(file)
  }
}

const resolveImport = (specifier, importer) => toDeclarationPath(resolve(dirname(importer), specifier))

/** A list of imports or exports becomes one statement for each name, so that each can be kept alone. */
function splitStatement(node, text) {
  const isExport = node.type.startsWith('Export')
  const source = node.source?.value
  if (node.type === 'ExportAllDeclaration') return { names: [], text, source, isExport, isStar: true }
  if (node.declaration || !node.specifiers) {
    const declaration = node.declaration ?? node
    return { names: (declaration.declarations ?? [declaration]).map(({ id }) => id?.name), text, node, isExport }
  }
  return node.specifiers.map((each) => {
    const isNamespace = each.type === 'ImportNamespaceSpecifier'
    const original = (isExport ? each.local : each.imported)?.name ?? 'default'
    const { name } = each.exported ?? each.local
    const isType = [node, each].some(({ importKind, exportKind }) => (importKind ?? exportKind) === 'type')
    const words = [
      isExport ? 'export' : 'import',
      isType && 'type',
      isNamespace ? `* as ${name}` : `{ ${original === name ? name : `${original} as ${name}`} }`,
      source && `from '${source}'`,
    ]
    return { names: [name], text: `\n${words.filter(Boolean).join(' ')};`, source, original, isExport, isNamespace }
  })
}

/** What a declaration refers to, as dotted parts, with the file if it is written as `import('file').Name`. */
function findReferences(node) {
  if (typeof node !== 'object' || node === null) return []
  const inner = Object.values(node).flatMap(findReferences)
  if (node.type === 'TSImportType') return [{ source: node.source.value, path: splitName(node.qualifier) }, ...inner]
  const name = node.typeName ?? node.exprName ?? node.superClass ?? (node.computed ? node.key : node.expression)
  return name ? [{ path: splitName(name) }, ...inner] : inner
}

function splitName(node) {
  if (!node) return []
  return node.name ? [node.name] : [...splitName(node.left ?? node.object), ...splitName(node.right ?? node.property)]
}
