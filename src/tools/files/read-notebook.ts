import { stripVTControlCharacters } from 'node:util'
import type { FileInfo } from '../../api/host.js'
import type { FileReadInput, FileReadOutput } from '../../api/tool-io.js'
import { type ToolContext, ToolError, type Workspace } from '../../ports/tool.js'
import { decodeText } from '../../util/encoding.js'
import { isRecord } from '../../util/objects.js'
import { Semaphore } from '../../util/semaphore.js'
import { head } from '../../util/text.js'
import { MAX_CHANGED_BYTES } from './change.js'
import { cellId, joinMultiline, parseNotebook } from './notebook.js'
import { formatSize, readJudged } from './paths.js'
import type { Cell, CellOutput } from './present-media.js'
import { toImage } from './read-media.js'
import { addShownPart } from './read-state.js'
import { charBudget } from './read-text.js'

const MAX_OUTPUT_CHARS = 4000
const MAX_IMAGES = 10
/** What the tags around a cell or an output take. */
const FRAME_CHARS = 80

/** A query opens one notebook at a time, because each takes several times its size in memory. */
const turns = new WeakMap<Workspace, Semaphore>()

/** `offset` and `limit` count cells. */
export async function readNotebook(
  input: FileReadInput,
  info: FileInfo,
  context: ToolContext,
): Promise<FileReadOutput> {
  const path = input.file_path
  if (info.size > MAX_CHANGED_BYTES) {
    throw new ToolError(`${path} is ${formatSize(info.size)}, too big to open. Take cells out of it with jq in Bash.`)
  }
  const turn = turns.get(context.workspace) ?? new Semaphore(1)
  turns.set(context.workspace, turn)
  return turn.run(() => readCells(input, info, context), context.signal)
}

async function readCells(input: FileReadInput, info: FileInfo, context: ToolContext): Promise<FileReadOutput> {
  const path = input.file_path
  const bytes = await readJudged(path, context, MAX_CHANGED_BYTES)
  const notebook = await parseNotebook(decodeText(bytes), path)
  const first = (input.offset || 1) - 1
  const wanted = notebook.cells.slice(first, first + (input.limit ?? notebook.cells.length))
  const room: OutputBudget = { chars: charBudget(context), images: MAX_IMAGES }
  const cells: Cell[] = []
  for (const [index, stored] of wanted.entries()) {
    const cell = await readCell(stored, first + index, notebook.language, room, context.signal)
    if (room.chars < 0 && cells.length > 0) {
      context.note(`${path} was cut short for size. Read on with offset ${first + index + 1}, which counts cells.`)
      break
    }
    cells.push(cell)
  }
  const shown = { first: first + 1, count: cells.length, total: notebook.cells.length }
  const state = addShownPart(context.agent.seen.get(path), shown, info, bytes)
  context.agent.seen.set(path, state)
  return { type: 'notebook', file: { filePath: path, cells, ...(state.unread && { isPartial: true }) } }
}

interface OutputBudget {
  chars: number
  images: number
}

async function readCell(
  stored: Record<string, unknown>,
  index: number,
  language: string,
  room: OutputBudget,
  signal: AbortSignal,
): Promise<Cell> {
  const source = cutTo(joinMultiline(stored.source), room.chars, room)
  const cell: Cell = { cell_id: cellId(stored, index), cellType: String(stored.cell_type), source }
  if (stored.cell_type !== 'code') return cell
  cell.language = language
  if (typeof stored.execution_count === 'number') cell.execution_count = stored.execution_count
  cell.outputs = []
  for (const output of Array.isArray(stored.outputs) ? stored.outputs : []) {
    if (room.chars > 0 && isRecord(output)) cell.outputs.push(await readCellOutput(output, room, signal))
  }
  return cell
}

async function readCellOutput(
  stored: Record<string, unknown>,
  room: OutputBudget,
  signal: AbortSignal,
): Promise<CellOutput> {
  const data = isRecord(stored.data) ? stored.data : {}
  const error =
    stored.output_type === 'error' && `${stored.ename}: ${stored.evalue}\n${joinMultiline(stored.traceback, '\n')}`
  const text = cutTo(error || joinMultiline(stored.text ?? data['text/plain']), MAX_OUTPUT_CHARS, room)
  const output: CellOutput = { output_type: String(stored.output_type), text: stripVTControlCharacters(text) }
  const picture = joinMultiline(data['image/png'] ?? data['image/jpeg'])
  if (!picture) return output
  const hasRoom = room.images > 0
  room.images--
  const image = hasRoom && (await toImage(Buffer.from(picture, 'base64'), '', signal).catch(() => undefined))
  if (image) output.image = { image_data: image.base64, media_type: image.type }
  else output.text += '\n(An image is left out.)'
  return output
}

/** Cuts a text to `most` characters, and takes its length from the room that is left. */
function cutTo(text: string, most: number, room: OutputBudget): string {
  const kept = head(text, Math.max(most, 0))
  room.chars -= kept.length + FRAME_CHARS
  return kept.length < text.length ? `${kept}\n(${text.length - kept.length} more characters are left out.)` : kept
}
