// Scores the model that the environment chooses.
import { Command } from 'commander'
import { attempt } from './attempt.mjs'
import { attemptReview } from './review.mjs'
import { REVIEW_TASKS } from './review-tasks.mjs'
import { showMessage } from './show.mjs'
import { TASKS } from './tasks.mjs'

const NAMES = [...TASKS, ...REVIEW_TASKS].map(({ name }) => name)

const program = new Command('npm run eval --')
program
  .addArgument(program.createArgument('[tasks...]', 'all by default').choices([...NAMES, 'agent', 'review']))
  .option('--model <name>', "in place of the provider's default")
  .option('--max-turns <n>', 'for each task', Number, 8)
  .option('--verbose', 'show each call, result, answer and finding')
  .parse()
const { model, maxTurns, verbose } = program.opts()

const SUITES = {
  agent: {
    tasks: TASKS,
    columns: ['turns', 'input', 'cached', 'output'],
    run: (task) => attempt(task, { model, maxTurns }, (message) => showMessage(message, verbose)),
    toCells: ({ turns, input, cached, output }) => [turns, input, cached, output],
    isUnanswered: (score) => score.isProviderFault && score.output === 0,
  },
  review: {
    tasks: REVIEW_TASKS,
    columns: ['turns', 'recall', 'false alarms'],
    run: (task) => attemptReview(task, { model, maxTurns, verbose }),
    toCells: ({ turns, found, faults, falseAlarms }) => [turns, `${found}/${faults}`, falseAlarms],
    isUnanswered: (score) => score.turns === 0,
  },
}

const line = (name, verdict, cells) =>
  name.padEnd(20) + verdict.padEnd(6) + cells.map((cell) => `${cell}`.padStart(13)).join('')

async function runSuite({ columns, run, toCells, isUnanswered }, tasks) {
  const cellsOf = (score) => [...toCells(score), `$${score.cost.toFixed(4)}`]
  const total = {}
  for (const task of tasks) {
    const score = await run(task).catch((error) => program.error(error.message))
    // A model that never answered has no score.
    if (isUnanswered(score)) program.error(score.ending)
    if (task === tasks[0]) console.log(`Model: ${score.model}\n${line('task', '', [...columns, 'cost'])}`)
    const remark = score.ending ?? (score.missed?.length > 0 ? `Missed: ${score.missed.join(', ')}.` : [])
    console.log([line(task.name, score.passed ? 'pass' : 'fail', cellsOf(score)), remark].flat().join('  '))
    for (const [field, value] of Object.entries(score)) total[field] = (total[field] ?? 0) + Number(value)
  }
  console.log(line('total', `${total.passed}/${tasks.length}`, cellsOf(total)))
}

for (const [group, suite] of Object.entries(SUITES)) {
  const { args } = program
  const chosen = suite.tasks.filter(({ name }) => args.length === 0 || args.includes(group) || args.includes(name))
  if (chosen.length > 0) await runSuite(suite, chosen)
}
