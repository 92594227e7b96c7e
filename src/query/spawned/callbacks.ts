// The options of a spawned query. Its data goes to the program, and its functions stay here and are called on request.
import { resolve } from 'node:path'
import { AgentKernelError } from '../../api/errors.js'
import type { CanUseToolOptions, ElicitationRequest, HookCallback, HookInput, Options } from '../../api/index.js'
import { camelCased, type Fields } from '../../util/control-frames.js'
import type { InProcessServers } from './servers.js'

const STORE_METHODS = ['append', 'load', 'listSessions', 'listSessionSummaries', 'delete', 'listSubkeys'] as const

/** The process is started with the first two, and the others are functions or hold them. */
const NOT_SENT: readonly string[] = [
  'cwd',
  'env',
  'abortController',
  'canUseTool',
  'hooks',
  'onElicitation',
  'onUserDialog',
  'sessionStore',
  'spawnClaudeCodeProcess',
  'stderr',
] satisfies (keyof Options)[]

interface RequestContext {
  requestId: string
  signal: AbortSignal
}

export class Callbacks {
  readonly #options: Options
  readonly #servers: InProcessServers
  readonly #hooks: HookCallback[] = []

  constructor(options: Options, servers: InProcessServers) {
    this.#options = options
    this.#servers = servers
  }

  toInitializeFields(): Fields {
    const { provider, host, mcpServers, debugFile, canUseTool, sessionStore, hooks = {} } = this.#options
    if (provider || host) {
      const message = `The option ${provider ? 'provider' : 'host'} cannot be sent to another process.`
      throw new AgentKernelError('invalid_option', `${message} Drop it, or spawnClaudeCodeProcess.`)
    }
    const data = Object.fromEntries(Object.entries(this.#options).filter(([name]) => !NOT_SENT.includes(name)))
    const groups = Object.entries(hooks).map(([event, matchers = []]) => [
      event,
      matchers.map(({ hooks, ...fields }) => ({
        ...fields,
        hookCallbackIds: hooks.map((hook) => String(this.#hooks.push(hook) - 1)),
      })),
    ])
    return {
      options: {
        ...data,
        mcpServers: mcpServers && this.#servers.register(mcpServers),
        debugFile: debugFile && resolve(debugFile),
      },
      hooks: Object.fromEntries(groups),
      canUseTool: canUseTool !== undefined,
      sessionStoreMethods: sessionStore && STORE_METHODS.filter((method) => sessionStore[method]),
    }
  }

  async answer({ subtype, ...request }: Fields, context: RequestContext): Promise<unknown> {
    switch (subtype) {
      case 'can_use_tool':
        return this.#askForApproval(request, context)
      case 'hook_callback': {
        const hook = this.#hooks[Number(request.callback_id)]
        return hook?.(request.input as HookInput, request.tool_use_id as string | undefined, { signal: context.signal })
      }
      case 'elicitation': {
        const { mcp_server_name: serverName, ...question } = request
        return this.#options.onElicitation?.({ serverName, ...camelCased(question) } as ElicitationRequest, context)
      }
      case 'mcp_message':
        return {
          mcp_response: await this.#servers.answer(
            String(request.server_name),
            Object(request.message),
            context.signal,
          ),
        }
      case 'session_store':
        return this.#callStore(request)
      default:
        throw new Error(`The control request ${subtype} is not supported.`)
    }
  }

  #askForApproval(request: Fields, context: RequestContext): unknown {
    const { tool_name, input, tool_use_id, agent_id, permission_suggestions, matched_ask_rule, ...about } = request
    return this.#options.canUseTool?.(
      String(tool_name),
      input as Fields,
      {
        ...camelCased(about),
        ...context,
        toolUseID: tool_use_id,
        agentID: agent_id,
        suggestions: permission_suggestions,
        matchedAskRule: matched_ask_rule && camelCased(matched_ask_rule),
      } as CanUseToolOptions,
    )
  }

  #callStore({ method, args }: Fields): unknown {
    const { sessionStore } = this.#options
    const name = STORE_METHODS.find((each) => each === method)
    const call = name && sessionStore?.[name]
    if (!call) throw new Error(`The session store has no method ${method}.`)
    return Reflect.apply(call, sessionStore, args as unknown[])
  }
}
