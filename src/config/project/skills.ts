import { basename, dirname, join } from 'node:path'
import type { Skill } from '../../ports/project.js'
import { isRecord } from '../../util/objects.js'
import { fillPlaceholders } from '../../util/placeholders.js'
import { head } from '../../util/text.js'
import { stepsBelow } from '../paths.js'
import type { TextFile } from '../reader.js'
import type { FrontMatter } from './front-matter.js'
import { defineEach, type Origin, readFrontMatterHooks } from './origin.js'
import { renderSkill } from './skill-text.js'

const MAX_DESCRIPTION = 1024
const MAX_FIRST_LINE = 100
const MAX_ARGUMENT_NAMES = 100

/** Each folder in `folder` that has a SKILL.md, or `folder` itself if it has one and is a plugin's. */
export async function readSkills(origin: Origin, folder: string): Promise<Skill[]> {
  const entries = await origin.reader.list(folder, origin.within)
  const isSkill = origin.kind === 'plugin' && entries.some(({ name }) => name === 'SKILL.md')
  const folders = isSkill
    ? [folder]
    : entries.flatMap(({ kind, name }) => (kind === 'folder' ? join(folder, name) : []))
  const files = await Promise.all(folders.map((skillFolder) => readSkillFile(origin, skillFolder)))
  const present = files.filter((file) => file !== undefined)
  return defineEach(origin, present, ({ path }, front, body) =>
    toSkill(origin, { kind: 'skill', name: basename(dirname(path)), path, front, body }),
  )
}

async function readSkillFile({ reader, within }: Origin, folder: string): Promise<TextFile | undefined> {
  const entry = (await reader.list(folder, within)).find(({ name }) => name.toLowerCase() === 'skill.md')
  return entry && reader.read(join(folder, entry.name), within)
}

/** `path` is a folder of commands, or one of them. */
export async function readCommands(origin: Origin, path: string): Promise<Skill[]> {
  return defineEach(origin, await origin.reader.readAll(path, origin.within), (file, front, body) => {
    const name = (stepsBelow(path, file.path)?.join(':') || basename(path)).slice(0, -'.md'.length)
    return toSkill(origin, { kind: 'command', name, path: file.path, front, body })
  })
}

interface ParsedSkill {
  kind: Skill['kind']
  name: string
  path: string
  front: FrontMatter
  body: string
}

function toSkill(origin: Origin, { kind, name: ownName, path, front, body }: ParsedSkill): Skill | undefined {
  const name = origin.prefix + ownName
  const override = origin.settings.skillOverrides?.[name]
  if (override === 'off') return undefined
  if (front.value('disallowed-tools')) origin.warn(`${path}: disallowed-tools has no effect here. Use a deny rule.`)

  const variables: Record<string, string> = { ...origin.variables, CLAUDE_SKILL_DIR: dirname(path) }
  const rules = origin.textOnly ? [] : (front.rules('allowed-tools') ?? [])
  const text = { body, variables, argumentNames: readArgumentNames(front), shellRefusal: whyShellIsRefused(origin) }
  const hookSet = readFrontMatterHooks(origin, front, path)
  const fork = readFork(origin, front, path)
  const heading = kind === 'skill' ? `This skill's own files are in ${dirname(path)}\n\n` : ''
  return {
    kind,
    name,
    aliases: listAliases(origin, ownName, kind === 'skill' ? front.text('name') : undefined),
    description: override === 'name-only' ? '' : buildDescription(front, body),
    argumentHint: front.text('argument-hint') ?? '',
    forModel: !front.flag('disable-model-invocation') && override !== 'user-invocable-only',
    forUser: front.flag('user-invocable') ?? true,
    allowedTools: rules.map((rule) => fillPlaceholders(rule, variables)),
    hookSet: hookSet && { ...hookSet, env: { ...origin.env, CLAUDE_SKILL_DIR: dirname(path) } },
    fork,
    model: fork || origin.textOnly ? undefined : front.text('model'),
    render: async (args, tools) => heading + (await renderSkill(text, args, tools)),
  }
}

function listAliases({ prefix }: Origin, ownName: string, givenName = ownName): string[] {
  return [...new Set([ownName, givenName, prefix + givenName])].filter((alias) => alias !== prefix + ownName)
}

/** Some files describe each argument in an object of its own. */
function readArgumentNames(front: FrontMatter): string[] {
  const value = front.value('arguments')
  const described = Array.isArray(value) && value.every(isRecord) ? value.map(({ name }) => String(name)) : undefined
  const names = described ?? (isRecord(value) ? Object.keys(value) : front.list('arguments', /[,\s]/)) ?? []
  // A name that cannot stand after a `$` still has its place among the others.
  return names
    .slice(0, MAX_ARGUMENT_NAMES)
    .map((name) => (/^[A-Za-z_][\w-]{0,99}$/.test(name) ? name : 'unnamed-argument'))
}

function readFork({ warn }: Origin, front: FrontMatter, path: string): Skill['fork'] {
  const [context = 'inline', agent] = [front.text('context')?.toLowerCase(), front.text('agent')]
  if (context === 'fork') return { agent, model: front.text('model') }
  if (context !== 'inline') warn(`${path}: context has no effect unless it is fork.`)
  else if (agent) warn(`${path}: agent has no effect without context: fork.`)
  return undefined
}

function buildDescription(front: FrontMatter, body: string): string {
  const [firstLine = ''] = body.split('\n', 1)
  const description = front.text('description') ?? head(firstLine.replace(/^#+\s*/, ''), MAX_FIRST_LINE)
  return head([description, front.text('when_to_use')].join(' ').replace(/\s+/g, ' ').trim(), MAX_DESCRIPTION)
}

function whyShellIsRefused({ textOnly, settings }: Origin): string | undefined {
  if (textOnly) return 'the project is not trusted'
  return settings.disableSkillShellExecution ? 'disableSkillShellExecution is set' : undefined
}
