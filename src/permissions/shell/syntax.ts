// What is known about the parser's tree, and about where it and Bash disagree.
import { forEachChild, type Redirection, type SyntaxNode } from 'unbash'

/**
 * Nodes that have no effect beyond their children's, or that are judged with the word that holds them. Any other node
 * that the walker does not handle makes the line need approval.
 */
export const TRANSPARENT: ReadonlySet<SyntaxNode['type']> = new Set([
  ...(['Time', 'Negation', 'Assignment', 'Word', 'Literal', 'SingleQuoted', 'DoubleQuoted', 'AnsiCQuoted'] as const),
  ...(['Glob', 'BraceExpansion', 'FileDescriptor', 'HereString', 'HereDocDelimiter', 'HereDocBody'] as const),
  ...(['CompoundList', 'BraceGroup', 'Elif', 'TestCommand', 'TestLogical', 'TestNot', 'TestGroup'] as const),
])

export const DOUBTS: Partial<Record<SyntaxNode['type'], string>> = {
  Function: 'defines a function',
  ArithmeticExpansion: 'has arithmetic',
}

/** Texts in which bash can find a command that the parser does not show. */
export const BLIND_SPOTS: readonly [RegExp, string][] = [
  [/\S\\\n/, 'is continued in the middle of a word'],
  [/\w\[[^[\]\n]*(\$\(|`)/, 'has a command in an array subscript'],
]

export function listChildren(node: SyntaxNode): SyntaxNode[] {
  const children: SyntaxNode[] = []
  forEachChild(node, (child) => void children.push(child))
  return children
}

export function startsConcurrently(node: SyntaxNode): boolean {
  if (node.type === 'Pipeline') return node.commands.length > 1
  return node.type === 'ProcessSubstitution' || (node.type === 'Statement' && node.background === true)
}

/** `[[ $? -eq 0 ]]`. Any other text there would be evaluated as arithmetic. */
export function comparesStatus(node: SyntaxNode): boolean {
  if (node.type !== 'TestBinary' || !/^-(eq|ne|[gl][et])$/.test(node.operator)) return false
  return node.left.text === '$?' && /^\d+$/.test(node.right.text)
}

/** The texts of a command's here-documents and here-strings. */
export function findInput(redirects: readonly Redirection[]): string[] {
  return redirects.flatMap((each) => {
    if (each.type === 'HereDoc') return each.body.text
    return each.type === 'HereString' ? (each.target?.value ?? []) : []
  })
}

/** The parser reads a text again for each construct that is open around it, and substitutions cost it most. */
export function estimateParserWork(source: string): number {
  const count = (pattern: RegExp): number => source.match(pattern)?.length ?? 0
  return source.length * (1 + count(/[$<>]\(/g) + count(/\$[{[]|<</g) / 20)
}

/** The parser looks for the `()` of a function after a name, and drops a `(` that is left alone. */
export function isFollowedByBracket(source: string, end: number): boolean {
  const bracket = /([ \t]|\\\n)*\(/y
  bracket.lastIndex = end
  return bracket.test(source)
}

/** Bash 3 ends a substitution at the first `)` that is left over, even in a here-document, and runs what follows. */
export function endsEarlyInBash3(body: string): boolean {
  const unpaired = body.replace(/(?<!\\)\(([^()'"`\\#\n]|`[\w ./-]*`)*\)/g, '')
  const end = unpaired.indexOf(')')
  return end >= 0 && /["`$]/.test(unpaired.slice(end))
}
