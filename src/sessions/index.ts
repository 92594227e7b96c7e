// The public session functions. Their bodies load on first use, so that a program that only runs queries never pays.
import { EventEmitter } from 'node:events'
import type { Writable } from 'node:stream'
import type {
  ForkCopyOptions,
  ForkCopyResult,
  ForkSessionOptions,
  ForkSessionResult,
  GetSessionInfoOptions,
  GetSessionMessagesOptions,
  GetSubagentMessagesOptions,
  ImportSessionToStoreOptions,
  ListSessionsOptions,
  ListSubagentsOptions,
  SDKSessionInfo,
  SessionMessage,
  SessionMutationOptions,
  SessionStore,
} from '../api/sessions.js'
import type { CopySubagentsOptions } from './forking.js'

export { InMemorySessionStore } from '../stores/memory.js'
export { foldSessionSummary } from '../stores/summary.js'

/** Lists sessions, newest first: those of `dir` or `projectKey`, or on disk those of every project. */
export async function listSessions(options: ListSessionsOptions = {}): Promise<SDKSessionInfo[]> {
  return (await import('./reading.js')).listSessions(options)
}

/** Describes one session, or gives `undefined` if there is none with this id. */
export async function getSessionInfo(
  sessionId: string,
  options: GetSessionInfoOptions = {},
): Promise<SDKSessionInfo | undefined> {
  return (await import('./reading.js')).getSessionInfo(sessionId, options)
}

/** Reads the conversation that a resume would go on from, which after a compaction starts with the summary. */
export async function getSessionMessages(
  sessionId: string,
  options: GetSessionMessagesOptions = {},
): Promise<SessionMessage[]> {
  return (await import('./reading.js')).getSessionMessages(sessionId, options)
}

/** Gives the ids of the subagents that a session started. */
export async function listSubagents(sessionId: string, options: ListSubagentsOptions = {}): Promise<string[]> {
  return (await import('./reading.js')).listSubagents(sessionId, options)
}

/** Reads a subagent's conversation. */
export async function getSubagentMessages(
  sessionId: string,
  agentId: string,
  options: GetSubagentMessagesOptions = {},
): Promise<SessionMessage[]> {
  return (await import('./reading.js')).getSubagentMessages(sessionId, agentId, options)
}

/** Gives a session the title that listings show. */
export async function renameSession(
  sessionId: string,
  title: string,
  options: SessionMutationOptions = {},
): Promise<void> {
  return (await import('./mutations.js')).renameSession(sessionId, title, options)
}

/** Sets a session's one tag. `null` clears it. */
export async function tagSession(
  sessionId: string,
  tag: string | null,
  options: SessionMutationOptions = {},
): Promise<void> {
  return (await import('./mutations.js')).tagSession(sessionId, tag, options)
}

/** Marks a session as `archived`. It is still listed, and can still be resumed. */
export async function archiveSession(sessionId: string, options: SessionMutationOptions = {}): Promise<void> {
  return (await import('./mutations.js')).setArchived(sessionId, true, options)
}

/** Takes back `archiveSession`. */
export async function unarchiveSession(sessionId: string, options: SessionMutationOptions = {}): Promise<void> {
  return (await import('./mutations.js')).setArchived(sessionId, false, options)
}

/**
 * Removes a session for good, with its subagents and, on disk, its saved tool output and file backups. With
 * `sessionStore`, it removes only the store's copy.
 */
export async function deleteSession(sessionId: string, options: SessionMutationOptions = {}): Promise<void> {
  return (await import('./mutations.js')).deleteSession(sessionId, options)
}

/**
 * Copies a session and its subagents from disk to a store, without file backups. What the store has is not sent again.
 */
export async function importSessionToStore(
  sessionId: string,
  store: SessionStore,
  options: ImportSessionToStoreOptions = {},
): Promise<void> {
  return (await import('./mutations.js')).importSessionToStore(sessionId, store, options)
}

/** Copies a session, or its start, into a new one whose messages have new ids. No request is made. */
export async function forkSession(sessionId: string, options: ForkSessionOptions = {}): Promise<ForkSessionResult> {
  return (await import('./forking.js')).forkSession(sessionId, options)
}

/** Streams a transcript, or its start, into `destination` and ends it, for a program that places a fork's file itself. */
export async function copyTranscriptForFork(
  source: AsyncIterable<Uint8Array>,
  destination: Writable,
  options: ForkCopyOptions = {},
): Promise<ForkCopyResult> {
  // A stream that fails while the body loads, as one of a missing file does, would have nobody listening.
  for (const stream of [source, destination]) if (stream instanceof EventEmitter) stream.on('error', () => {})
  return (await import('./forking.js')).copyTranscriptForFork(source, destination, options)
}

/** Hands `createFile` the transcripts of these subagents, for the fork that `copyTranscriptForFork` made. */
export async function copySubagentsForFork(options: CopySubagentsOptions): Promise<void> {
  return (await import('./forking.js')).copySubagentsForFork(options)
}
