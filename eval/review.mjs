// Runs `agent-kernel review` on a task, and scores its report against the faults that the task is known to have.
import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { devNull } from 'node:os'
import { text } from 'node:stream/consumers'
import { fileURLToPath } from 'node:url'
import { withFolder, writeFiles } from './folder.mjs'
import { quote } from './show.mjs'

const CLI = fileURLToPath(new URL('../dist/cli.js', import.meta.url))
/** A finding that spans more than this points at nothing. */
const LONGEST_FINDING_LINES = 10

export async function attemptReview(task, { env = process.env, model, maxTurns, maxBudgetUsd, verbose }) {
  const flags = Object.entries({ '--model': model, '--max-turns': maxTurns, '--max-budget-usd': maxBudgetUsd })
    .filter(([, value]) => value !== undefined)
    .flatMap(([flag, value]) => [flag, String(value)])
  if (task.base) flags.push('--diff', 'HEAD')

  const report = await withFolder(task.base, async (cwd) => {
    if (task.base) commitAll(cwd)
    await writeFiles(cwd, task.files)
    // A folder of its own keeps the user's settings out of the review, and the review out of the user's sessions.
    return withFolder({}, (home) => runReview(['--cwd', cwd, ...flags], { ...env, CLAUDE_CONFIG_DIR: home }))
  })
  for (const { severity, file, line, title, problem } of verbose ? report.findings : []) {
    console.log(`  ${severity} ${file}:${line} ${quote(`${title}: ${problem}`)}`)
  }
  return scoreReport(task, report)
}

function commitAll(cwd) {
  // Of the user's variables, GIT_DIR would send this to another repository.
  const env = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: devNull, GIT_CONFIG_NOSYSTEM: '1' }
  const author = ['-c', 'user.name=eval', '-c', 'user.email=eval@example.com']
  for (const args of [['init'], ['add', '.'], [...author, 'commit', '-m', 'Base']]) {
    execFileSync('git', args, { cwd, env, stdio: 'pipe' })
  }
}

async function runReview(args, env) {
  const child = spawn(process.execPath, [CLI, 'review', '--format', 'json', ...args], {
    env,
    stdio: ['ignore', 'pipe', 'pipe'],
  })
  const [stdout, stderr] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')])
  if (!stdout) throw new Error(stderr.trim() || 'The review ended without a report.')
  return JSON.parse(stdout)
}

/** A finding counts for one fault at most. A repeat is no false alarm, and nor is a LOW one, which claims no failure. */
function scoreReport({ files, faults }, report) {
  const found = new Set()
  let falseAlarms = 0
  for (const finding of report.findings) {
    const matches = faults.filter((fault) => isAbout(finding, fault, files))
    if (matches.length > 0) found.add(matches.find((fault) => !found.has(fault)) ?? matches[0])
    else if (finding.severity !== 'LOW') falseAlarms++
  }
  return {
    passed: report.complete && found.size === faults.length && falseAlarms === 0,
    ending: report.complete ? undefined : report.shortfalls.join(' '),
    model: report.model,
    faults: faults.length,
    found: found.size,
    missed: faults.filter((fault) => !found.has(fault)).map(({ name }) => name),
    falseAlarms,
    turns: report.turns,
    cost: report.costUsd ?? 0,
  }
}

function isAbout({ file, line, endLine, title, problem }, { at, words }, files) {
  if (endLine - line >= LONGEST_FINDING_LINES || !words.test(`${title} ${problem}`)) return false
  const lines = files[file]?.split('\n').slice(line - 1, endLine) ?? []
  return at.some((code) => lines.some((each) => each.includes(code)))
}
