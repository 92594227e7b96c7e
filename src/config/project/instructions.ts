import { dirname, join, resolve } from 'node:path'
import type { Settings } from '../../api/index.js'
import type { InstructionFile, Instructions } from '../../ports/project.js'
import { errorMessage } from '../../util/text.js'
import { runInSlice } from '../../util/time-slice.js'
import { type ConfigPaths, listAncestors, projectFolderIsUsers, resolvePatternBase, stepsBelow } from '../paths.js'
import { ConfigFileReader, type TextFile } from '../reader.js'
import { splitFrontMatter } from './front-matter.js'
import { Globs, type PathTest } from './glob.js'
import { scanMarkdown } from './markdown.js'

const MAX_IMPORT_HOPS = 4
/** More than any context window holds. */
const MAX_TOTAL_BYTES = 8 * 1024 * 1024

type InstructionScope = InstructionFile['scope']

/** A file that has been read, and whose imports have not. */
interface UnexpandedFile extends TextFile {
  scope: InstructionScope
  /** A rule with `paths` waits for a file that they match. */
  appliesTo?: PathTest
}

export function createInstructions(paths: ConfigPaths, settings: Settings, isHidden?: PathTest): Instructions {
  let survey: InstructionScanner | undefined
  return {
    async load() {
      survey = new InstructionScanner(paths, settings, isHidden)
      const files = await survey.atStart()
      return settings.claudeMd
        ? [{ path: 'settings.claudeMd', scope: 'User', text: settings.claudeMd }, ...files]
        : files
    },
    forFile(path) {
      survey ??= new InstructionScanner(paths, settings, isHidden)
      return survey.forFile(path)
    },
  }
}

/** One reading of the instruction files. It reads each at most once. */
class InstructionScanner {
  readonly #paths: ConfigPaths
  readonly #user: ConfigFileReader
  readonly #project: ConfigFileReader
  readonly #isExcluded: PathTest
  readonly #globs = new Globs((text) => this.#paths.warn(text))
  readonly #start: Promise<{ sources: UnexpandedFile[]; usesAgentsFiles: boolean }>
  readonly #byFolder = new Map<string, Promise<InstructionFile[]>>()
  readonly #byRule = new Map<UnexpandedFile, Promise<InstructionFile[]>>()

  constructor(paths: ConfigPaths, settings: Settings, isHidden?: PathTest) {
    this.#paths = paths
    this.#user = new ConfigFileReader(paths.local, paths.warn, undefined, MAX_TOTAL_BYTES)
    this.#project = new ConfigFileReader(paths.host, paths.warn, isHidden, MAX_TOTAL_BYTES)
    this.#isExcluded = createExclusionMatcher(paths, settings.claudeMdExcludes ?? [])
    this.#start = this.#readStart()
  }

  async atStart(): Promise<InstructionFile[]> {
    const { sources } = await this.#start
    return this.#withImports(sources.filter(({ appliesTo }) => !appliesTo))
  }

