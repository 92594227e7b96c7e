// Holds each finding from the moment it is reported. Nothing that the model says later takes one away.
import type { ParsedClaim } from './claims.js'
import type { Group } from './groups.js'
import type { Locator, Placed } from './places.js'
import { type Claim, type Finding, type Report, rank } from './report.js'

/** The report's lists of findings that have a place. */
type List = 'findings' | 'preexisting' | 'known' | 'dismissed' | 'disproved'

export interface Entry extends Placed {
  list: List
  reason?: string
  group: Group
}

/** Decides whether a finding is held back as known or dismissed. */
export type Triage = (placed: Placed) => Pick<Entry, 'list' | 'reason'> | undefined

export type Lists = Pick<Report, List | 'unverified'>

const NOT_CHANGED =
  'the change does not touch these lines, so it is listed as an older fault. If the change causes it, quote the added or deleted line that does'

export class Findings {
  /** By the id that their place gives them. Several faults can share a line. */
  readonly #entries = new Map<string, Entry[]>()
  #unverified: { claim: Claim; reason: string; group: Group }[] = []
  readonly #locator: Locator
  readonly #triage: Triage
  readonly #isChange: boolean
  readonly #onFinding: (finding: Finding) => void

  constructor(locator: Locator, triage: Triage, isChange: boolean, onFinding: (finding: Finding) => void) {
    this.#locator = locator
    this.#triage = triage
    this.#isChange = isChange
    this.#onFinding = onFinding
  }

  /** Those that count, the gravest first. */
  get counted(): Entry[] {
    return this.#select('findings')
  }

  /** Returns what the model should correct, if anything. */
  async add({ claim, isPreexisting, fault }: ParsedClaim, group: Group): Promise<string | undefined> {
    const assigned = [...new Set(group.parts.map(({ file }) => file))]
    const placed = fault ?? (await this.#locator.place(claim, assigned))
    const isRestated = (other: { claim: Claim; group: Group }): boolean =>
      other.group === group && other.claim.title === claim.title

    const earlier = this.#unverified.find(isRestated)
    if (typeof placed === 'string') {
      if (earlier?.claim.file !== claim.file || earlier.claim.severity !== claim.severity)
        this.#unverified.push({ claim, reason: placed, group })
      return placed
    }
    this.#unverified = this.#unverified.filter((other) => !isRestated(other))

    const isOlder = this.#isChange && (isPreexisting || !placed.isChanged)
    const entry: Entry = {
      ...placed,
      group,
      ...(this.#triage(placed) ?? { list: isOlder ? 'preexisting' : 'findings' }),
    }
    if (!isOlder && this.#isChange) this.#dropMisplaced(entry)
    if (this.#keep(entry) && entry.list === 'findings') this.#onFinding(entry.finding)
    return entry.list === 'preexisting' && !isPreexisting ? NOT_CHANGED : undefined
  }

  toLists(): Lists {
    const plain = (list: List): Finding[] => this.#select(list).map(({ finding }) => finding)
    const explained = (list: List): Report['dismissed'] =>
      this.#select(list).map(({ finding, reason = '' }) => ({ ...finding, reason }))
    return {
      findings: plain('findings'),
      unverified: this.#unverified.map(({ claim, reason }) => ({ ...claim, reason })).sort(byGravity),
      disproved: explained('disproved'),
      preexisting: plain('preexisting'),
      known: plain('known'),
      dismissed: explained('dismissed'),
    }
  }

  /** Whether it is news. Of two reports of one fault, the one that counts for more stays. */
  #keep(entry: Entry): boolean {
    const { finding, group } = entry
    const atPlace = this.#entries.get(finding.id) ?? []
    this.#entries.set(finding.id, atPlace)
    // One agent that gives two titles and two problems means two faults. Two agents never use the same words.
    const index = atPlace.findIndex(
      (other) =>
        other.group !== group || other.finding.title === finding.title || other.finding.problem === finding.problem,
    )
    const other = atPlace[index]
    if (!other) {
      if (atPlace.length > 0) finding.id += `-${atPlace.length + 1}`
      atPlace.push(entry)
      return true
    }
    const weight = ({ list, finding }: Entry): number => (list === 'findings' ? 10 : 0) - rank(finding.severity)
    if (weight(entry) <= weight(other)) return false
    finding.id = other.finding.id
    atPlace[index] = entry
    return true
  }

  /** A fault that is now placed in the change is no longer an older one. */
  #dropMisplaced({ finding, group }: Entry): void {
    for (const [id, atPlace] of this.#entries) {
      const isSame = (other: Entry): boolean =>
        other.list === 'preexisting' && other.group === group && other.finding.title === finding.title
      if (atPlace.every(isSame)) this.#entries.delete(id)
    }
  }

  #select(list: List): Entry[] {
    const entries = [...this.#entries.values()].flat().filter((entry) => entry.list === list)
    return entries.sort((a, b) => byGravity(a.finding, b.finding))
  }
}

function byGravity(a: Claim, b: Claim): number {
  return rank(a.severity) - rank(b.severity) || Number(a.file > b.file) - Number(a.file < b.file) || a.line - b.line
}
