import type { SDKSessionInfo, SessionKey, SessionStoreEntry, SessionSummaryEntry } from '../api/sessions.js'
import { isRecord } from '../util/objects.js'
import { head } from '../util/text.js'
import { forEachInSlices } from '../util/time-slice.js'

const LONGEST_PROMPT = 200
/** What a program, and not a person, puts in the user's turn: a note in a tag, or the mark of an interrupt. */
const NOT_TYPED = /^(<[a-z][\w-]*[\s>]|\[Request interrupted by user)/

/** What a listing shows of a session. The names are the reference's, so that each lists the other's summaries. */
export type SummaryData = {
  isSidechain?: boolean
  createdAt?: number
  cwd?: string
  firstPrompt?: string
  /** The reference shows `firstPrompt` only with this. */
  firstPromptLocked?: boolean
  /** The first `/command` that the reference recorded before any prompt. */
  commandFallback?: string
  lastPrompt?: string
  summaryHint?: string
  gitBranch?: string
  customTitle?: string
  aiTitle?: string
  tag?: string
  archived?: boolean
  /** The transcript holds a message, and so is a session. Not kept in a store's summary. */
  hasMessages?: boolean
  /** Not kept in a store's summary. */
  entrypoint?: string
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
  return { sessionId: key.sessionId, mtime: options.mtime ?? previous?.mtime ?? 0, data: toStored(data) }
}

/** Sums up a whole transcript, of any length. */
export async function summarizeEntries(entries: readonly SessionStoreEntry[]): Promise<SummaryData> {
  const data: SummaryData = {}
  await forEachInSlices(entries, (entry) => applyEntry(data, entry))
  return data
}

/** The fields that keep their first value. In all others the last wins. */
const FIRST_WINS: readonly string[] = [
  'isSidechain',
  'createdAt',
  'cwd',
  'entrypoint',
  'firstPrompt',
  'commandFallback',
]

/** Any entry may have these, and they keep their names. */
const COPIED_FIELDS = ['entrypoint', 'gitBranch', 'customTitle', 'aiTitle', 'lastPrompt'] as const

/**
 * What a batch adds to a summary, for a database to merge in the same step as the append: `first` sets only the fields
 * that are still missing, `last` always. Values are JSON, which escapes what a database may not hold, such as NUL.
 */
export function buildSummaryPatch(entries: SessionStoreEntry[]): Record<'first' | 'last', Record<string, string>> {
  const digest: SummaryData = {}
  for (const entry of entries) applyEntry(digest, entry)
  const patch: ReturnType<typeof buildSummaryPatch> = { first: {}, last: {} }
  const hasMoved = entries.some(({ type, relocatedCwd }) => type === 'relocated' && relocatedCwd)
  for (const [field, value] of Object.entries(digest)) {
    const isFirst = FIRST_WINS.includes(field) && !(field === 'cwd' && hasMoved)
    patch[isFirst ? 'first' : 'last'][field] = JSON.stringify(value)
  }
  return patch
}

export function parseSummaryFields(fields: Record<string, string>): SummaryData {
  return toStored(Object.fromEntries(Object.entries(fields).map(([field, json]) => [field, JSON.parse(json)])))
}

function toStored({ hasMessages: _, entrypoint: __, tag, ...shared }: SummaryData): SummaryData {
  return tag ? { ...shared, tag } : shared
}

export function applyEntry(digest: SummaryData, entry: SessionStoreEntry): void {
  const set = <Field extends keyof SummaryData>(field: Field, value: SummaryData[Field]): void => {
    if (value !== undefined && (digest[field] === undefined || !FIRST_WINS.includes(field))) digest[field] = value
  }
  const time = Date.parse(asString(entry.timestamp) ?? '')
  set('isSidechain', entry.isSidechain === true)
  set('createdAt', Number.isNaN(time) ? undefined : time)
  set('cwd', asString(entry.cwd) || undefined)
  set('summaryHint', asString(entry.summary))
  for (const field of COPIED_FIELDS) set(field, asString(entry[field]))
  switch (entry.type) {
    case 'user':
    case 'assistant':
      set('hasMessages', true)
      if (digest.firstPrompt === undefined) applyPrompt(digest, entry)
      break
    case 'relocated':
      if (asString(entry.relocatedCwd)) digest.cwd = asString(entry.relocatedCwd)
      break
    case 'tag':
      set('tag', asString(entry.tag) ?? '')
      break
    case 'agent-kernel-archived':
      set('archived', entry.archived === true)
  }
}

/** The text by which a session is listed, if it has any. */
export function chooseSummary(digest: SummaryData): string | undefined {
  const { customTitle, aiTitle, firstPrompt, lastPrompt, summaryHint, commandFallback } = digest
  return customTitle || aiTitle || firstPrompt || shortened(lastPrompt || summaryHint || commandFallback || '')
}

/** `undefined` for a transcript that is no session of its own. */
export function toSessionInfo(
  { sessionId, mtime, data }: SessionSummaryEntry,
  fileSize?: number,
): SDKSessionInfo | undefined {
  const digest: SummaryData = data
  const customTitle = digest.customTitle || digest.aiTitle || undefined
  const summary = chooseSummary(digest)
  if (digest.isSidechain || !(digest.hasMessages || summary)) return undefined
  return {
    sessionId,
    summary: summary ?? '(no prompt)',
    lastModified: mtime,
    fileSize,
    customTitle,
    firstPrompt: digest.firstPrompt ?? digest.commandFallback,
    gitBranch: digest.gitBranch || undefined,
    cwd: digest.cwd,
    tag: digest.tag || undefined,
    createdAt: digest.createdAt,
    archived: digest.archived,
  }
}

function applyPrompt(digest: SummaryData, entry: SessionStoreEntry): void {
  for (const text of listUserTexts(entry)) {
    const command = findTagged(text, 'command-name')
    if (command !== undefined) {
      digest.commandFallback ??= command
      continue
    }
    const shell = findTagged(text, 'bash-input')
    const prompt = shell === undefined ? text.trim() : `! ${shell.trim()}`
    if (!prompt || NOT_TYPED.test(prompt)) continue
    digest.firstPrompt = shortened(prompt)
    digest.firstPromptLocked = true
    return
  }
}

function listUserTexts({ type, message, isMeta, isCompactSummary, typedCommand }: SessionStoreEntry): string[] {
  if (type !== 'user' || isMeta || isCompactSummary || !isRecord(message)) return []
  const content = asString(typedCommand) ?? message.content
  const blocks = Array.isArray(content) ? content.filter(isRecord) : [{ type: 'text', text: content }]
  if (blocks.some((block) => block.type === 'tool_result')) return []
  return blocks.flatMap((block) => asString(block.text) ?? [])
}

function findTagged(text: string, tag: string): string | undefined {
  const start = text.indexOf(`<${tag}>`)
  const end = start < 0 ? -1 : text.indexOf(`</${tag}>`, start)
  return end < 0 ? undefined : text.slice(start + tag.length + 2, end)
}

function shortened(text: string): string | undefined {
  const line = head(text.trim(), 2 * LONGEST_PROMPT + 2).replace(/\r?\n/g, ' ')
  return line.length > LONGEST_PROMPT ? `${head(line, LONGEST_PROMPT).trimEnd()}…` : line || undefined
}

function asString(value: unknown): string | undefined {
  return typeof value === 'string' ? value : undefined
}
