import { join, relative, resolve } from 'node:path'
import { localHost } from '../hosts/local.js'
import { piecesOf } from '../tools/files/window.js'
import { isWithin } from '../util/paths.js'
import { plural } from '../util/text.js'
import { type Finding, type Report, rankOf } from './report.js'
import type { Surroundings } from './scope.js'

export type Checked = Pick<Report, 'findings' | 'unverified'>

/** A file of the project, or why there is none. */
type Place = { file: string; lines: number } | string

/** Parts the findings whose file and line exist from the rest. The gravest come first, and each comes once. */
export async function check(given: readonly Finding[], root: string, surroundings: Surroundings): Promise<Checked> {
  const places = new Map<string, Place>()
  const findings = new Map<string, Finding>()
  const unverified: Checked['unverified'] = []

  for (const { severity, file, line, problem, fix } of given) {
    const place = places.get(file) ?? (await locate(file, root, surroundings))
    places.set(file, place)
    const finding = { severity, file, line, problem: problem.trim(), ...(fix?.trim() && { fix: fix.trim() }) }
    if (typeof place === 'string') unverified.push({ ...finding, reason: place })
    else if (line < 1 || line > place.lines)
      unverified.push({ ...finding, reason: `the file has ${plural(place.lines, 'line')}` })
    else findings.set(JSON.stringify([severity, place.file, line, finding.problem]), { ...finding, file: place.file })
  }
  return { findings: [...findings.values()].sort(byGravity), unverified: unverified.sort(byGravity) }
}

async function locate(name: string, root: string, { isDenied, signal }: Surroundings): Promise<Place> {
  const host = localHost()
  try {
    const path = await host.realPath(resolve(root, name))
    if (!isWithin(path, root)) return 'the file is outside the project'
    if (isDenied(path) || isDenied(join(root, name))) return 'the file may not be read'
    const info = await host.stat(path)
    if (info?.kind !== 'file') return 'there is no such file'
    return { file: relative(root, path), lines: await linesIn(piecesOf(path, info.size, host, signal)) }
  } catch {
    signal.throwIfAborted()
    return 'the file cannot be read'
  }
}

async function linesIn(pieces: AsyncIterable<string>): Promise<number> {
  let ends = 0
  let isEnded = false
  for await (const piece of pieces) {
    for (let end = piece.indexOf('\n'); end >= 0; end = piece.indexOf('\n', end + 1)) ends++
    isEnded = piece.endsWith('\n')
  }
  return isEnded ? ends : ends + 1
}

function byGravity(a: Finding, b: Finding): number {
  return rankOf(a.severity) - rankOf(b.severity) || Number(a.file > b.file) - Number(a.file < b.file) || a.line - b.line
}
