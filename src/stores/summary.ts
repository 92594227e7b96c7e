import type { SDKSessionInfo, SessionKey, SessionStoreEntry, SessionSummaryEntry } from '../api/sessions.js'
import { isRecord } from '../util/objects.js'
import { head } from '../util/text.js'
import { forEachInSlices } from '../util/time-slice.js'

const LONGEST_PROMPT = 200

/** What a listing shows of a session. */
export type SummaryData = {
  /** The transcript holds a message, and so is a session. */
  hasMessages?: boolean
  isSidechain?: boolean
  createdAt?: number
  cwd?: string
  entrypoint?: string
  firstPrompt?: string
  /** The reference shows `firstPrompt` only with this. */
  firstPromptLocked?: boolean
  lastPrompt?: string
  gitBranch?: string
  customTitle?: string
  aiTitle?: string
  tag?: string
  archived?: boolean
}

/**
 * Brings a session's summary up to date with newly appended entries, for a store that offers `listSessionSummaries`.
 * Call it for main transcripts only, and pass the time of the write as `mtime`.
 */
export function foldSessionSummary(
  previous: SessionSummaryEntry | undefined,
  key: SessionKey,
  entries: SessionStoreEntry[],
  options: { mtime?: number } = {},
): SessionSummaryEntry {
  const data: SummaryData = { ...previous?.data }
  for (const entry of entries) applyEntry(data, entry)
  return { sessionId: key.sessionId, mtime: options.mtime ?? previous?.mtime ?? 0, data }
}

/** Sums up a whole transcript, of any length. */
export async function summarizeEntries(entries: readonly SessionStoreEntry[]): Promise<SummaryData> {
  const data: SummaryData = {}
  await forEachInSlices(entries, (entry) => applyEntry(data, entry))
  return data
}

/** The fields that keep their first value. In all others the last wins. */
const FIRST_WINS: readonly string[] = ['isSidechain', 'createdAt', 'cwd', 'entrypoint', 'firstPrompt']

/**
 * What a batch adds to a summary, for a database to merge in the same step as the append: `first` sets only the fields
 * that are still missing, `last` always. Values are JSON, which escapes what a database may not hold, such as NUL.
 */
export function buildSummaryPatch(entries: SessionStoreEntry[]): Record<'first' | 'last', Record<string, string>> {
  const digest: SummaryData = {}
  for (const entry of entries) applyEntry(digest, entry)
  const patch: ReturnType<typeof buildSummaryPatch> = { first: {}, last: {} }
  for (const [field, value] of Object.entries(digest)) {
    patch[FIRST_WINS.includes(field) ? 'first' : 'last'][field] = JSON.stringify(value)
  }
  return patch
}

export function parseSummaryFields(fields: Record<string, string>): SummaryData {
  return Object.fromEntries(Object.entries(fields).map(([field, json]) => [field, JSON.parse(json)]))
}

export function applyEntry(digest: SummaryData, entry: SessionStoreEntry): void {
  const set = <Field extends keyof SummaryData>(field: Field, value: SummaryData[Field]): void => {
    if (value !== undefined && (digest[field] === undefined || !FIRST_WINS.includes(field))) digest[field] = value
  }
  set('createdAt', Date.parse(asString(entry.timestamp) ?? '') || undefined)
  set('cwd', asString(entry.cwd))
  set('entrypoint', asString(entry.entrypoint))
  set('gitBranch', asString(entry.gitBranch))
  switch (entry.type) {
    case 'user':
    case 'assistant':
      set('hasMessages', true)
      set('isSidechain', entry.isSidechain === true)
      if (digest.firstPrompt === undefined) set('firstPrompt', extractPrompt(entry))
      if (digest.firstPrompt !== undefined) set('firstPromptLocked', true)
      break
    case 'last-prompt':
      set('lastPrompt', shortened(asString(entry.lastPrompt) ?? ''))
      break
    case 'custom-title':
      set('customTitle', asString(entry.customTitle))
      break
    case 'ai-title':
      set('aiTitle', asString(entry.aiTitle))
      break
    case 'tag':
      set('tag', asString(entry.tag) ?? '')
      break
    case 'agent-kernel-archived':
      set('archived', entry.archived === true)
  }
}

/** `undefined` for a transcript that is no session of its own. */
export function toSessionInfo(
  { sessionId, mtime, data }: SessionSummaryEntry,
  fileSize?: number,
): SDKSessionInfo | undefined {
  const digest: SummaryData = data
  const customTitle = digest.customTitle || digest.aiTitle || undefined
  const summary = customTitle ?? digest.firstPrompt ?? digest.lastPrompt
  if (digest.isSidechain || !(digest.hasMessages || summary)) return undefined
  return {
    sessionId,
    summary: summary ?? '(no prompt)',
    lastModified: mtime,
    fileSize,
    customTitle,
    firstPrompt: digest.firstPrompt,
    gitBranch: digest.gitBranch || undefined,
    cwd: digest.cwd,
    tag: digest.tag || undefined,
    createdAt: digest.createdAt,
    archived: digest.archived,
  }
}

function extractPrompt({ type, message, isMeta, isCompactSummary }: SessionStoreEntry): string | undefined {
  if (type !== 'user' || isMeta || isCompactSummary || !isRecord(message)) return undefined
  const blocks: unknown[] = Array.isArray(message.content) ? message.content : [{ text: message.content }]
  for (const block of blocks) {
    const text = (isRecord(block) && asString(block.text)) || ''
    // Notes that a program put in the user's turn start with a hyphenated tag, such as <system-reminder>.
    const prompt = /^\s*<[a-z]+[-_][\w-]+>/.test(text) ? undefined : shortened(text)
    if (prompt) return prompt
  }
  return undefined
}

function shortened(text: string): string | undefined {
  const line = head(text.trim(), 2 * LONGEST_PROMPT + 2).replace(/\r?\n/g, ' ')
  return line.length > LONGEST_PROMPT ? `${head(line, LONGEST_PROMPT).trimEnd()}…` : line || undefined
}

function asString(value: unknown): string | undefined {
  return typeof value === 'string' ? value : undefined
}
