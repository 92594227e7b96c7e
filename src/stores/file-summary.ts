import { close, fstat, open, read, readRange } from '../util/descriptors.js'
import { forEachInSlices } from '../util/time-slice.js'
import { unlessMissing } from './file.js'
import { LISTING_WINDOW, scanLabels } from './labels.js'
import { findLines, parseLine } from './lines.js'
import { applyEntry, type SummaryData } from './summary.js'

/** A first prompt can lie behind a long system prompt, or hold images. */
const LONGEST_HEAD = 32 * 1024 * 1024
/** How far into a line its type is looked for. */
const LINE_START = 512

export interface FileSummary {
  data: SummaryData
  mtime: number
  size: number
}

/** Sums a transcript up from its two ends. `scratch` is of the size of `LISTING_WINDOW`, and is overwritten. */
export async function summarizeFile(path: string, scratch: Buffer): Promise<FileSummary | undefined> {
  const fd = await unlessMissing(open(path, 'r'))
  if (fd === undefined) return undefined
  try {
    const stats = await fstat(fd)
    if (!stats.isFile()) return undefined
    const { size, mtimeMs: mtime } = stats
    const windowAt = async (start: number): Promise<Buffer> =>
      scratch.subarray(0, (await read(fd, scratch, 0, LISTING_WINDOW, start)).bytesRead)

    let head = await windowAt(0)
    let data = await summarizeHead(head)
    for (let length = LISTING_WINDOW; !data.firstPrompt && length < Math.min(size, LONGEST_HEAD); ) {
      length = Math.min(4 * length, size, LONGEST_HEAD)
      head = await readRange(fd, 0, length)
      data = await summarizeHead(head)
    }
    let labels = await scanLabels(head)
    if (head.length < size) labels = labels.concat(await scanLabels(await windowAt(Math.max(0, size - LISTING_WINDOW))))
    await forEachInSlices(labels, (label) => applyEntry(data, label))
    return { data, mtime, size }
  } finally {
    await close(fd)
  }
}

/** Reads up to the first prompt. */
async function summarizeHead(head: Buffer): Promise<SummaryData> {
  const digest: SummaryData = {}
  function* linesBeforePrompt(): ReturnType<typeof findLines> {
    for (const line of findLines(head)) {
      if (digest.firstPrompt) return
      yield line
    }
  }
  await forEachInSlices(linesBeforePrompt(), ([start, end]) => {
    // Attachments hold whole system prompts, and nothing that the prompt's own entry does not tell.
    const type = /"type":"([^"]*)"/.exec(head.toString('latin1', start, Math.min(end, start + LINE_START)))?.[1]
    const entry = type !== 'attachment' && parseLine(head.toString('utf8', start, end))
    if (entry) applyEntry(digest, entry)
  })
  return digest
}
