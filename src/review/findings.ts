// Holds each finding from the moment it is reported. A later report can correct its place, and never takes it away.
import type { ParsedClaim } from './claims.js'
import type { Group } from './groups.js'
import type { FindingLocator, LocatedFinding } from './locator.js'
import { type Claim, type Finding, type Report, rank } from './report.js'

/** The report's lists of findings that have a place. */
type FindingList = 'findings' | 'preexisting' | 'known' | 'dismissed' | 'disproved'

export interface FindingEntry extends LocatedFinding {
  list: FindingList
  reason?: string
  group: Group
}

/** Decides whether a finding is held back as known or dismissed. */
export type Triage = (placed: LocatedFinding) => Pick<FindingEntry, 'list' | 'reason'> | undefined

export type FindingLists = Pick<Report, FindingList | 'unverified'>

/** A claim that the model is asked to correct. */
export interface CorrectionRequest {
  claim: Claim
  reason: string
  group: Group
  /** Where it stands until then, if its place exists. */
  entry?: FindingEntry
}

const NOT_CHANGED =
  'the change does not touch these lines, so it is listed as an older fault. If the change causes it, quote the added or deleted line that does'

export class Findings {
  /** By the id that their place gives them. Several faults can share a line. */
  readonly #entries = new Map<string, FindingEntry[]>()
  readonly #objections = new Set<CorrectionRequest>()
  /** Listed as older faults, until the model placed them in the change. */
  readonly #moved = new Set<FindingEntry>()
  readonly #locator: FindingLocator
  readonly #triage: Triage
  readonly #isChange: boolean
  readonly #onFinding: (finding: Finding) => void

  constructor(locator: FindingLocator, triage: Triage, isChange: boolean, onFinding: (finding: Finding) => void) {
    this.#locator = locator
    this.#triage = triage
    this.#isChange = isChange
    this.#onFinding = onFinding
  }

  /** Those that count, the gravest first. */
  get counted(): FindingEntry[] {
    return this.#select('findings')
  }

  /** Takes the claims of one report, and returns what is wrong with any of them. */
  async add(claims: readonly ParsedClaim[], group: Group): Promise<CorrectionRequest[]> {
    const assigned = [...new Set(group.parts.map(({ file }) => file))]
    const open = new Set([...this.#objections].filter((each) => each.group === group))
    const raised: CorrectionRequest[] = []
    for (const { claim, isPreexisting, fault } of claims) {
      const placed = fault ?? (await this.#locator.place(claim, assigned))
      if (typeof placed === 'string') {
        // A second wrong guess replaces the first, but not a finding that has a place or a graver one.
        this.#answer(claim, open, (each) => !each.entry && rank(each.claim.severity) >= rank(claim.severity))
        raised.push({ claim, reason: placed, group })
        continue
      }
      const isOlder = this.#isChange && (isPreexisting || !placed.isChanged)
      const list = isOlder ? 'preexisting' : 'findings'
      const entry: FindingEntry = { ...placed, group, list, ...this.#triage(placed) }
      if (!this.#keep(entry)) continue
      this.#answer(claim, open, (each) => !each.entry || !isOlder)
      if (entry.list === 'findings') this.#onFinding(entry.finding)
      if (entry.list === 'preexisting' && !isPreexisting) raised.push({ claim, reason: NOT_CHANGED, group, entry })
    }
    for (const objection of raised) this.#objections.add(objection)
    return raised
  }

  toLists(): FindingLists {
    const plain = (list: FindingList): Finding[] => this.#select(list).map(({ finding }) => finding)
    const explained = (list: FindingList): Report['dismissed'] =>
      this.#select(list).map(({ finding, reason = '' }) => ({ ...finding, reason }))
    const unplaced = [...this.#objections].filter(({ entry }) => !entry)
    return {
      findings: plain('findings'),
      unverified: unplaced.map(({ claim, reason }) => ({ ...claim, reason })).sort(byGravity),
      disproved: explained('disproved'),
      preexisting: plain('preexisting'),
      known: plain('known'),
      dismissed: explained('dismissed'),
    }
  }

  /** Closes the one objection that a claim corrects, if any. Titles repeat, so the likest is taken. */
  #answer(claim: Claim, open: Set<CorrectionRequest>, canAnswer: (objection: CorrectionRequest) => boolean): void {
    const likeness = (other: CorrectionRequest): number =>
      (['title', 'problem', 'file', 'severity'] as const).filter((key) => other.claim[key] === claim[key]).length
    const candidates = [...open].filter((each) => isSameFault(each.claim, claim) && canAnswer(each))
    const [objection] = candidates.sort((a, b) => likeness(b) - likeness(a))
    if (!objection) return
    open.delete(objection)
    this.#objections.delete(objection)
    if (objection.entry) this.#moved.add(objection.entry)
  }

  /** Whether it is news. Of two reports of one fault, the one that counts for more stays. */
  #keep(entry: FindingEntry): boolean {
    const { finding, group } = entry
    const sameLocation = this.#entries.get(finding.id) ?? []
    this.#entries.set(finding.id, sameLocation)
    // One agent that gives two titles and two problems means two faults. Two agents never use the same words.
    const index = sameLocation.findIndex((other) => other.group !== group || isSameFault(other.finding, finding))
    const other = sameLocation[index]
    if (!other) {
      if (sameLocation.length > 0) finding.id += `-${sameLocation.length + 1}`
      sameLocation.push(entry)
      return true
    }
    const weight = ({ list, finding }: FindingEntry): number => (list === 'findings' ? 10 : 0) - rank(finding.severity)
    if (weight(entry) <= weight(other)) return false
    finding.id = other.finding.id
    sameLocation[index] = entry
    return true
  }

  #select(list: FindingList): FindingEntry[] {
    const entries = [...this.#entries.values()].flat().filter((entry) => entry.list === list && !this.#moved.has(entry))
    return entries.sort((a, b) => byGravity(a.finding, b.finding))
  }
}

function isSameFault(a: Claim, b: Claim): boolean {
  return a.title === b.title || a.problem === b.problem
}

function byGravity(a: Claim, b: Claim): number {
  return rank(a.severity) - rank(b.severity) || Number(a.file > b.file) - Number(a.file < b.file) || a.line - b.line
}
