/**
 * The input of Read. UTF-16 is decoded if it has a byte-order mark, and all else as UTF-8. In a notebook, `offset` and
 * `limit` count cells.
 */
export type FileReadInput = {
  file_path: string
  /** The number of the first line, from 1. */
  offset?: number
  /** The most lines to read. */
  limit?: number
  /** A range of a PDF's pages, such as `1-5`. */
  pages?: string
  allow_large?: boolean
}

type ReadTextFile = {
  filePath: string
  content: string
  numLines: number
  startLine: number
  totalLines: number
  truncatedByTokenCap?: boolean
}

type ImageMediaType = 'image/jpeg' | 'image/png' | 'image/gif' | 'image/webp'

type ImageFile = {
  base64: string
  type: ImageMediaType
  originalSize: number
  dimensions?: { originalWidth?: number; originalHeight?: number; displayWidth?: number; displayHeight?: number }
}

/** The output of Read, by the kind of file. */
export type FileReadOutput =
  | { type: 'text'; file: ReadTextFile }
  | { type: 'image'; file: ImageFile }
  | { type: 'notebook'; file: { filePath: string; cells: unknown[]; isPartial?: boolean } }
  | { type: 'pdf'; file: { filePath: string; base64: string; originalSize: number } }
  | { type: 'parts'; file: { filePath: string; originalSize: number; count: number; outputDir: string } }

type FileChangeOutput = {
  filePath: string
  /** The text before the change. `null` for a new file, or with `contentOmitted`. */
  originalFile: string | null
  /** The hunks of a unified diff. Each line starts with a space, `-` or `+`. */
  structuredPatch: StructuredPatch
  /** The file or the change is too big to repeat, so `originalFile` may be `null` and `structuredPatch` empty. */
  contentOmitted?: boolean
}

/** The input of Write. */
export type FileWriteInput = { file_path: string; content: string }

/** The output of Write. */
export type FileWriteOutput = FileChangeOutput & { type: 'create' | 'update'; content: string; userModified?: boolean }

/**
 * The input of Edit. Without `replace_all`, `old_string` must occur exactly once. An empty one creates a missing file.
 * `\n` also matches the file's own line ends, unless the string holds `\r`. If the file has changed since it was read,
 * the edit applies if it still matches once.
 */
export type FileEditInput = { file_path: string; old_string: string; new_string: string; replace_all?: boolean }

/** The output of Edit. */
export type FileEditOutput = FileChangeOutput & {
  oldString: string
  newString: string
  replaceAll: boolean
  userModified: boolean
}

type CellType = 'code' | 'markdown'

/** The input of NotebookEdit. */
export type NotebookEditInput = {
  notebook_path: string
  new_source: string
  /** The cell to replace or delete, or to insert after. */
  cell_id?: string
  cell_type?: CellType
  /** Default: `replace`. */
  edit_mode?: 'replace' | 'insert' | 'delete'
}

/** The output of NotebookEdit. */
export type NotebookEditOutput = {
  notebook_path: string
  cell_id?: string
  cell_type: CellType
  edit_mode: string
  language: string
  new_source: string
  old_source?: string
  old_cell_type?: CellType | 'raw'
  original_file: string
  updated_file: string
  /** The notebook is too big to repeat, so `original_file` and `updated_file` hold nothing. */
  contentOmitted?: boolean
  error?: string
}

/**
 * The input of Glob. A pattern without `/` matches at any depth. Hidden files are included, and links are listed but
 * not followed. The oldest file comes first, and ignored ones last.
 */
export type GlobInput = { pattern: string; path?: string }

/** The output of Glob. */
export type GlobOutput = {
  filenames: string[]
  numFiles: number
  /** More files matched than are listed. */
  truncated: boolean
  totalMatches?: number
  countIsComplete?: boolean
  timedOut?: boolean
  durationMs: number
}

type GrepMode = 'content' | 'files_with_matches' | 'count'

/** The input of Grep. The fields that start with a dash are ripgrep's flags. */
export type GrepInput = {
  pattern: string
  path?: string
  /** One pattern or several, as in `*.ts,*.js,!*.test.*`. */
  glob?: string
  /** One of ripgrep's file types, such as `ts`. */
  type?: string
  /** Default: `files_with_matches`. */
  output_mode?: GrepMode
  '-i'?: boolean
  '-n'?: boolean
  '-o'?: boolean
  '-A'?: number
  '-B'?: number
  '-C'?: number
  context?: number
  multiline?: boolean
  /** The most lines or files to give; 0 gives all. */
  head_limit?: number
  offset?: number
}

/** The output of Grep. */
export type GrepOutput = {
  mode?: GrepMode
  filenames: string[]
  numFiles: number
  content?: string
  numLines?: number
  numMatches?: number
  totalFiles?: number
  totalLines?: number
  appliedLimit?: number
  appliedOffset?: number
  timedOut?: boolean
}

/** The hunks of a unified diff. Each line starts with `+`, `-` or a space. */
export type StructuredPatch = {
  oldStart: number
  oldLines: number
  newStart: number
  newLines: number
  lines: string[]
}[]
