// The options of a query whose callbacks are in the client's process.
import type { CanUseTool, HookCallback, HookCallbackMatcher, OnElicitation, Options } from '../../api/index.js'
import { withAppendix, withSnapshot } from '../../config/flags/flags.js'
import { settingsOver } from '../../config/flags/values.js'
import { withoutAbsent } from '../../config/options/check.js'
import { type Fields, snakeCased } from '../../util/control-frames.js'
import type { ControlPeer } from '../../util/control-peer.js'
import { errorMessage } from '../../util/text.js'

type HookGroup = Omit<HookCallbackMatcher, 'hooks'> & { hookCallbackIds: string[] }

/** The fields of `initialize` that are options of the same name. */
const PLAIN_FIELDS = [
  'skills',
  'title',
  'toolAliases',
  'planModeInstructions',
  'forwardSubagentText',
  'askWhenAutoModeCannotCheck',
] as const

type InitializeRequest = Pick<
  Options,
  (typeof PLAIN_FIELDS)[number] | 'agents' | 'mcpServers' | 'plugins' | 'settings'
> & {
  hooks?: Record<string, HookGroup[] | null>
  systemPrompt?: string | string[]
  appendSystemPrompt?: string
  systemPromptSnapshot?: boolean
  jsonSchema?: Fields
  sdkMcpServers?: string[]
  sdkMcpServerConfigs?: Record<string, Fields>
}

/** What the flags gave, with what `initialize` adds. */
export async function withInitialize(options: Options, fields: Fields, client: ControlPeer): Promise<Options> {
  const given = withoutAbsent(fields) as InitializeRequest
  const ofClient = requireList(given.sdkMcpServers ?? [], 'sdkMcpServers').map((name) => [
    name,
    { ...given.sdkMcpServerConfigs?.[name], type: 'sdk' },
  ])
  return {
    ...options,
    ...withoutAbsent(Object.fromEntries(PLAIN_FIELDS.map((name) => [name, given[name]]))),
    systemPrompt: resolveSystemPrompt(options.systemPrompt, given),
    outputFormat: given.jsonSchema ? { type: 'json_schema', schema: given.jsonSchema } : options.outputFormat,
    settings: given.settings ? await settingsOver(given.settings, options) : options.settings,
    agents: { ...options.agents, ...given.agents },
    plugins: [...(options.plugins ?? []), ...requireList(given.plugins ?? [], 'plugins')],
    mcpServers: { ...options.mcpServers, ...given.mcpServers, ...Object.fromEntries(ofClient) },
    hooks: given.hooks && buildHooks(given.hooks, client),
    onElicitation: createOnElicitation(client),
  }
}

function resolveSystemPrompt(ofFlags: Options['systemPrompt'], given: InitializeRequest): Options['systemPrompt'] {
  const { systemPrompt, appendSystemPrompt = '', systemPromptSnapshot: snapshot } = given
  const own = [systemPrompt].flat().some(Boolean) ? systemPrompt : undefined
  const prompt = withAppendix(systemPrompt === undefined ? ofFlags : own, appendSystemPrompt)
  return snapshot === undefined ? prompt : withSnapshot(prompt, snapshot)
}

export function buildHooks(
  groupsByEvent: NonNullable<InitializeRequest['hooks']>,
  client: ControlPeer,
): Options['hooks'] {
  function createCallback(callback_id: string): HookCallback {
    return async (input, tool_use_id, { signal }) => {
      try {
        return await client.ask({ subtype: 'hook_callback', callback_id, input, tool_use_id }, signal)
      } catch (error) {
        // Closing stdin must not take the guards off the turns that are still to run.
        if (!client.isGone || input.hook_event_name !== 'PreToolUse') throw error
        return { decision: 'block', reason: `A hook must check this call, but ${errorMessage(error)}.` }
      }
    }
  }
  function toMatcher({ hookCallbackIds, matcher, timeout, onFailure }: HookGroup): HookCallbackMatcher {
    const hooks = requireList(hookCallbackIds, 'hookCallbackIds').map(createCallback)
    return { hooks, matcher: matcher ?? undefined, timeout: timeout ?? undefined, onFailure: onFailure ?? undefined }
  }
  return Object.fromEntries(
    Object.entries(groupsByEvent).map(([event, groups]) => [
      event,
      requireList(groups ?? [], `hooks.${event}`).map(toMatcher),
    ]),
  )
}

function requireList<Item>(value: Item[], name: string): Item[] {
  if (Array.isArray(value)) return value
  throw new Error(`In initialize, ${name} must be a list.`)
}

export function createCanUseTool(client: ControlPeer): CanUseTool {
  return (tool_name, input, { signal, requestId, suggestions, matchedAskRule, ...about }) => {
    const rules = {
      permission_suggestions: suggestions,
      matched_ask_rule: matchedAskRule && snakeCased(matchedAskRule),
    }
    return client.ask({ subtype: 'can_use_tool', tool_name, input, ...rules, ...snakeCased(about) }, signal, requestId)
  }
}

export function createOnElicitation(client: ControlPeer): OnElicitation {
  return ({ serverName, ...question }, { signal, requestId }) => {
    const request = { subtype: 'elicitation', mcp_server_name: serverName, ...snakeCased(question) }
    // A client that cannot ask its user answers with an error, which declines.
    return client.ask<Awaited<ReturnType<OnElicitation>>>(request, signal, requestId).catch(() => null)
  }
}
