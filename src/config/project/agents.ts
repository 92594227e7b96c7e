import { BUILTIN_TOOL_NAMES, LEGACY_TOOL_NAME_ALIASES } from '../../api/constants.js'
import type { AgentMcpServerSpec, EffortLevel, PermissionMode } from '../../api/index.js'
import { PERMISSION_MODES } from '../../permissions/modes.js'
import type { LoadedAgent } from '../../ports/project.js'
import { isRecord } from '../../util/objects.js'
import { fillPlaceholders } from '../../util/placeholders.js'
import { head } from '../../util/text.js'
import { isUnattended } from '../settings/modes.js'
import type { FrontMatter } from './front-matter.js'
import { parseServers } from './mcp-servers.js'
import { defineEach, type Origin, readFrontMatterHooks } from './origin.js'

const MAX_QUOTED_CHARS = 200
const EFFORT_LEVELS: readonly EffortLevel[] = ['low', 'medium', 'high', 'xhigh', 'max']

/** `path` is a folder of agent files, or one of them. A file without front matter is taken for a README. */
export async function readAgents(origin: Origin, path: string): Promise<[string, LoadedAgent][]> {
  const files = await origin.reader.readAll(path, origin.within)
  return defineEach<[string, LoadedAgent]>(origin, files, async (file, front, prompt) => {
    if (front.isEmpty) return undefined
    const [name, description] = [front.text('name'), front.text('description')]
    if (!name || !description) throw new Error(`its front matter needs a ${name ? 'description' : 'name'}`)
    const tools = front.rules('tools')
    const definition: LoadedAgent = {
      description,
      prompt: fillPlaceholders(prompt, origin.variables),
      tools: tools?.includes('*') ? undefined : tools,
      disallowedTools: front.rules('disallowedTools'),
      model: front.text('model'),
      effort:
        typeof front.value('effort') === 'number' ? count(front, 'effort') : readChoice(front, 'effort', EFFORT_LEVELS),
      maxTurns: count(front, 'maxTurns'),
      skills: front.list('skills'),
      initialPrompt: front.text('initialPrompt'),
      background: front.flag('background'),
      omitClaudeMd: front.flag('omitClaudeMd'),
      hookSet: readFrontMatterHooks(origin, front, file.path),
      permissionMode: origin.textOnly ? undefined : readPermissionMode(origin, front, file.path),
      mcpServers: origin.textOnly ? undefined : await readServerSpecs(origin, front, file.path),
    }
    warnOfUnknownTools(origin, definition, `${file.path}: the agent ${name}`)
    const given = Object.entries(definition).filter(([, value]) => value !== undefined)
    return [origin.prefix + name, Object.fromEntries(given) as LoadedAgent]
  })
}

/** Files name tools that only other programs have, so one is reported only if it is all there is, or a slip. */
function warnOfUnknownTools(
  { warn }: Origin,
  { tools = [], disallowedTools = [] }: LoadedAgent,
  subject: string,
): void {
  const known: readonly string[] = [...BUILTIN_TOOL_NAMES, ...Object.keys(LEGACY_TOOL_NAME_ALIASES)]
  const findUnknown = (entries: string[]): string[] =>
    entries
      .map((entry) => entry.split('(', 1)[0] as string)
      .filter((name) => !known.includes(name) && !/^mcp__|\*$/.test(name))

  const unknown = findUnknown(tools)
  if (tools.length > 0 && unknown.length === tools.length) {
    warn(`${subject} has no tools, since none is named ${head(unknown.join(' or '), MAX_QUOTED_CHARS)}.`)
  }
  for (const name of new Set([...unknown, ...findUnknown(disallowedTools)])) {
    const meant = known.find((each) => each.toLowerCase() === name.toLowerCase())
    if (meant) warn(`${subject} names ${name}, which has no effect. Write ${meant}.`)
  }
}

function readPermissionMode(origin: Origin, front: FrontMatter, path: string): PermissionMode | undefined {
  const mode = readChoice(front, 'permissionMode', PERMISSION_MODES)
  if (origin.kind === 'user' || !isUnattended(mode)) return mode
  origin.warn(`${path}: ignored permissionMode ${mode}, which a ${origin.kind} cannot choose.`)
  return undefined
}

/** Names of the query's servers, and servers of the agent's own. */
async function readServerSpecs(
  origin: Origin,
  front: FrontMatter,
  path: string,
): Promise<AgentMcpServerSpec[] | undefined> {
  const value = front.value('mcpServers')
  if (value === undefined || typeof value === 'string') return front.list('mcpServers')
  const specs: AgentMcpServerSpec[] = []
  for (const spec of Array.isArray(value) ? value : [value]) {
    if (typeof spec === 'string') specs.push(spec)
    else if (isRecord(spec) && origin.bringsServers)
      specs.push(Object.fromEntries(await parseServers(origin, spec, path)))
  }
  return specs
}

function readChoice<Name extends string>(front: FrontMatter, key: string, names: readonly Name[]): Name | undefined {
  const text = front.text(key)?.toLowerCase()
  const name = names.find((known) => known.toLowerCase() === text)
  if (text !== undefined && !name) throw new Error(`${key} must be one of ${names.join(', ')}`)
  return name
}

function count(front: FrontMatter, key: string): number | undefined {
  const text = front.text(key)
  if (text !== undefined && !/^[1-9]\d*$/.test(text)) throw new Error(`${key} must be a whole number above 0`)
  return text === undefined ? undefined : Number(text)
}
