// The shapes of the Managed Agents API. They are the official client's own, so that drift is a compile error.
import type * as Agents from '@anthropic-ai/sdk/resources/beta/agents/agents'
import type * as Environments from '@anthropic-ai/sdk/resources/beta/environments/environments'
import type * as Files from '@anthropic-ai/sdk/resources/beta/files'
import type * as Events from '@anthropic-ai/sdk/resources/beta/sessions/events'
import type * as Resources from '@anthropic-ai/sdk/resources/beta/sessions/resources'
import type * as Sessions from '@anthropic-ai/sdk/resources/beta/sessions/sessions'

export type Agent = Agents.BetaManagedAgentsAgent
export type AgentTool = Agent['tools'][number]
export type Toolset = Agents.BetaManagedAgentsAgentToolset20260401
export type ToolsetConfig = Toolset['configs'][number]
export type McpToolset = Agents.BetaManagedAgentsMCPToolset
export type ToolSetting = Toolset['default_config']

export type CloudConfig = Environments.BetaCloudConfig
export type Environment = Environments.BetaEnvironment & { config: CloudConfig }

export type FileMetadata = Files.BetaFileMetadata
export type FileResource = Resources.BetaManagedAgentsFileResource

/** The two fields are our additions. `awaited_event_ids` are the calls that wait for an answer. */
export type Session = Sessions.BetaManagedAgentsSession & { awaited_event_ids: string[]; last_turn_failed: boolean }
export type SessionAgent = Sessions.BetaManagedAgentsSessionAgent
export type SessionUpdated = Sessions.BetaManagedAgentsSessionUpdatedEvent

export type WireEvent = Events.BetaManagedAgentsSessionEvent
export type StreamEvent = Events.BetaManagedAgentsStreamSessionEvents
export type SessionError = Events.BetaManagedAgentsSessionErrorEvent['error']
export type StopReason = Events.BetaManagedAgentsSessionStatusIdleEvent['stop_reason']
export type Usage = Events.BetaManagedAgentsSessionUsageSnapshot
export type UserMessage = Events.BetaManagedAgentsUserMessageEvent
export type ResultContent = NonNullable<Events.BetaManagedAgentsAgentToolResultEvent['content']>
