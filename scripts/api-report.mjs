// Writes out the public types by their structure, one member to a line and in alphabetical order. Only exported names
// and those of other packages appear, so moving a file or renaming something private changes nothing.
import { readFileSync } from 'node:fs'
import { join, posix } from 'node:path'
import { createProjectSync, ts } from '@ts-morph/bootstrap'

const { ModifierFlags, ObjectFlags, SignatureKind, SymbolFlags, TypeFlags } = ts

/** The report for the checkout in this folder. */
export function createApiReport(root) {
  const { name, exports } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'))
  const specifiers = new Map()
  for (const [subpath, { types }] of Object.entries(exports).filter(([, target]) => target.types)) {
    const file = join(root, types.replace('dist/types', 'src').replace('.d.ts', '.ts'))
    specifiers.set(file, [...(specifiers.get(file) ?? []), posix.join(name, subpath)])
  }

  const project = createProjectSync({
    tsConfigFilePath: join(root, 'tsconfig.json'),
    skipAddingFilesFromTsConfig: true,
  })
  for (const file of specifiers.keys()) project.addSourceFileAtPathSync(file)
  const program = project.createProgram()
  const checker = program.getTypeChecker()
  const entries = [...specifiers].map(([file, names]) => ({
    title: names.join(', '),
    exported: checker
      .getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(file)))
      .map((each) => [each.name, each.flags & SymbolFlags.Alias ? checker.getAliasedSymbol(each) : each])
      .sort(([a], [b]) => (a < b ? -1 : 1)),
  }))

  const printer = new TypePrinter(
    checker,
    entries.flatMap(({ exported }) => exported),
  )
  const printEntry = ({ title, exported }) => [`# ${title}`, ...exported.flatMap((each) => printer.declare(...each))]
  return `${entries.map((entry) => printEntry(entry).join('\n')).join('\n\n')}\n`
}

const isForeign = (symbol) => symbol?.declarations?.some((node) => /node_modules/.test(node.getSourceFile().fileName))
const getModifiers = ({ declarations }) => (declarations?.[0] ? ts.getCombinedModifierFlags(declarations[0]) : 0)
const isHidden = (member) => member.name.startsWith('#') || getModifiers(member) & ModifierFlags.Private
const angle = (parts) => (parts?.length ? `<${parts.join(', ')}>` : '')

class TypePrinter {
  #checker
  /** Public names, by symbol and by type. */
  #names = new Map()
  /** The private types that are being written out, which a recursive one refers back to by depth. */
  #open = []

