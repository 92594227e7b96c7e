// First contact with the provider that the environment chooses.
import { query } from 'agent-kernel'
import { Command } from 'commander'
import { withFolder } from './folder.mjs'
import { CHECKS } from './live-checks.mjs'
import { attemptReview } from './review.mjs'
import { showMessage } from './show.mjs'

/** Short of a dollar, since a prompt's size is only estimated before it is sent. */
const BUDGET_USD = 0.9
/** One check that runs away must not starve the others. */
const CHECK_BUDGET_USD = 0.35
const ASSUMED_PRICE = '5,25'
const MAX_TURNS = 6

const program = new Command('npm run test:live --')
program
  .addArgument(program.createArgument('[checks...]', 'all by default').choices(Object.keys(CHECKS)))
  .option('--model <name>', "in place of the provider's default")
  .option('--verbose', 'show each call, result, answer and finding')
  .parse()
const { model, verbose } = program.opts()
const chosen = Object.keys(CHECKS).filter((name) => program.args.length === 0 || program.args.includes(name))

/** By session, since a resumed session reports its cost from the start. */
const costs = new Map()
const spentUsd = () => [...costs.values()].reduce((sum, usd) => sum + usd, 0)
let shownModel

function showModel(id) {
  if (shownModel !== id) console.log(`Model: ${id}`)
  shownModel = id
}

/** What a check works with: its folder, and two ways to use the model, which share its budget. */
function createContext(cwd, home) {
  const env = {
    CLAUDE_CODE_MAX_RETRIES: '2',
    ...process.env,
    AGENT_KERNEL_PRICE: process.env.AGENT_KERNEL_PRICE || ASSUMED_PRICE,
    CLAUDE_CONFIG_DIR: home,
  }
  const limitUsd = Math.min(BUDGET_USD, spentUsd() + CHECK_BUDGET_USD)

  function getLimits() {
    const maxBudgetUsd = limitUsd - spentUsd()
    if (maxBudgetUsd <= 0) throw new Error('The budget is used up.')
    return { model, maxTurns: MAX_TURNS, maxBudgetUsd }
  }

  async function ask(prompt, own = {}) {
    const options = { cwd, tools: [], settingSources: [], ...getLimits(), ...own, env: { ...env, ...own.env } }
    const messages = []
    for await (const message of query({ prompt, options })) {
      if (message.subtype === 'init') showModel(message.model)
      showMessage(message, verbose)
      messages.push(message)
      if (message.type !== 'result') continue
      costs.set(message.session_id, message.total_cost_usd)
      if (message.is_error) throw new Error(message.result ?? message.errors.join(' '))
    }
    const result = messages.findLast(({ type }) => type === 'result')
    const blocks = messages.flatMap((message) => (message.type === 'assistant' ? message.message.content : []))
    return { messages, blocks, result, answer: result.result }
  }

  async function review(task) {
    const score = await attemptReview(task, { ...getLimits(), env, verbose })
    showModel(score.model)
    costs.set(task, score.cost)
    return score
  }

  return { cwd, ask, review }
}

if (!process.env.AGENT_KERNEL_PRICE) {
  console.log(`A model with no list price is counted as if AGENT_KERNEL_PRICE were ${ASSUMED_PRICE}.`)
}
let passes = 0
for (const name of chosen) {
  const before = spentUsd()
  const work = withFolder({}, (cwd) => withFolder({}, (home) => CHECKS[name](createContext(cwd, home))))
  const [verdict, remark = ''] = await work.then(
    (remark) => ['pass', remark],
    (error) => ['fail', error.message],
  )
  if (verdict === 'pass') passes++
  console.log(`${name.padEnd(20)}${verdict}  $${(spentUsd() - before).toFixed(4)}  ${remark}`.trimEnd())
}
console.log(`${passes} of ${chosen.length} passed, for $${spentUsd().toFixed(4)}.`)
process.exitCode = passes === chosen.length ? 0 : 1
