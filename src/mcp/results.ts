import type { ToolContent } from '../api/wire.js'
import { saveBytes } from '../ports/save-bytes.js'
import { ToolError, type Workspace } from '../ports/tool.js'
import { describeScaling } from '../prompt/notes.js'
import type { ImageType } from '../util/images/types.js'
import { findJsonExcess } from '../util/json-scanner.js'
import { isRecord, tryParseJson } from '../util/objects.js'
import { head } from '../util/text.js'
import { MAX_MESSAGE_VALUES } from './message-limits.js'

const IMAGE_TYPES: readonly ImageType[] = ['image/png', 'image/jpeg', 'image/gif', 'image/webp']
const MAX_BINARY_PARTS = 100

type ResultBlock = Exclude<ToolContent, string>[number]

/** What programs see of a call: the server's content, with what the model cannot take moved to files. */
export async function toToolOutput(result: unknown, workspace: Workspace, signal: AbortSignal): Promise<unknown> {
  const fields = isRecord(result) ? result : {}
  const { structuredContent, isError } = fields
  const content = fields.content ?? (structuredContent !== undefined || isError ? [] : undefined)
  if (!Array.isArray(content)) {
    const shown = head(JSON.stringify(result), 200)
    throw new ToolError(`The tool returned ${shown}, but a result has the form { content: [{ type: "text", text }] }.`)
  }
  checkBinaryParts(content.filter((block) => findBase64(block) !== undefined).length)
  const blocks = (await Promise.all(content.map((block) => storeBinaryData(block, workspace, signal)))).flat()
  if (isError) {
    const text = blocks.map(blockToText).join('\n').trim() || JSON.stringify(structuredContent)
    throw new ToolError(text?.toWellFormed() ?? 'The tool failed, and did not say why.')
  }
  return structuredContent === undefined ? blocks : { content: blocks, structuredContent }
}

/** Each may become a file. */
export function checkBinaryParts(count: number): void {
  if (count > MAX_BINARY_PARTS) throw new ToolError(`The result has more than ${MAX_BINARY_PARTS} images or files.`)
}

/** What the model sees. A hook may have put a string, a whole result or any other value in the output's place. */
export function presentOutput(output: unknown): ToolContent {
  const blocks = toContentList(output).flatMap((block): ResultBlock[] => {
    const image = toImageBlock(block)
    if (image) return [image]
    const text = blockToText(block).toWellFormed()
    return text.trim() ? [{ type: 'text', text }] : []
  })
  return blocks.length > 0 ? blocks : '(The tool returned nothing.)'
}

function toContentList(output: unknown): unknown[] {
  if (Array.isArray(output)) return output
  if (!isRecord(output) || !Array.isArray(output.content)) return [output]
  if (output.structuredContent === undefined) return output.content
  const repeats = listRepeats(output.structuredContent)
  const isRepeat = (block: { text?: unknown } | undefined): boolean =>
    typeof block?.text === 'string' && (repeats.has(block.text) || repeats.has(compactJson(block.text)))
  return [JSON.stringify(output.structuredContent), ...output.content.filter((block) => !isRepeat(block))]
}

/** The texts in which servers repeat structured content: all of it, or the value or the items that they wrapped in it. */
function listRepeats(structured: unknown): Set<string> {
  const wrapped = isRecord(structured) && Object.keys(structured).length === 1 ? Object.values(structured) : []
  const values = [structured, ...wrapped, ...wrapped.filter(Array.isArray).flat()]
  return new Set(values.map((value) => (typeof value === 'string' ? value : JSON.stringify(value))))
}

function compactJson(text: string): string {
  const isWorthParsing = /^\s*[[{]/.test(text) && !findJsonExcess(text, MAX_MESSAGE_VALUES)
  return (isWorthParsing && JSON.stringify(tryParseJson(text))) || text
}

function toImageBlock(block: unknown): ResultBlock | undefined {
  if (!isRecord(block) || block.type !== 'image') return undefined
  const data = isRecord(block.source) ? block.source.data : block.data
  const type = (isRecord(block.source) ? block.source.media_type : block.mimeType) as ImageType
  if (typeof data !== 'string' || !IMAGE_TYPES.includes(type)) return undefined
  return { type: 'image', source: { type: 'base64', media_type: type, data } }
}

/** One block of content, as text. */
export function blockToText(block: unknown): string {
  if (typeof block === 'string') return block
  if (!isRecord(block)) return JSON.stringify(block) ?? ''
  if (block.type === 'text' && typeof block.text === 'string') return block.text
  if (block.type === 'image' || block.type === 'audio') return `(${block.type} left out)`
  if (block.type === 'resource' && isRecord(block.resource)) {
    return `Resource ${block.resource.uri}:\n${block.resource.text ?? '(binary data left out)'}`
  }
  if (block.type === 'resource_link') {
    return [`Resource link: ${block.uri}`, block.name, block.description].filter(Boolean).join(' - ')
  }
  return JSON.stringify(block)
}

function findBase64(block: unknown): string | undefined {
  if (!isRecord(block)) return undefined
  const { blob } = isRecord(block.resource) ? block.resource : block
  const base64 = block.type === 'image' || block.type === 'audio' ? block.data : blob
  return typeof base64 === 'string' ? base64 : undefined
}

/** Leaves an image that the API takes or that can be made to fit, and puts any other binary data in a file. */
async function storeBinaryData(block: unknown, workspace: Workspace, signal: AbortSignal): Promise<unknown[]> {
  const base64 = findBase64(block)
  if (!isRecord(block) || base64 === undefined) return [block]
  const { uri, mimeType = block.mimeType } = isRecord(block.resource) ? block.resource : block

  const bytes = Buffer.from(base64.replace(/^data:[^,]*,/, ''), 'base64')
  const imageBlocks = await toImageBlocks(bytes, signal)
  if (imageBlocks) return imageBlocks
  const path = await saveBytes(bytes, mimeType, workspace)
  const what = uri ? `Resource ${uri}` : `The ${block.type}`
  return [{ type: 'text', text: `${what} (${mimeType ?? 'binary'}, ${bytes.length} bytes) is in the file ${path}` }]
}

/** The image, typed by its bytes, with a note if it was scaled down. */
async function toImageBlocks(bytes: Uint8Array, signal: AbortSignal): Promise<unknown[] | undefined> {
  const { fitImage, identifyImage } = await import('../util/images/index.js')
  const image = identifyImage(bytes)
  const shown = image && (await fitImage(image, signal).catch(() => undefined))
  signal.throwIfAborted()
  if (!image || !shown) return undefined
  const block = { type: 'image', data: Buffer.from(shown.bytes).toString('base64'), mimeType: shown.type }
  const note = describeScaling(image, shown)
  return note ? [block, { type: 'text', text: note }] : [block]
}
