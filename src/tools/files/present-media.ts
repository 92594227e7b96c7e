import type { FileReadOutput } from '../../api/tool-io.js'
import type { ToolContent } from '../../api/wire.js'
import { describeScaling } from '../../prompt/notes.js'

type ResultBlocks = Exclude<ToolContent, string>
type ImageFile = Extract<FileReadOutput, { type: 'image' }>['file']
type MediaType = ImageFile['type']

export interface Cell {
  cell_id: string
  cellType: string
  source: string
  language?: string
  execution_count?: number
  outputs?: CellOutput[]
}

export interface CellOutput {
  output_type: string
  text: string
  image?: { image_data: string; media_type: MediaType }
}

export function presentImageFile({ base64, type, dimensions = {} }: ImageFile): ResultBlocks {
  const {
    originalWidth = 0,
    originalHeight = 0,
    displayWidth = originalWidth,
    displayHeight = originalHeight,
  } = dimensions
  const note = describeScaling(
    { width: originalWidth, height: originalHeight },
    { width: displayWidth, height: displayHeight },
  )
  const blocks = presentImage(base64, type)
  return note ? [...blocks, { type: 'text', text: note }] : blocks
}

function presentImage(data: string, type: MediaType): ResultBlocks {
  return [{ type: 'image', source: { type: 'base64', media_type: type, data } }]
}

export function presentPdf(data: string): ResultBlocks {
  return [{ type: 'document', source: { type: 'base64', media_type: 'application/pdf', data } }]
}

export function presentCells(cells: Cell[]): ToolContent {
  if (cells.length === 0) return '(No cells.)'
  const blocks: ResultBlocks = []
  const say = (text: string): void => {
    const last = blocks.at(-1)
    if (last?.type === 'text') last.text += `\n${text}`
    else blocks.push({ type: 'text', text })
  }
  for (const { cell_id, cellType, source, outputs = [] } of cells) {
    say(`<cell id="${cell_id}" type="${cellType}">\n${source}\n</cell>`)
    for (const { text, image } of outputs) {
      if (text) say(`<output>\n${text.trimEnd()}\n</output>`)
      if (image) blocks.push(...presentImage(image.image_data, image.media_type))
    }
  }
  return blocks
}
