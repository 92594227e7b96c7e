// Credits the libraries that the build includes, and lists their versions: `npm audit` cannot see bundled code.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'

const PACKAGE = /^.*node_modules\/((?:@[^/]+\/)?[^/]+)(?=\/)/
/** A library that was itself bundled names the source of each part in a comment, with the version. */
const INLINED = /^\/\/#region .*\.pnpm\/[^/]+?@([^/_]+)[^/]*\/node_modules\/((?:@[^/]+\/)?[^/]+)\//gm

const readManifest = (folder) => JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'))

/** Writes the notices and the bill of materials for the packages that these files come from. */
export function writeNotices(dir, files) {
  const packages = findPackages(files)
  const notices = ['This package includes code or types of the following.\n', ...packages.map(formatNotice)]
  writeFileSync(join(dir, 'THIRD-PARTY-NOTICES.txt'), notices.join('\n'))
  writeFileSync(join(dir, 'sbom.cdx.json'), `${JSON.stringify(createBillOfMaterials(packages), null, 2)}\n`)
}

function findPackages(files) {
  const packages = new Map()
  const add = (name, version, folder) => packages.set(`${name}@${version}`, { name, version, folder })
  for (const file of files.map((id) => id.replace(/\?\w+$/, ''))) {
    const [folder, name] = PACKAGE.exec(file.replaceAll('\\', '/')) ?? []
    if (!folder) continue
    add(name, readManifest(folder).version, folder)
    for (const [, version, inlined] of readFileSync(file, 'utf8').matchAll(INLINED))
      add(inlined, version, join('node_modules', inlined))
  }
  return [...packages.keys()].sort().map((key) => packages.get(key))
}

function formatNotice({ name, version, folder }) {
  const files = readdirSync(folder).filter((file) => /^(licen[cs]e|notice)/i.test(file))
  const texts = files.map((file) => readFileSync(join(folder, file), 'utf8'))
  const { license, author } = readManifest(folder)
  if (texts.length === 0 && !license) throw new Error(`${name} is bundled, but has no licence`)
  return `==== ${name} ${version} ====\n\n${texts.join('\n') || `${license} licence, by ${author?.name ?? author}.\n`}`
}

function createBillOfMaterials(packages) {
  const describe = ({ name, version }) => ({
    type: 'library',
    name,
    version,
    purl: `pkg:npm/${name.replace('@', '%40')}@${version}`,
  })
  return {
    bomFormat: 'CycloneDX',
    specVersion: '1.5',
    version: 1,
    metadata: { component: describe(readManifest('.')) },
    components: packages.map(describe),
  }
}
