import type { Settings } from '../../api/index.js'
import type { Environment } from '../../util/objects.js'
import { errorMessage } from '../../util/text.js'
import type { ConfigFileReader, TextFile } from '../reader.js'
import { type FrontMatter, splitFrontMatter } from './front-matter.js'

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
  /** Whether the MCP servers that it declares are wanted. */
  bringsServers: boolean
  /** `CLAUDE_PLUGIN_ROOT` and its like. */
  variables: Environment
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
  for (const file of files) {
    try {
      const { front, body } = await splitFrontMatter(file.text)
      const definition = await define(file, front, body)
      if (definition === undefined) continue
      definitions.push(definition)
      if (front.value('hooks') && !origin.textOnly) {
        origin.warn(`${file.path}: hooks in front matter are not run. Move them to a settings file.`)
      }
    } catch (error) {
      origin.warn(`${file.path} was not loaded: ${errorMessage(error)}.`)
    }
  }
  return definitions
}
