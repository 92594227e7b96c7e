import { join, relative } from 'node:path'
import { setImmediate } from 'node:timers/promises'
import { type ToolContext, ToolError } from '../../ports/tool.js'
import { isWithin } from '../../util/paths.js'
import { errorCode } from '../../util/text.js'
import { runProgram } from '../shell/program.js'
import { patternTooLong, stopNotice } from './limits.js'

/** A search stops here: nobody pages through more. */
export const MAX_RECORDS = 50_000
const MAX_OUTPUT_CHARS = 8 * 2 ** 20
/** Each path is tried against every deny rule, so a search gives way to other work this often. */
const SLICE_MS = 20
const COMMON_FLAGS = ['--no-config', '--no-ignore-messages', '--color=never', '--null', '--hidden']
/** What ripgrep says of a binary file comes on a line of its own, and so in front of the next record's path. */
const BINARY_NOTICES = /^(?:.*: (?:binary file matches|WARNING: stopped searching binary file).*\n)+/

const ABOUT_A_FILE = /^(rg: )?\.[/:]/

export const VERSION_CONTROL_FOLDERS = ['.git', '.hg', '.svn', '.jj']
export const SKIP_VERSION_CONTROL = `--glob=!{${VERSION_CONTROL_FOLDERS}}/`

/** A file that matched, or one line of output about it. */
export interface SearchHit {
  /** Absolute. */
  path: string
  rest: string
}

export interface SearchResult {
  found: SearchHit[]
  /** Why there may be more. */
  stopped?: 'enough' | 'timeout'
}

export interface SearchRequest {
  folder: string
  /** `.`, or `./name` for one file. */
  target: string
  flags: string[]
  /** Whether each path is followed by a line of text. */
  hasLines: boolean
  /** Chooses among the names that are printed. The others do not count towards the limits. */
  keep?(name: string): boolean
}

/** Runs ripgrep, leaving out what the agent may not read. */
export async function search(request: SearchRequest, context: ToolContext): Promise<SearchResult> {
  const { folder, target, flags, hasLines, keep } = request
  const real = await context.realPath(folder)
  const resolvePath = createPathResolver(folder, real, context)
  const found: SearchHit[] = []
  let unread = ''
  let size = 0
  let sliceEnd = 0
  const take = async (text: string): Promise<boolean> => {
    unread += text
    size += text.length
    let start = 0
    for (let nul = unread.indexOf('\0'); nul >= 0; nul = unread.indexOf('\0', start)) {
      const end = hasLines ? unread.indexOf('\n', nul) : nul
      if (end < 0) break
      if (performance.now() > sliceEnd) {
        await setImmediate(undefined, { signal: context.signal })
        sliceEnd = performance.now() + SLICE_MS
      }
      const name = unread.slice(start, nul)
      if (keep?.(name) === false) size -= end + 1 - start
      else {
        const path = resolvePath(name)
        if (path) found.push({ path, rest: unread.slice(nul + 1, end) })
      }
      start = end + 1
    }
    unread = unread.slice(start)
    return found.length < MAX_RECORDS && size < MAX_OUTPUT_CHARS
  }

  const end = await runProgram(['rg', ...COMMON_FLAGS, ...flags, '--', target], real, context, take).catch((error) => {
    if (errorCode(error) === 'E2BIG') throw patternTooLong()
    if (errorCode(error) !== 'ENOENT') throw error
    throw new ToolError('Glob and Grep need ripgrep (rg), which is not installed. Use find or grep in Bash instead.')
  })
  if (end.kind === 'timeout' && found.length === 0) throw new ToolError(stopNotice('timeout'))
  if (end.kind !== 'exit') return { found, stopped: end.kind }
  if (end.code !== 0 && end.code !== 1) requireHarmless(end.code, end.errors)
  return { found }
}

/** A file that could not be opened is no reason to fail. Its name is not passed on, for it may be a hidden one. */
function requireHarmless(code: number | null, errors: string): void {
  if (errors.includes('PCRE2: error matching')) {
    throw new ToolError('The pattern needs too much backtracking. Write it without look-around or backreferences.')
  }
  if (/^(rg: )?unrecognized file type/.test(errors)) {
    throw new ToolError('type must be a file type such as js or py. Leave it out, or use glob for a pattern of names.')
  }
  const isAboutFiles = ABOUT_A_FILE.test(errors)
  if (code === 2 && isAboutFiles) return
  throw new ToolError(`The search failed: ${errors === '' || isAboutFiles ? 'ripgrep was killed.' : errors}`)
}

/**
 * Returns a function that gives the absolute path of a name that ripgrep printed, or `undefined` if it is hidden. It
 * caches the last name, because a file's lines arrive together.
 */
export function createPathResolver(
  folder: string,
  real: string,
  context: ToolContext,
): (name: string) => string | undefined {
  let lastName: string | undefined
  let lastPath: string | undefined
  return (printed) => {
    if (printed === lastName) return lastPath
    const name = printed.replace(BINARY_NOTICES, '')
    const path = join(folder, name)
    const isHidden = context.isHidden(path) || (real !== folder && context.isHidden(join(real, name)))
    lastName = printed
    lastPath = isHidden ? undefined : path
    return lastPath
  }
}

export function nothingToSearch(path: string, { agent }: ToolContext): ToolError {
  return new ToolError(`${path} does not exist. Leave path out to search ${agent.cwd}.`)
}

/** Relative to the current directory when inside it. */
export function shownPath(path: string, { agent }: ToolContext): string {
  return isWithin(path, agent.cwd) ? relative(agent.cwd, path) : path
}

/** The longest start of a list that fits in a result, one item to a line. */
export function takeWhatFits(items: string[], { maxResultChars }: ToolContext): string[] {
  let room = Math.min(maxResultChars, 30_000) - 300
  const over = items.findIndex((item) => {
    room -= item.length + 1
    return room < 0
  })
  return over < 0 ? items : items.slice(0, Math.max(over, 1))
}
