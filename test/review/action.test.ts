// The built program with --github, by itself and under the scripts of action.yml.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { resolve } from 'node:path'
import { text } from 'node:stream/consumers'
import { load } from 'js-yaml'
import { expect, onTestFinished, test } from 'vitest'
import { gitHubServer, PATCH, TOKEN } from './github-server.js'
import { checkout, finding, reports, SOURCE } from './support.js'

const action = load(readFileSync('action.yml', 'utf8'))
const ANSWER = [reports(finding({ quote: 'const b = 2' }))]

/** A pull request that changes line 2 of src/a.js, checked out as its merge into a base that has moved that line. */
async function pullRequest({ folder = '', ...server } = {}) {
  const file = `${folder}src/a.js`
  const p = checkout({})
  const commit = (content) => {
    p.write(file, content)
    p.git('add', '.')
    p.git('commit', '-m', 'Edit')
    return p.git('rev-parse', 'HEAD')
  }
  p.git('init')
  const old = SOURCE.replace('b = 2', 'b = 1')
  const [fork, head] = [commit(old), commit(SOURCE)]
  p.git('checkout', '--detach', fork)
  const base = commit(`// One\n// Two\n${old}`)
  p.git('merge', '--no-edit', head)

  const github = await gitHubServer({ files: [{ filename: file, patch: PATCH }], headSha: head, ...server })
  const pull_request = { number: 7, title: 'Raise b', body: null, base: { sha: base }, head: { sha: head } }
  const env = { ...github.env, GITHUB_EVENT_PATH: p.write('../event.json', { pull_request }) }
  return { ...p, github, base, head, jobEnv: env }
}

/** Runs the review step and the last one as a runner does, with their expressions filled in. */
async function runAction(p, replies, inputs = {}) {
  const { model, env } = await p.serve(replies)
  const context = { 'github.event.pull_request.base.sha': p.base, 'github.event.pull_request.head.sha': p.head }
  const given = { 'github-token': TOKEN, 'anthropic-api-key': 'dummy', args: '--verify\n none\n\n', ...inputs }
  for (const [name, input] of Object.entries(action.inputs)) context[`inputs.${name}`] = given[name] ?? input.default
  const runner = {
    GITHUB_ACTION_PATH: resolve('.'),
    GITHUB_OUTPUT: p.write('../output', ''),
    RUNNER_TEMP: p.path('..'),
  }

  async function runStep(step) {
    const own = Object.entries(step.env).map(([name, value]) => [name, context[value.slice(4, -3)] ?? ''])
    const child = spawn('bash', ['--noprofile', '--norc', '-eo', 'pipefail', p.write('../step.sh', step.run)], {
      cwd: p.cwd,
      env: { ...p.env, ...env, ANTHROPIC_API_KEY: '', ...p.jobEnv, ...runner, ...Object.fromEntries(own) },
    })
    onTestFinished(() => void child.kill())
    const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'exit')])
    return { log: stdout + stderr, code }
  }

  const review = await runStep(action.runs.steps.find(({ id }) => id === 'review'))
  expect(review.code, review.log).toBe(0)
  const outputs = Object.fromEntries([...p.read('../output').matchAll(/^(.*?)=(.*)/gm)].map((each) => each.slice(1)))
  context['steps.review.outputs.exit-code'] = outputs['exit-code']
  const { code } = await runStep(action.runs.steps.at(-1))
  return { model, code, outputs, log: review.log, uploads: outputs.complete === 'true' }
}

test("--github comments on the head's line, once, and leaves stdout to --format", async () => {
  const p = await pullRequest()
  for (const _ of ['first', 'second']) {
    const { code, report, stderr } = await p.reviewAsJson(ANSWER, ['--github', '--verify', 'none'], p.jobEnv)
    expect([code, report.findings], stderr).toMatchObject([0, [{ line: 4 }]])
  }
  expect(p.github.inline).toMatchObject([{ path: 'src/a.js', side: 'RIGHT', line: 2 }])
  expect(p.github.comments).toHaveLength(1)
})

test('--github without a token spends nothing', async () => {
  const p = await pullRequest()
  const { code, stderr, model } = await p.review([], ['--github'], { ...p.jobEnv, GITHUB_TOKEN: '' })
  expect([code, stderr, model.requests]).toEqual([2, expect.stringContaining('GITHUB_TOKEN'), []])
})

test('no script of the action holds an expression', () => {
  expect(action.runs.steps.filter(({ run }) => run?.includes('${{'))).toEqual([])
})

test('the action posts, uploads and fails on a grave finding, in a folder of any name', async () => {
  const folder = 'my $(app)'
  const p = await pullRequest({ folder: `${folder}/` })
  const { code, uploads, outputs, log } = await runAction(p, ANSWER, { 'fail-on': 'high', 'working-directory': folder })
  expect([code, uploads], log).toEqual([1, true])
  expect(p.github.inline).toMatchObject([{ path: `${folder}/src/a.js` }])
  const [result] = JSON.parse(p.read(outputs['sarif-file'])).runs[0].results
  expect(decodeURIComponent(result.locations[0].physicalLocation.artifactLocation.uri)).toBe(`${folder}/src/a.js`)
})

test.for([
  ['no permission to write', { canWrite: false }, {}, 0],
  ['a bad token', {}, { 'github-token': 'expired-token' }, 4],
])('with %s, the action annotates and still uploads', async ([, server, inputs, expected]) => {
  const { code, uploads, log } = await runAction(await pullRequest(server), ANSWER, inputs)
  expect([code, uploads, log]).toEqual([expected, true, expect.stringMatching(/^::error file=src\/a\.js,line=4/m)])
})

test.for([
  ['that is incomplete', [{ status: 401 }], {}, 3],
  ['that is incomplete and cannot be posted', [{ status: 401 }], { 'github-token': 'expired-token' }, 3],
  ['that cannot begin', [], { 'fail-on': 'high; exit 0' }, 2],
])('the action fails on a review %s, and uploads nothing', async ([, replies, inputs, code]) => {
  expect(await runAction(await pullRequest(), replies, inputs)).toMatchObject({ code, uploads: false })
})

test('the action does not pass a checkout of the base branch', async () => {
  const p = await pullRequest()
  p.git('checkout', p.base)
  expect(await runAction(p, [])).toMatchObject({ code: 2, uploads: false, log: expect.stringMatching(/fetch-depth/) })
})

test('the action posts nothing if told so, or outside a pull request', async () => {
  const p = await pullRequest()
  expect(await runAction(p, ANSWER, { comment: 'false' })).toMatchObject({ code: 0, uploads: true })
  p.write('../event.json', { ref: 'refs/heads/main' })
  expect(await runAction({ ...p, base: '', head: '' }, ANSWER)).toMatchObject({ code: 0, uploads: true })
  expect(p.github.requests).toEqual([])
})
