import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { resolve } from 'node:path'
import { text } from 'node:stream/consumers'
import { calls, scriptedModel } from 'agent-kernel/testing'
import { onTestFinished } from 'vitest'
import { project } from '../support/index.js'

export const SOURCE = 'const a = 1\nconst b = 2\nconst c = 3\n'

export const read = (file_path = 'src/a.js') => calls('Read', { file_path })
export const REPORT = 'mcp__review__report'
/** The model's last report. */
export const reports = (...findings) => calls(REPORT, { findings, done: true })
export const finding = (more = {}) => ({
  severity: 'HIGH',
  category: 'correctness',
  title: 'A fault',
  file: 'src/a.js',
  line: 2,
  problem: 'It breaks.',
  ...more,
})
export const judges = (verdict, reason = 'I looked.') => calls('StructuredOutput', { verdict, reason })

/** A model that answers every request with `reply(request, paths of the files in it)`. */
export const always = (reply) =>
  Array(500).fill((request) =>
    reply(
      request,
      [...request.text.matchAll(/^<file path=(".*?")[ >]/gm)].map(([, name]) => JSON.parse(name)),
    ),
  )

/** A project in which the built program is run. */
export function checkout(files = { 'src/a.js': SOURCE }) {
  const p = project(files)

  function start(args, env = {}, script = 'dist/cli.js') {
    const child = spawn(process.execPath, [resolve(script), ...args], { cwd: p.cwd, env: { ...p.env, ...env } })
    onTestFinished(() => void child.kill())
    const ended = Promise.all([text(child.stdout), text(child.stderr), once(child, 'exit')])
    return { child, ended: ended.then(([stdout, stderr, [code]]) => ({ stdout, stderr, code })) }
  }

  async function serve(replies) {
    const model = Array.isArray(replies) ? scriptedModel(replies) : replies
    const server = await model.listen()
    onTestFinished(() => server.close())
    return { model, env: { ...server.env, ANTHROPIC_MODEL: 'claude-sonnet-4-6' } }
  }

  /** There is no second look unless `args` ask for one. */
  async function review(replies, args = [], more = {}) {
    const { model, env } = await serve(replies)
    return { model, ...(await start(['review', '--verify', 'none', ...args], { ...env, ...more }).ended) }
  }

  async function reviewAsJson(replies, args = [], more = {}) {
    const ran = await review(replies, ['--format', 'json', ...args], more)
    if (!ran.stdout) throw new Error(ran.stderr)
    return { ...ran, report: JSON.parse(ran.stdout) }
  }

  function git(...args) {
    const identity = ['-c', 'user.name=test', '-c', 'user.email=test@example.com']
    return execFileSync('git', [...identity, ...args], {
      cwd: p.cwd,
      env: p.env,
      encoding: 'utf8',
      stdio: 'pipe',
    }).trim()
  }

  const linesOf = (path) =>
    p
      .read(path)
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line))
  return { ...p, start, program: (...args) => start(...args).ended, serve, review, reviewAsJson, git, linesOf }
}

/** A checkout on the branch `work`, which starts at `main`. */
export function repository(files = {}) {
  const p = checkout({ 'src/a.js': SOURCE, 'same.js': 'UNCHANGED\n', 'old.js': 'DELETED\n', ...files })
  const commit = (message = 'A change') => [p.git('add', '-A'), p.git('commit', '-m', message)]
  p.git('init', '-b', 'main')
  commit()
  p.git('switch', '-c', 'work')
  return { ...p, commit }
}
