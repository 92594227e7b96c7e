// The marks that `.gitattributes` has for GitHub's Linguist.
import { join } from 'node:path'
import { compileAttributePattern, listInnerFolders, listOuterFolders, type PathMatcher } from './patterns.js'
import { splitLines } from './source.js'
import type { Subject } from './subject.js'

/** `false` overrules what a name suggests. */
export type LinguistAttributes = { vendored?: boolean; generated?: boolean }

const LINE = /^\s*(?:"([^"]+)"|([^\s#]\S*))\s+(.+)/
const MARK = /^([-!]?)linguist-(vendored|generated)(?:=(.*))?$/i

export async function loadMarks({
  paths,
  pathPrefix,
  readTrusted,
}: Subject): Promise<(path: string) => LinguistAttributes> {
  const outer = listOuterFolders(pathPrefix)
  const folders = [...new Set([...outer, ...paths.flatMap(listInnerFolders)])]
  const texts = await readTrusted(folders.map((folder) => join(folder, '.gitattributes')))

  const rules = new Map<string, { matches: PathMatcher; marks: LinguistAttributes }[]>()
  for (const folder of folders) {
    const parsed = splitLines(texts.get(join(folder, '.gitattributes')) ?? '').flatMap((line) => {
      const [, quoted, pattern = quoted, attributes = ''] = LINE.exec(line) ?? []
      const marks = parseMarks(attributes)
      if (!pattern || Object.keys(marks).length === 0) return []
      return { matches: compileAttributePattern(pattern, folder, pathPrefix), marks }
    })
    rules.set(folder, parsed)
  }

  // A later line overrules an earlier one, and an inner file an outer one.
  return (path) => {
    const inOrder = [...outer, ...listInnerFolders(path)].flatMap((folder) => rules.get(folder) ?? [])
    return Object.assign({}, ...inOrder.filter(({ matches }) => matches(path)).map(({ marks }) => marks))
  }
}

function parseMarks(attributes: string): LinguistAttributes {
  const marks: LinguistAttributes = {}
  for (const attribute of attributes.split(/\s+/)) {
    const [, sign, name, value] = MARK.exec(attribute.toLowerCase()) ?? []
    if (name) marks[name as keyof LinguistAttributes] = sign === '!' ? undefined : sign !== '-' && value !== 'false'
  }
  return marks
}
