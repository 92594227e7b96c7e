// Seeing and changing how the session runs.
import { type PermissionMode, resolveSettings } from '../../index.js'
import { plainText } from '../../presentation/plain.js'
import { dollars } from '../../presentation/screen.js'
import { choose } from '../screen/dialogs.js'
import { joinParts, paint } from '../style.js'
import type { CommandContext } from './command.js'

export const MODE_NAMES: Record<PermissionMode, string> = {
  default: 'ask first',
  acceptEdits: 'accept edits',
  plan: 'plan',
  auto: 'auto',
  dontAsk: "don't ask",
  bypassPermissions: 'bypass permissions',
}

const MODE_DESCRIPTIONS: Record<PermissionMode, string> = {
  default: 'asks about edits and most commands',
  acceptEdits: 'edits in the project run unasked',
  plan: 'only reads, until you approve a plan',
  auto: 'a model judges each call',
  dontAsk: 'refuses what no rule allows',
  bypassPermissions: 'runs all that no rule denies',
}

export function renderTable(rows: [name: string, value: string][]): string {
  const width = Math.min(Math.max(...rows.map(([name]) => name.length)), 24)
  return rows.map(([name, value]) => `${paint('cyan', plainText(name).padEnd(width))}  ${plainText(value)}`).join('\n')
}

function listUsualModes({ options }: CommandContext): PermissionMode[] {
  const mayBypass = options.allowDangerouslySkipPermissions || options.permissionMode === 'bypassPermissions'
  return ['default', 'acceptEdits', 'plan', ...(mayBypass ? (['bypassPermissions'] as const) : [])]
}

export async function cycleMode(context: CommandContext): Promise<void> {
  const session = await context.conversation.ready()
  const modes = listUsualModes(context)
  const before = session.mode
  // At once, since the next key may come before the message that confirms it.
  session.mode = modes[(modes.indexOf(before) + 1) % modes.length] ?? 'default'
  await session.query.setPermissionMode(session.mode).catch((error: unknown) => {
    session.mode = before
    throw error
  })
}

export async function showPermissions(context: CommandContext): Promise<void> {
  const { ui, scrollback, conversation, trust, cwd, options } = context
  const session = await conversation.ready()
  const { sources } = await resolveSettings({ cwd, settingSources: options.settingSources })
  const flags = { allow: options.allowedTools, deny: options.disallowedTools, ask: [] }
  const lists = [
    ...sources.map(({ source, settings }) => ({ source, ...settings.permissions })),
    { source: 'flag', ...flags },
  ]
  const rules = lists.flatMap(({ source, ...list }) => {
    const isIgnored = trust.option === false && (source === 'project' || source === 'local')
    const behaviors = isIgnored ? (['deny', 'ask'] as const) : (['deny', 'ask', 'allow'] as const)
    return behaviors.flatMap((each) =>
      (list[each] ?? []).map((rule): [string, string] => [each, `${rule} (${source})`]),
    )
  })
  if (rules.length > 0) scrollback.print(renderTable(rules))
  else scrollback.note('There are no saved rules. They go under "permissions" in .claude/settings.json.')

  const modes: PermissionMode[] = [...listUsualModes(context), 'auto', 'dontAsk']
  const choices = modes.map((value) => ({ label: MODE_NAMES[value], description: MODE_DESCRIPTIONS[value], value }))
  const mode = await choose(ui, { title: 'Permission mode', choices, selected: modes.indexOf(session.mode) })
  if (mode) await session.query.setPermissionMode(mode)
}

export async function changeModel({ ui, scrollback, conversation }: CommandContext, given: string): Promise<void> {
  const session = await conversation.ready()
  const models = await session.query.supportedModels()
  const choices = models.map(({ value, displayName, description }) => ({ label: displayName, description, value }))
  const detail = '/model NAME takes any other.'
  const name = given || (await choose(ui, { title: `Model (now ${session.model})`, detail, choices }))
  if (!name) return
  await session.setModel(name)
  scrollback.note(`The model is now ${session.model}.`)
}

export async function showStatus({ scrollback, conversation, config, trust, cwd }: CommandContext): Promise<void> {
  const { query, id, model, mode, costUsd } = await conversation.ready()
  const { totalTokens, maxTokens, percentage, memoryFiles } = await query.getContextUsage()
  const count = (tokens: number): string => tokens.toLocaleString('en')
  scrollback.print(
    renderTable([
      ['Session', id],
      ['Folder', trust.option === false ? `${cwd} (not trusted)` : cwd],
      ['Model', `${model}, through ${config.provider.name}`],
      ['Mode', `${MODE_NAMES[mode]}: ${MODE_DESCRIPTIONS[mode]}`],
      ['Context', `${count(totalTokens)} of ${count(maxTokens)} tokens (${percentage}%)`],
      ['Cost', costUsd === undefined ? 'nothing in this run' : `${dollars(costUsd)}, at the prices that are known`],
      ['Instructions', memoryFiles.map(({ path }) => path).join(', ') || 'none; /init writes a CLAUDE.md'],
    ]),
  )
}

export async function manageServers({ ui, scrollback, conversation }: CommandContext): Promise<void> {
  const { query } = await conversation.ready()
  const servers = await query.mcpServerStatus()
  if (servers.length === 0) return scrollback.note('There are no MCP servers. They go in .mcp.json.')
  const choices = servers.map((server) => {
    const description = joinParts([server.status, server.tools && `${server.tools.length} tools`, server.error])
    return { label: server.name, description, value: server }
  })
  const server = await choose(ui, { title: 'MCP servers', choices })
  if (!server) return

  const { name, status } = server
  const isOff = status === 'disabled'
  const action = await choose(ui, {
    title: name,
    choices: [
      { key: 'r', label: isOff ? 'Turn on' : 'Reconnect', value: 'connect' },
      ...(isOff ? [] : [{ key: 'o', label: 'Turn off for this session', value: 'off' }]),
    ],
  })
  if (!action) return
  if (action === 'connect' && !isOff) await query.reconnectMcpServer(name)
  else await query.toggleMcpServer(name, isOff)
  const now = (await query.mcpServerStatus()).find((each) => each.name === name)
  scrollback.note(joinParts([name, now?.status, now?.error]))
}

export async function manageTasks({ ui, scrollback, conversation }: CommandContext): Promise<void> {
  const { query, backgroundTasks } = await conversation.ready()
  if (backgroundTasks.length === 0) return scrollback.note('Nothing is running in the background.')
  const choices = backgroundTasks.map(({ task_id, description }) => ({ label: description, value: task_id }))
  const id = await choose(ui, { title: 'Stop a background task', choices })
  if (id) await query.stopTask(id)
}
