// These belong to claude.ai or to a terminal. They are declared so that a program which handles them still compiles.

import type { Envelope, SystemEnvelope } from './envelope.js'

/** The progress of a login. Never sent. */
export type SDKAuthStatusMessage = Envelope & {
  type: 'auth_status'
  isAuthenticating: boolean
  output: string[]
  error?: string
}

/** The goal that a session works towards. Never sent, and not part of `SDKMessage`. */
export type SDKActiveGoalMessage = Envelope & {
  type: 'active_goal'
  value: { condition: string; iterations: number; set_at: number; tokens_at_start: number; last_reason?: string } | null
}

/** A notice for a terminal's status area. Never sent. */
export type SDKNotificationMessage = SystemEnvelope<'notification'> & {
  key: string
  text: string
  priority: 'low' | 'medium' | 'high' | 'immediate'
  color?: string
  timeout_ms?: number
}

/** Saved memories entered the context. Never sent. */
export type SDKMemoryRecallMessage = SystemEnvelope<'memory_recall'> & {
  mode: 'select' | 'synthesize'
  memories: { path: string; scope: 'personal' | 'team' | 'organization'; content?: string }[]
}

/** The progress of a plugin's download. Never sent. */
export type SDKPluginInstallMessage = SystemEnvelope<'plugin_install'> & {
  status: 'started' | 'installed' | 'failed' | 'completed'
  name?: string
  error?: string
}

/** Files were uploaded from a hosted session. Never sent. */
export type SDKFilesPersistedEvent = SystemEnvelope<'files_persisted'> & {
  files: { filename: string; file_id: string }[]
  failed: { filename: string; error: string }[]
  processed_at: string
}

/** A hosted session's machine is going away. Never sent. */
export type SDKWorkerShuttingDownMessage = SystemEnvelope<'worker_shutting_down'> & { reason: string }

/** The progress of a slow control request. Never sent. */
export type SDKControlRequestProgressMessage = SystemEnvelope<'control_request_progress'> & {
  request_id: string
  status: 'started' | 'api_retry'
  attempt?: number
  max_retries?: number
  retry_delay_ms?: number
  error_status?: number | null
}
