// Sorts every file of the subject into those to review and those left out, each with its reason.
import { join } from 'node:path'
import { Semaphore } from '../../util/semaphore.js'
import { errorMessage } from '../../util/text.js'
import type { FileLedger } from '../report.js'
import { isSourceCode } from '../risk.js'
import type { ExclusionMatcher } from './exclusions.js'
import { MAX_TOTAL_BYTES, NotText, type SourceFile, tooMuch } from './source.js'
import type { ScopeContext, Subject } from './subject.js'

const READS_AT_ONCE = 16

export interface Scope extends Pick<FileLedger, 'excluded' | 'denied' | 'skipped'> {
  files: SourceFile[]
  /** They should be reviewed, and cannot be. */
  unreadable: FileLedger['unread']
}

export async function loadScope(
  root: string,
  subject: Subject,
  exclude: ExclusionMatcher,
  { isDenied, signal }: ScopeContext,
): Promise<Scope> {
  const scope: Scope = { files: [], unreadable: [], excluded: [], denied: [], skipped: [] }
  const wanted: string[] = []
  for (const file of new Set(subject.paths)) {
    const reason = exclude(file)
    if (reason) scope.excluded.push({ file, reason })
    else (isDenied(join(root, file)) ? scope.denied : wanted).push(file)
  }

  const read = await subject.open(wanted)
  let chars = 0
  async function add(path: string): Promise<void> {
    const file = await read(path)
    const reason = file && exclude(path, file)
    if (reason) scope.excluded.push({ file: path, reason })
    if (!file || reason) return
    scope.files.push(file)
    for (const line of file.lines) chars += line.length
  }
  function setAside(file: string, error: unknown): void {
    // An interpreter does not mind binary data in a comment, so a script cannot hide behind some.
    if (error instanceof NotText && !isSourceCode(file)) scope.skipped.push(file)
    else scope.unreadable.push({ file, reason: error instanceof NotText ? 'it is not text' : errorMessage(error) })
  }

  const slots = new Semaphore(READS_AT_ONCE)
  const isOver = (): boolean => signal.aborted || chars > MAX_TOTAL_BYTES
  await Promise.all(wanted.map((path) => slots.run(async () => isOver() || add(path).catch((e) => setAside(path, e)))))
  signal.throwIfAborted()
  if (chars > MAX_TOTAL_BYTES) throw tooMuch()

  scope.denied.sort()
  scope.skipped.sort()
  for (const list of [scope.excluded, scope.unreadable]) list.sort((a, b) => (a.file < b.file ? -1 : 1))
  return scope
}
