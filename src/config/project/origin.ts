import type { Settings } from '../../api/index.js'
import type { HookSet } from '../../ports/project.js'
import type { Environment } from '../../util/objects.js'
import { errorMessage } from '../../util/text.js'
import { runInSlice } from '../../util/time-slice.js'
import type { ConfigFileReader, TextFile } from '../reader.js'
import { checkHooks } from '../settings/check.js'
import { createHookSet } from '../settings/hooks.js'
import { type FrontMatter, splitFrontMatter } from './front-matter.js'

/** The model is told of each in every request. */
const MAX_DEFINITIONS = 2000

/** One owner of agents, skills and servers: the user, the project or a plugin. */
export interface Origin {
  kind: 'user' | 'project' | 'plugin'
  reader: ConfigFileReader
  /** The folder that its files must really lie in. */
  within?: string
  /** Goes before each of its names. */
  prefix: string
  /** Only its text is taken: nothing of it runs, and it grants nothing. */
  textOnly: boolean
  /** Whether the settings let its hooks run. */
  runsHooks: boolean
  /** Whether the MCP servers that it declares are wanted. */
  bringsServers: boolean
  /** `CLAUDE_PLUGIN_ROOT` and its like, for its texts. */
  variables: Environment
  /** What its hooks get beside the query's environment. It may hold secrets. */
  env: Environment
  /** What `${NAME}` may stand for in its servers' configuration. */
  serverEnv(): Promise<Environment>
  settings: Settings
  warn(text: string): void
}

/** Makes a definition of each file. One for which `define` throws is reported and left out. */
export async function defineEach<Definition>(
  origin: Origin,
  files: TextFile[],
  define: (
    file: TextFile,
    front: FrontMatter,
    body: string,
  ) => Definition | undefined | Promise<Definition | undefined>,
): Promise<Definition[]> {
  const definitions: Definition[] = []
  const unread = files[MAX_DEFINITIONS]
  if (unread)
    origin.warn(`${unread.path} and the files after it were not loaded: there are more than ${MAX_DEFINITIONS}.`)
  for (const file of files.slice(0, MAX_DEFINITIONS)) {
    try {
      const { front, body } = await splitFrontMatter(file.text)
      const definition = await runInSlice(() => define(file, front, body))
      if (definition !== undefined) definitions.push(definition)
    } catch (error) {
      origin.warn(`${file.path} was not loaded: ${errorMessage(error)}.`)
    }
  }
  return definitions
}

/** The hooks of a skill or an agent. Throws if they are malformed, so that it is not used without its guards. */
export function readFrontMatterHooks(origin: Origin, front: FrontMatter, path: string): HookSet | undefined {
  const written = front.value('hooks')
  if (written === undefined || !origin.runsHooks) return undefined
  if (origin.textOnly) {
    origin.warn(`${path}: ignored hooks, as the project is not trusted.`)
    return undefined
  }
  const { usable, faults } = checkHooks(written)
  if (faults[0]) throw new Error(`${faults[0].path.join('.')} ${faults[0].problem}`)
  return { ...createHookSet(usable, path, origin), env: origin.env }
}
