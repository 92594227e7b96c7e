// What `--dry-run` prints.
import { plainLine } from '../presentation/plain.js'
import { dollars } from '../presentation/screen.js'
import { plural } from '../util/text.js'
import type { Estimate } from './budget.js'
import type { FilePart } from './groups.js'
import type { Plan } from './plan.js'
import type { FileLedger } from './report.js'

export interface Preview extends Pick<FileLedger, 'excluded' | 'denied' | 'skipped'> {
  version: 1
  root: string
  model: string
  groups: { files: string[]; estimate: Estimate | null }[]
  unreadable: FileLedger['unread']
  /** Without second looks. `null` if the model's price is unknown. */
  estimate: Estimate | null
  maxBudgetUsd: number | null
}

export function toPreview(plan: Plan): Preview {
  const { root, config, scope, maxBudgetUsd = null } = plan
  const { excluded, denied, skipped, unreadable } = scope
  const groups = plan.groups.map((group) => ({
    files: group.parts.map(({ file }) => file.path),
    estimate: config.model.price ? plan.estimate(plan.writeAssignment(group)) : null,
  }))
  const sum = (key: keyof Estimate): number => groups.reduce((usd, { estimate }) => usd + (estimate?.[key] ?? 0), 0)
  const estimate = config.model.price ? { leastUsd: sum('leastUsd'), expectedUsd: sum('expectedUsd') } : null
  return {
    version: 1,
    root,
    model: config.model.id,
    groups,
    excluded,
    denied,
    skipped,
    unreadable,
    estimate,
    maxBudgetUsd,
  }
}

export function describePlan(plan: Plan): string {
  const { model, groups, excluded, denied, skipped, unreadable, estimate, maxBudgetUsd } = toPreview(plan)
  const name = ({ file, index, count }: FilePart): string =>
    `${file.path}${count > 1 ? ` (part ${index} of ${count})` : ''}`
  const section = (heading: string, items: readonly string[]): string[] =>
    items.length > 0 ? [[heading, ...items.map((item) => `  - ${plainLine(item)}`)].join('\n')] : []
  const explain = ({ file, reason }: { file: string; reason: string }): string => `${file}: ${reason}`

  const sections = plan.groups.flatMap(({ number, parts }, index) => {
    const usd = groups[index]?.estimate?.expectedUsd
    return section(`Group ${number}${usd ? `, about ${dollars(usd)}` : ''}:`, parts.map(name))
  })
  sections.push(
    ...section('Left out:', [
      ...excluded.map(explain),
      ...denied.map((file) => `${file}: a deny rule covers it`),
      ...skipped.map((file) => `${file}: not text`),
    ]),
    ...section('Cannot be read, so the review would be incomplete:', unreadable.map(explain)),
  )

  const lines = [
    `${plural(plan.scope.files.length, 'file')} in ${plural(groups.length, 'group')}, for ${plainLine(model)}.`,
  ]
  if (!estimate) lines.push('The cost cannot be estimated, because the price of the model is unknown.')
  else {
    lines.push(
      `Estimated cost: about ${dollars(estimate.expectedUsd)}, and ${dollars(estimate.leastUsd)} if every answer is immediate and brief. Second looks come on top.`,
    )
    if (maxBudgetUsd && estimate.expectedUsd > maxBudgetUsd)
      lines.push(
        `The budget of ${dollars(maxBudgetUsd)} may not cover that. Raise --max-budget-usd, or review less at once.`,
      )
  }
  return `${[...sections, lines.join('\n')].join('\n\n')}\n`
}
