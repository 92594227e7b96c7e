// A project's own settings for its reviews.
import { join } from 'node:path'
import { loadAll } from 'js-yaml'
import * as z from 'zod'
import { isRecord } from '../util/objects.js'
import { errorMessage, nearest } from '../util/text.js'
import { parseSeverity } from './claims.js'
import { SEVERITIES, type Severity } from './report.js'
import type { PathRule } from './scope/exclusions.js'
import { compileGlob, listOuterFolders, type PathMatcher } from './scope/patterns.js'
import type { Subject } from './scope/subject.js'

const NAMES = ['.agent-kernel-review.yml', '.agent-kernel-review.yaml']

export const VERIFY_LEVELS = ['none', 'high', 'all'] as const

export type VerifyLevel = (typeof VERIFY_LEVELS)[number]

export interface ReviewConfig {
  rules: PathRule[]
  instructions: { glob: string; matches: PathMatcher; text: string }[]
  failOn?: Severity
  verify?: VerifyLevel
}

/** One text stands for a list of one. */
const texts = z.preprocess((value) => [value ?? []].flat(), z.array(z.string().trim().min(1)))

const schema = z.object({
  exclude: texts.default([]),
  include: texts.default([]),
  instructions: z
    .preprocess(
      (value) => (typeof value === 'string' ? { '**': value } : value),
      z.record(z.string().trim().min(1), texts, 'Give a text, or a text for each glob'),
    )
    .default({}),
  'fail-on': z.preprocess(parseSeverity, z.enum(SEVERITIES, 'Give high, med or low')).optional(),
  verify: z.preprocess((value) => String(value).toLowerCase(), z.enum(VERIFY_LEVELS)).optional(),
})

/** From the nearest file, between the project's root and the repository's. Its globs start at its own folder. */
export async function loadConfig(subject: Subject, warn: (text: string) => void): Promise<ReviewConfig> {
  const { pathPrefix, readTrusted, change } = subject
  const folders = listOuterFolders(pathPrefix).reverse()
  const candidates = folders.flatMap((folder) => NAMES.map((name) => ({ folder, path: join(folder, name) })))
  for (const { path } of candidates.filter((each) => change?.touched.has(each.path)))
    warn(`The change alters ${path}. That takes effect once it is merged: this review follows the base commit.`)

  const found = await readTrusted(candidates.map(({ path }) => path))
  const [chosen, other] = candidates.filter(({ path }) => found.has(path))
  if (!chosen) return { rules: [], instructions: [] }
  const { folder, path } = chosen
  if (other?.folder === folder) throw new Error(`Both ${path} and ${other.path} exist. Keep one of them.`)

  const given = parse(found.get(path) as string, change ? `${path} of the base commit` : path)
  const compile = (glob: string): PathMatcher => compileGlob(glob, folder, pathPrefix)
  return {
    rules: [
      ...given.exclude.map((glob) => ({ matches: compile(glob), reason: `${glob} in ${path}` })),
      ...given.include.map((glob) => ({ matches: compile(glob) })),
    ],
    instructions: Object.entries(given.instructions).map(([glob, lines]) => ({
      glob,
      matches: compile(glob),
      text: lines.join('\n'),
    })),
    failOn: given['fail-on'],
    verify: given.verify,
  }
}

function parse(text: string, name: string): z.infer<typeof schema> {
  try {
    const documents = loadAll(text).filter((each) => each !== null && each !== undefined)
    const [given = {}] = documents
    if (!isRecord(given) || documents.length > 1) throw new Error('it must be one mapping of settings')
    const entries = Object.entries(given).map(([key, value]) => [findKey(key), value ?? undefined] as const)
    const repeated = entries.find(([key], index) => entries.findIndex(([each]) => each === key) < index)
    if (repeated) throw new Error(`${repeated[0]} is set twice`)
    const parsed = schema.safeParse(Object.fromEntries(entries))
    if (!parsed.success)
      throw new Error(parsed.error.issues.map(({ path, message }) => `${path.join('.')}: ${message}`).join('; '))
    const negated = [...parsed.data.exclude, ...parsed.data.include].find((glob) => glob.startsWith('!'))
    if (negated) throw new Error(`${negated} is negated. Put what is to come back under include`)
    return parsed.data
  } catch (cause) {
    const [reason = ''] = errorMessage(cause).split('\n')
    const hint = reason.includes('alias') ? ' Put a glob that starts with * in quotes.' : ''
    throw new Error(`${name} cannot be used: ${reason}.${hint}`, { cause })
  }
}

/** Takes `failOn` and `FAIL_ON` for `fail-on`. */
function findKey(given: string): string {
  const keys = Object.keys(schema.shape)
  const letters = (key: string): string => key.toLowerCase().replace(/[-_ ]/g, '')
  const key = keys.find((each) => letters(each) === letters(given))
  if (key) return key
  const meant = nearest(given, keys)
  throw new Error(`it has no setting "${given}". ${meant ? `Write ${meant}` : `It takes ${keys.join(', ')}`}`)
}
