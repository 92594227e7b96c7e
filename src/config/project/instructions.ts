import { dirname, join, resolve } from 'node:path'
import type { Settings } from '../../api/index.js'
import type { InstructionFile, Instructions } from '../../ports/project.js'
import { errorMessage } from '../../util/text.js'
import { runInSlice } from '../../util/time-slice.js'
import {
  type ConfigPaths,
  findMainCheckout,
  findProjectBoundary,
  findRepositoryRoot,
  listAncestors,
  listParentProjects,
  projectFolderIsUsers,
  resolvePatternBase,
  stepsBelow,
} from '../paths.js'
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
  /** A rule with `paths` waits for a file that they match. It takes an absolute path. */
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
    const matching: UnexpandedFile[] = []
    for (const rule of rules) {
      if (await runInSlice(() => rule.appliesTo?.(path))) matching.push(rule)
    }

    const files = await Promise.all([
      ...folders.map((folder) => once(this.#byFolder, folder, () => this.#readNested(folder, start.usesAgentsFiles))),
      ...matching.map((rule) => once(this.#byRule, rule, () => this.#withImports([rule]))),
    ])
    return [...new Map(files.flat().map((file) => [file.path, file])).values()]
  }

  async #readStart(): Promise<{ sources: UnexpandedFile[]; usesAgentsFiles: boolean }> {
    const { sources, configDir, policyFolders } = this.#paths
    const base = resolvePatternBase(this.#paths)
    const owners = policyFolders.flatMap((folder) => [
      this.#read(join(folder, 'CLAUDE.md'), 'Managed'),
      this.#readRules(join(folder, '.claude', 'rules'), 'Managed', base),
    ])
    if (sources.includes('user')) {
      owners.push(
        this.#read(join(configDir, 'CLAUDE.md'), 'User'),
        this.#readRules(join(configDir, 'rules'), 'User', base),
      )
    }
    const [own, { files, usesAgentsFiles }] = await Promise.all([Promise.all(owners), this.#readProject()])
    return { sources: [...own.flat(), ...files], usesAgentsFiles }
  }

  /** From the outermost folder in. A project with no CLAUDE.md of its own is taken to keep AGENTS.md files. */
  async #readProject(): Promise<{ files: UnexpandedFile[]; usesAgentsFiles: boolean }> {
    const { sources, projectRoot } = this.#paths
    const folders = sources.includes('project') ? await listInstructionFolders(this.#paths) : []
    const parents = listParentProjects(this.#paths)
    const [chain, own, above] = await Promise.all([
      Promise.all(
        folders.map((folder) => this.#read(join(folder, 'CLAUDE.md'), 'Project', this.#findBoundary(folder))),
      ),
      this.#readRoot(projectRoot, resolvePatternBase(this.#paths)),
      Promise.all(parents.map((folder) => this.#readRoot(folder, folder))),
    ])
    const usesAgentsFiles = !own.hasClaudeMd && chain.at(-1)?.length === 0

    const filled = folders.map(async (folder, index) => {
      const root = above[parents.indexOf(folder)]
      const fallsBack = usesAgentsFiles && chain[index]?.length === 0 && !root?.hasClaudeMd
      const main = fallsBack
        ? await this.#read(join(folder, 'AGENTS.md'), 'Project', this.#findBoundary(folder))
        : chain[index]
      return [...(main ?? []), ...(root?.files ?? [])]
    })
    const elsewhere = above.filter((_, index) => !folders.includes(parents[index] as string))
    const files = [...(await Promise.all(filled)), ...[...elsewhere, own].map((root) => root.files)]
    return { files: files.flat(), usesAgentsFiles }
  }

  /** What a project's root, or a folder above a package, has beside its plain CLAUDE.md. */
  async #readRoot(folder: string, base: string): Promise<{ files: UnexpandedFile[]; hasClaudeMd: boolean }> {
    const { sources } = this.#paths
    const within = this.#findBoundary(folder)
    const isWanted = sources.includes('project') && !projectFolderIsUsers({ ...this.#paths, projectRoot: folder })
    const [tucked, rules, local] = await Promise.all([
      isWanted ? this.#read(join(folder, '.claude', 'CLAUDE.md'), 'Project', within) : [],
      isWanted ? this.#readRules(join(folder, '.claude', 'rules'), 'Project', base, within) : [],
      sources.includes('local') ? this.#read(join(folder, 'CLAUDE.local.md'), 'Local', within) : [],
    ])
    return { files: [...tucked, ...rules, ...local], hasClaudeMd: tucked.length > 0 }
  }

  async #readNested(folder: string, usesAgentsFiles: boolean): Promise<InstructionFile[]> {
    const base = this.#findBoundary(folder)
    const [shared, local] = await Promise.all([
      this.#read(join(folder, 'CLAUDE.md'), 'Project', base),
      this.#paths.sources.includes('local') ? this.#read(join(folder, 'CLAUDE.local.md'), 'Local', base) : [],
    ])
    const fallsBack = usesAgentsFiles && shared.length === 0
    const main = fallsBack ? await this.#read(join(folder, 'AGENTS.md'), 'Project', base) : shared
    return this.#withImports([...main, ...local])
  }

  /** The rules' `paths` start from `base`. */
  async #readRules(folder: string, scope: InstructionScope, base: string, within?: string): Promise<UnexpandedFile[]> {
    const files = await this.#selectReader(scope).readAll(folder, within)
    const rules: UnexpandedFile[] = []
    for (const file of files) {
      const [rule] = await this.#wanted(file, scope)
      if (!rule) continue
      try {
        const { front, body } = await splitFrontMatter(rule.text)
        const paths = await runInSlice(() => front.list('paths'))
        const matches = paths?.length ? this.#globs.compile(paths) : undefined
        rules.push({ ...rule, text: body, appliesTo: matches && startingFrom(base, matches) })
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
    const { cwd, home } = this.#paths
    const path = mention.startsWith('~/') ? join(home, mention.slice(2)) : resolve(dirname(importer), mention)
    if (seen.has(path)) return []
    const boundary = findProjectBoundary(this.#paths, importer)
    const within = stepsBelow(boundary, path) ? boundary : cwd
    const file = await this.#selectReader(scope).readImport(path, isProjectScope(scope) ? within : undefined)
    return this.#wanted(file, scope)
  }

  /** The folder that a file of `folder` must really lie in. Above the project, that is `folder` itself. */
  #findBoundary(folder: string): string {
    const candidates = [findProjectBoundary(this.#paths, folder), resolvePatternBase(this.#paths)]
    return candidates.find((boundary) => stepsBelow(boundary, folder)) ?? folder
  }

  #selectReader(scope: InstructionScope): ConfigFileReader {
    return isProjectScope(scope) ? this.#project : this.#user
  }

  async #wanted(file: TextFile | undefined, scope: InstructionScope): Promise<UnexpandedFile[]> {
    if (!file) return []
    for (const path of new Set([file.path, file.real])) {
      if (scope !== 'Managed' && (await runInSlice(() => this.#isExcluded(path)))) return []
    }
    return [{ ...file, scope }]
  }
}

function isProjectScope(scope: InstructionScope): boolean {
  return scope === 'Project' || scope === 'Local'
}

function startingFrom(base: string, matches: PathTest): PathTest {
  return (path) => {
    const steps = stepsBelow(base, path)
    return steps !== undefined && matches(steps.join('/'))
  }
}

/** From the outermost in. A worktree inside its main checkout has its own copy of that checkout's files. */
async function listInstructionFolders({ host, cwd, projectRoot, repositoryRoot }: ConfigPaths): Promise<string[]> {
  const root = cwd === projectRoot ? repositoryRoot : await findRepositoryRoot(host, cwd)
  const main = await findMainCheckout(host, root)
  return listAncestors(cwd).filter((folder) => !root || !main || !stepsBelow(main, folder) || stepsBelow(root, folder))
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
