// The two ways in which a team says that it knows of a finding: a baseline, and a comment in the code.
import { readFile, realpath } from 'node:fs/promises'
import { relative, resolve } from 'node:path'
import * as z from 'zod'
import { decodeText } from '../util/encoding.js'
import { errorMessage } from '../util/text.js'
import type { Triage } from './findings.js'
import type { LocatedFinding } from './locator.js'
import type { Finding } from './report.js'
import type { ExclusionMatcher } from './scope/exclusions.js'
import type { Subject } from './scope/subject.js'

const DISMISSAL = /(?:\/\/|\/?\*|#|--|;|%)\s*agent-kernel-ignore\b:?(.*)/i

const listed = z.array(z.object({ id: z.string().optional(), file: z.string(), line: z.number() }))
const baselineSchema = z.object({
  findings: listed,
  known: listed.default([]),
  preexisting: listed.default([]),
  disproved: listed.default([]),
})

export interface Baseline {
  /** From the project's root. */
  path: string
  has(finding: Finding): boolean
}

export async function loadBaseline(
  file: string,
  root: string,
  { change, readTrusted }: Subject,
  warn: (text: string) => void,
): Promise<Baseline> {
  try {
    const real = await realpath(file)
    const names = [resolve(file), real].map((each) => relative(root, each))
    const path = names.find((name) => change?.touched.get(name)?.isTracked)
    if (path)
      warn(`The change alters ${path}. That takes effect once it is merged: this review follows the base commit.`)
    const text = path ? ((await readTrusted([path])).get(path) ?? '{"findings":[]}') : decodeText(await readFile(real))

    const parsed = baselineSchema.safeParse(JSON.parse(text))
    if (!parsed.success) throw new Error('it is not a report of --format json')
    // A report from before findings had ids can only be matched by place.
    const place = ({ file, line }: Pick<Finding, 'file' | 'line'>): string => `${file}:${line}`
    const keys = new Set(Object.values(parsed.data).flatMap((list) => list.map((each) => each.id ?? place(each))))
    return { path: relative(root, real), has: (finding) => keys.has(finding.id) || keys.has(place(finding)) }
  } catch (cause) {
    throw new Error(`The baseline ${file} cannot be used: ${errorMessage(cause)}`, { cause })
  }
}

export function createTriage(exclude: ExclusionMatcher, baseline: Baseline | undefined): Triage {
  return (placed) => {
    const excluded = exclude(placed.source.path, placed.source)
    const reason = excluded ? `its file is left out: ${excluded}` : findDismissal(placed)
    if (reason) return { list: 'dismissed', reason }
    return baseline?.has(placed.finding) ? { list: 'known' } : undefined
  }
}

/** On a finding's first line, or alone on the line above. One that a change adds or alters does not count. */
function findDismissal({ finding, source: { lines, change } }: LocatedFinding): string | undefined {
  if (finding.deleted) return undefined
  const added = new Set(change?.hunks.flat().flatMap(({ sign, number }) => (sign === '+' ? number : [])))
  for (const number of [finding.line, finding.line - 1]) {
    const text = lines[number - 1] ?? ''
    const match = DISMISSAL.exec(text)
    if (!match || added.has(number)) continue
    if (number < finding.line && /\w/.test(text.slice(0, match.index))) continue
    return match[1]?.replace(/(\*\/\}?|-->)\s*$/, '').trim() || 'a comment dismisses it'
  }
  return undefined
}
