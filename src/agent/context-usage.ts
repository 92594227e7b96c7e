import type { SDKControlGetContextUsageResponse as ContextUsage, Options } from '../api/index.js'
import type { Agent } from '../loop/agent.js'
import { compactionThreshold } from '../loop/model/context-window.js'
import type { Tool } from '../ports/tool.js'
import { estimateSpecTokens, estimateTextTokens } from '../transcript/tokens.js'

type UsageCategory = ContextUsage['categories'][number]

const GRID_SIDE = 10

/** The total is the API's own count once there has been a reply. Its parts are estimates. */
export function measureContextUsage(agent: Agent, agents: Options['agents']): ContextUsage {
  const { model, tools, transcript, reminders } = agent
  const offered = tools.offer(new Set()).prefix
  const countTokens = (some: Tool[]): number =>
    estimateSpecTokens(some.map(({ spec }) => spec).filter((spec) => offered.includes(spec)))
  const mcpTools = tools.all.filter(({ server }) => server)
  const memoryFiles = reminders.instructionFiles.map(({ path, scope, text }) => ({
    path,
    type: scope,
    tokens: estimateTextTokens(text),
  }))

  const fixed = [
    used('system_prompt', 'System prompt', estimateTextTokens(agent.system.join(''))),
    used('system_tools', 'System tools', countTokens(tools.all.filter(({ server }) => !server))),
    used('mcp_tools', 'MCP tools', countTokens(mcpTools)),
    used('memory_files', 'Memory files', sum(memoryFiles)),
  ]
  const totalTokens = Math.max(transcript.history.tokens, sum(fixed))
  const free = Math.max(0, model.contextWindow - totalTokens)
  const categories: UsageCategory[] = [
    ...fixed,
    used('messages', 'Messages', totalTokens - sum(fixed)),
    { id: 'free_space', name: 'Free space', tokens: free, color: 'gray', kind: 'free' },
  ]

  return {
    model: model.id,
    categories,
    gridRows: buildGrid(categories, model.contextWindow),
    totalTokens,
    maxTokens: model.contextWindow,
    rawMaxTokens: model.contextWindow,
    percentage: Math.round((100 * totalTokens) / model.contextWindow),
    memoryFiles,
    mcpTools: mcpTools.map(({ spec, server }) => ({
      name: spec.name,
      serverName: server?.name ?? '',
      tokens: estimateSpecTokens([spec]),
      isLoaded: offered.includes(spec),
    })),
    agents: Object.entries(agents ?? {}).map(([agentType, { description }]) => ({
      agentType,
      source: 'flagSettings',
      tokens: estimateTextTokens(agentType + description),
    })),
    isAutoCompactEnabled: agent.run.requestOptions.autoCompact.enabled,
    autoCompactThreshold: compactionThreshold(agent, model),
    apiUsage: null,
  }
}

function used(id: UsageCategory['id'], name: string, tokens: number): UsageCategory {
  return { id, name, tokens, color: id === 'messages' ? 'purple' : 'blue', kind: 'used' }
}

function sum(parts: readonly { tokens: number }[]): number {
  return parts.reduce((total, { tokens }) => total + tokens, 0)
}

/** A square for each hundredth of the window, named for the category that fills its middle. */
function buildGrid(categories: readonly UsageCategory[], window: number): ContextUsage['gridRows'] {
  function square(index: number): ContextUsage['gridRows'][number][number] {
    const middle = ((index + 0.5) * window) / GRID_SIDE ** 2
    const { name, color, tokens, kind } = categories.find(
      (_, at) => sum(categories.slice(0, at + 1)) >= middle,
    ) as UsageCategory
    const isFilled = kind === 'used'
    return {
      categoryName: name,
      color,
      tokens,
      isFilled,
      percentage: Math.round((100 * tokens) / window),
      squareFullness: Number(isFilled),
    }
  }
  return Array.from({ length: GRID_SIDE }, (_, row) =>
    Array.from({ length: GRID_SIDE }, (_, column) => square(row * GRID_SIDE + column)),
  )
}