  constructor(checker, exported) {
    this.#checker = checker
    for (const [name, symbol] of exported.filter(([, { flags }]) => flags & SymbolFlags.Type)) {
      const type = checker.getDeclaredTypeOfSymbol(symbol)
      const isPlain = type.flags & TypeFlags.StructuredType && !symbol.declarations[0].typeParameters
      for (const key of isPlain ? [symbol, type] : [symbol]) if (!this.#names.has(key)) this.#names.set(key, name)
    }
  }

  declare(name, symbol) {
    const lines = []
    if (symbol.flags & SymbolFlags.Type) {
      const type = this.#checker.getDeclaredTypeOfSymbol(symbol)
      const parameters = symbol.declarations[0].typeParameters?.map((node) => this.#checker.getTypeAtLocation(node))
      const label = `type ${name}${this.#typeParameters(parameters)}`
      if (isForeign(type.aliasSymbol ?? type.symbol) && !this.#isLiteral(type))
        lines.push(`${label} = ${this.#foreign(type)}`)
      else lines.push(...this.#lines(label, type))
    }
    if (symbol.flags & SymbolFlags.Value)
      lines.push(...this.#lines(`value ${name}`, this.#checker.getTypeOfSymbol(symbol)))
    return lines
  }

  #lines(label, type) {
    if (type.isUnion()) return this.#alternatives(type).map((each) => `${label} | ${each}`)
    const members = this.#hasMembers(type) ? this.#members(type) : []
    return members.length > 0 ? members.map((each) => `${label} { ${each} }`) : [`${label} = ${this.#structure(type)}`]
  }

  #print(type) {
    if (this.#names.has(type)) return this.#names.get(type)
    if (this.#names.has(type.aliasSymbol)) return this.#names.get(type.aliasSymbol) + this.#arguments(type)
    if (this.#names.has(type.symbol) && type.objectFlags & ObjectFlags.Reference)
      return this.#names.get(type.symbol) + this.#arguments(type)
    if (isForeign(type.aliasSymbol ?? type.symbol) && !this.#isLiteral(type)) return this.#foreign(type)
    if (this.#open.includes(type)) return `^${this.#open.length - this.#open.indexOf(type)}`
    this.#open.push(type)
    const text = this.#structure(type)
    this.#open.pop()
    return text
  }

  /** Whether it is nameless, or made by a helper such as `Pick`, and so better told by its members. */
  #isLiteral(type) {
    if (type.objectFlags & ObjectFlags.Mapped) return type.getProperties().length > 0
    return (type.aliasSymbol ?? type.symbol).name.startsWith('__')
  }

  #foreign(type) {
    return (type.aliasSymbol ?? type.symbol).name + this.#arguments(type)
  }

  #arguments(type) {
    if (type.aliasSymbol) return angle(type.aliasTypeArguments?.map((each) => this.#print(each)))
    if (!(type.objectFlags & ObjectFlags.Reference)) return ''
    const given = this.#checker.getTypeArguments(type).slice(0, type.target.typeParameters?.length ?? 0)
    return angle(given.map((each) => this.#print(each)))
  }

  #structure(type) {
    const checker = this.#checker
    if (type.isUnion()) return this.#alternatives(type).join(' | ')
    if (checker.isArrayType(type)) return this.#foreign(type)
    if (checker.isTupleType(type)) {
      const items = checker.getTypeArguments(type).map((each, index) => {
        const flags = type.target.elementFlags[index]
        return `${flags & ts.ElementFlags.Variable ? '...' : ''}${this.#print(each)}`
      })
      return `${type.target.readonly ? 'readonly ' : ''}[${items.join(', ')}]`
    }
    if (this.#hasMembers(type)) return `{ ${this.#members(type).join('; ')} }`
    if (type.isIntersection()) return `(${type.types.map((each) => this.#print(each)).join(' & ')})`
    if (type.flags & TypeFlags.Conditional) {
      const branches = [type.root.node.trueType, type.root.node.falseType].map((node) => node.getText())
      return `${this.#print(type.checkType)} extends ${this.#print(type.extendsType)} ? ${branches.join(' : ')}`
    }
    const flags = ts.TypeFormatFlags.NoTruncation | ts.TypeFormatFlags.InTypeAlias
    return checker.typeToString(type, undefined, flags).replace(/import\("[^"]*"[^)]*\)\./g, '')
  }

  #alternatives(type) {
    const parts = (type.origin?.isUnion() ? type.origin : type).types.flatMap((each) =>
      each.isUnion() && !this.#names.has(each) && !isForeign(each.aliasSymbol)
        ? this.#alternatives(each)
        : this.#print(each),
    )
    const isBoolean = parts.includes('true') && parts.includes('false')
    return [...new Set(parts.map((each) => (isBoolean && /^(true|false)$/.test(each) ? 'boolean' : each)))].sort()
  }

  #hasMembers(type) {
    if (type.isIntersection()) return type.types.every((each) => this.#hasMembers(each))
    if (!(type.flags & TypeFlags.Object) || this.#checker.isArrayType(type) || this.#checker.isTupleType(type))
      return false
    return !(type.objectFlags & ObjectFlags.Mapped) || this.#members(type).length > 0
  }

  #members(type) {
    const checker = this.#checker
    const properties = type.getProperties().filter((each) => !isHidden(each) && each.name !== 'prototype')
    return [
      ...checker.getSignaturesOfType(type, SignatureKind.Call).map((each) => this.#signature(each)),
      ...checker.getSignaturesOfType(type, SignatureKind.Construct).map((each) => `new ${this.#signature(each)}`),
      ...checker.getIndexInfosOfType(type).map((each) => `[${this.#print(each.keyType)}]: ${this.#print(each.type)}`),
      ...properties.map((each) => this.#property(each)).sort(),
    ]
  }

  #property(symbol) {
    const name = symbol.name.replace(/^__@(\w+)@\d+$/, '[Symbol.$1]')
    const optional = symbol.flags & SymbolFlags.Optional ? '?' : ''
    const readonly = getModifiers(symbol) & ModifierFlags.Readonly ? ' readonly' : ''
    return `${name}${optional}${readonly}: ${this.#symbolType(symbol, optional)}`
  }

  #signature(signature) {
    const parameters = signature.parameters.map((each) => {
      const node = each.valueDeclaration
      const optional = node && this.#checker.isOptionalParameter(node) ? '?' : ''
      return `${node?.dotDotDotToken ? '...' : optional}${this.#symbolType(each, optional)}`
    })
    const result = this.#print(signature.getReturnType())
    return `${this.#typeParameters(signature.typeParameters)}(${parameters.join(', ')}) => ${result}`
  }

  #symbolType(symbol, isOptional) {
    const type = this.#checker.getTypeOfSymbol(symbol)
    if (!isOptional || !type.isUnion() || this.#names.has(type)) return this.#print(type)
    const alternatives = this.#alternatives(type).filter((each) => each !== 'undefined')
    return alternatives.join(' | ')
  }

  #typeParameters(parameters) {
    const describe = (word, type) => (type ? ` ${word} ${this.#print(type)}` : '')
    return angle(
      parameters?.map(
        (each) => each.symbol.name + describe('extends', each.getConstraint()) + describe('=', each.getDefault()),
      ),
    )
  }
}
