import type { SessionStoreEntry } from '../api/sessions.js'
import { forEachInSlices } from '../util/time-slice.js'
import { findLines, parseLine } from './lines.js'

/** The types of the entries that name or file a session. They are outside the tree, and the last of each type wins. */
export const LABEL_TYPES: readonly string[] = ['custom-title', 'ai-title', 'tag', 'agent-kernel-archived']

/** How much of each end of a file a listing reads. Writers keep the labels within the last such stretch. */
export const LISTING_WINDOW = 64 * 1024

const LONGEST_LINE = 16 * 1024
const TREE_ENTRY_START = '{"parentUuid"'
const QUOTED_TYPE = new RegExp(`"(${LABEL_TYPES.join('|')})"`)

/** The labels in a stretch of a transcript, in order. Few of its other lines are even decoded. */
export async function scanLabels(bytes: Buffer): Promise<SessionStoreEntry[]> {
  const labels: SessionStoreEntry[] = []
  await forEachInSlices(findLines(bytes), ([start, end]) => {
    if (end - start > LONGEST_LINE || isTreeEntry(bytes, start)) return
    const line = bytes.toString('utf8', start, end)
    const entry = QUOTED_TYPE.test(line) && parseLine(line)
    if (entry && LABEL_TYPES.includes(entry.type)) labels.push(entry)
  })
  return labels
}

function isTreeEntry(bytes: Buffer, start: number): boolean {
  return bytes.toString('latin1', start, start + TREE_ENTRY_START.length) === TREE_ENTRY_START
}