  async forFile(given: string): Promise<InstructionFile[]> {
    const { cwd, host, sources } = this.#paths
    const start = await this.#start
    const rules = start.sources.filter(({ appliesTo }) => appliesTo)
    if (rules.length === 0 && !sources.includes('project')) return []

    const path = stepsBelow(cwd, given) ? given : await host.realPath(given).catch(() => given)
    const steps = (sources.includes('project') && stepsBelow(cwd, dirname(path))) || []
    const folders = steps.map((_, index) => join(cwd, ...steps.slice(0, index + 1)))
    const inProject = stepsBelow(resolvePatternBase(this.#paths), path)?.join('/')
    const matching: UnexpandedFile[] = []
    for (const rule of rules) {
      if (inProject !== undefined && (await runInSlice(() => rule.appliesTo?.(inProject)))) matching.push(rule)
    }

    const files = await Promise.all([
      ...folders.map((folder) => once(this.#byFolder, folder, () => this.#readNested(folder, start.usesAgentsFiles))),
      ...matching.map((rule) => once(this.#byRule, rule, () => this.#withImports([rule]))),
    ])
    return [...new Map(files.flat().map((file) => [file.path, file])).values()]
  }

  async #readStart(): Promise<{ sources: UnexpandedFile[]; usesAgentsFiles: boolean }> {
    const { sources, configDir, projectRoot } = this.#paths
    const hasRules = sources.includes('project') && !projectFolderIsUsers(this.#paths)
    const [user, userRules, project, rules, local] = await Promise.all([
      sources.includes('user') ? this.#read(join(configDir, 'CLAUDE.md'), 'User') : [],
      sources.includes('user') ? this.#readRules(join(configDir, 'rules'), 'User') : [],
      sources.includes('project') ? this.#readProject() : { files: [], usesAgentsFiles: false },
      hasRules ? this.#readRules(join(projectRoot, '.claude', 'rules'), 'Project', projectRoot) : [],
      sources.includes('local') ? this.#read(join(projectRoot, 'CLAUDE.local.md'), 'Local', projectRoot) : [],
    ])
    const { files, usesAgentsFiles } = project
    return { sources: [...user, ...userRules, ...files, ...rules, ...local], usesAgentsFiles }
  }

  /** From the outermost folder in. A project with no CLAUDE.md of its own is taken to keep AGENTS.md files. */
  async #readProject(): Promise<{ files: UnexpandedFile[]; usesAgentsFiles: boolean }> {
    const { cwd, projectRoot } = this.#paths
    const folders = listAncestors(cwd)
    const base = resolvePatternBase(this.#paths)
    const readFromFolder = (folder: string, name: string): Promise<UnexpandedFile[]> =>
      this.#read(join(folder, name), 'Project', stepsBelow(base, folder) ? base : folder)

    const [tucked, chain] = await Promise.all([
      projectFolderIsUsers(this.#paths)
        ? []
        : this.#read(join(projectRoot, '.claude/CLAUDE.md'), 'Project', projectRoot),
      Promise.all(folders.map((folder) => readFromFolder(folder, 'CLAUDE.md'))),
    ])
    const usesAgentsFiles = tucked.length === 0 && chain.at(-1)?.length === 0
    const filled = folders.map((folder, index) =>
      usesAgentsFiles && chain[index]?.length === 0 ? readFromFolder(folder, 'AGENTS.md') : (chain[index] ?? []),
    )
    return { files: [...(await Promise.all(filled)).flat(), ...tucked], usesAgentsFiles }
  }

  async #readNested(folder: string, usesAgentsFiles: boolean): Promise<InstructionFile[]> {
    const base = resolvePatternBase(this.#paths)
    const [shared, local] = await Promise.all([
      this.#read(join(folder, 'CLAUDE.md'), 'Project', base),
      this.#paths.sources.includes('local') ? this.#read(join(folder, 'CLAUDE.local.md'), 'Local', base) : [],
    ])
    const fallsBack = usesAgentsFiles && shared.length === 0
    const main = fallsBack ? await this.#read(join(folder, 'AGENTS.md'), 'Project', base) : shared
    return this.#withImports([...main, ...local])
  }

  async #readRules(folder: string, scope: InstructionScope, within?: string): Promise<UnexpandedFile[]> {
    const files = await this.#selectReader(scope).readAll(folder, within)
    const rules: UnexpandedFile[] = []
    for (const file of files) {
      const [rule] = await this.#wanted(file, scope)
      if (!rule) continue
      try {
        const { front, body } = await splitFrontMatter(rule.text)
        const paths = await runInSlice(() => front.list('paths'))
        rules.push({ ...rule, text: body, appliesTo: paths?.length ? this.#globs.compile(paths) : undefined })
      } catch (error) {
        this.#paths.warn(`${rule.path} was not loaded: ${errorMessage(error)}.`)
      }
    }
    return rules
  }

  async #read(path: string, scope: InstructionScope, within?: string): Promise<UnexpandedFile[]> {
    return this.#wanted(await this.#selectReader(scope).read(path, within), scope)
  }

  /** Each file followed by what it imports, and none twice. */
  async #withImports(sources: UnexpandedFile[], seen = new Set<string>(), hops = 0): Promise<InstructionFile[]> {
    const files: InstructionFile[] = []
    for (const { path, real, scope, text: source } of sources) {
      if (seen.has(real)) continue
      seen.add(real)
      const { text, mentions, overflow } = await runInSlice(() => scanMarkdown(source))
      if (overflow) this.#paths.warn(`${path}: ${overflow}, and the rest are not imported.`)
      if (text) files.push({ path, scope, text })
      if (hops === MAX_IMPORT_HOPS) continue
      const imported = await Promise.all(mentions.map((mention) => this.#readImport(mention, real, scope, seen)))
      files.push(...(await this.#withImports(imported.flat(), seen, hops + 1)))
    }
    return files
  }

  async #readImport(
    mention: string,
    importer: string,
    scope: InstructionScope,
    seen: Set<string>,
  ): Promise<UnexpandedFile[]> {
    const { cwd, projectRoot, home } = this.#paths
    const path = mention.startsWith('~/') ? join(home, mention.slice(2)) : resolve(dirname(importer), mention)
    if (seen.has(path)) return []
    const projectFolder = stepsBelow(projectRoot, path) ? projectRoot : cwd
    const file = await this.#selectReader(scope).readImport(path, scope === 'User' ? undefined : projectFolder)
    return this.#wanted(file, scope)
  }

  #selectReader(scope: InstructionScope): ConfigFileReader {
    return scope === 'User' ? this.#user : this.#project
  }

  async #wanted(file: TextFile | undefined, scope: InstructionScope): Promise<UnexpandedFile[]> {
    if (!file) return []
    for (const path of new Set([file.path, file.real])) {
      if (await runInSlice(() => this.#isExcluded(path))) return []
    }
    return [{ ...file, scope }]
  }
}

/** A pattern is matched against the absolute path, and against the path from the project's root. */
function createExclusionMatcher(paths: ConfigPaths, patterns: string[]): PathTest {
  try {
    const matches = new Globs(paths.warn).compile(patterns.filter(Boolean))
    return (path) => matches(path) || matches(stepsBelow(paths.projectRoot, path)?.join('/') ?? path)
  } catch (error) {
    paths.warn(`claudeMdExcludes is ignored: ${errorMessage(error)}.`)
    return () => false
  }
}

function once<Key, Value>(cache: Map<Key, Value>, key: Key, make: () => Value): Value {
  const value = cache.get(key) ?? make()
  cache.set(key, value)
  return value
}
