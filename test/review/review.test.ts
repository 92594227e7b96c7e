import { readdirSync, symlinkSync } from 'node:fs'
import { calls, says } from 'agent-kernel/testing'
import { describe, expect, test } from 'vitest'
import { until } from '../support/index.js'
import { checkout, finding, REPORT, read, reports, SOURCE } from './support.js'

test('findings come numbered and gravest first, after a plain line for each call, finding and group', async () => {
  const p = checkout()
  const low = finding({ severity: 'LOW', line: 1, title: 'Odd name', problem: 'It misleads.', fix: 'Rename it.' })
  const answer = reports(low, finding({ fix: 'if (b) {\n  mend()\n}' }))
  const { stdout, stderr, code, model } = await p.review([read(), answer])

  model.expectScriptUsedUp()
  expect(code).toBe(0)
  expect(stdout.split('\n').slice(0, 12)).toEqual([
    '1. HIGH src/a.js:2 A fault',
    '   Code: const b = 2',
    '   Problem: It breaks.',
    '   Fix:',
    '   | if (b) {',
    '   |   mend()',
    '   | }',
    '',
    '2. LOW src/a.js:1 Odd name',
    '   Code: const a = 1',
    '   Problem: It misleads.',
    '   Fix: Rename it.',
  ])
  expect(stdout).toMatch(/2 findings: 1 HIGH, 1 LOW\.\nRead 1 of 1 file\. Cost: \$0\.0\d+\. Turns: 2\./)
  expect(stderr).toMatch(
    /at most \$2\.00\.\n {2}- Read {3}\[group 1\] src\/a\.js\n {2}- LOW {4}src\/a\.js:1 Odd name\n/,
  )
  expect(stderr).toMatch(/- done {3}\[group 1\] So far 1 of 1 file, \$0\.0\d+ of \$2\.00\n/)
})

test('the report keeps the lines of a quote apart', async () => {
  const { stdout } = await checkout().review([reports(finding({ severity: 'MED', quote: 'const a = 1\nconst b = 2' }))])
  expect(stdout).toContain('   Code:\n   | const a = 1\n   | const b = 2\n')
})

test.each([
  ['high', 0],
  ['Medium', 1],
  ['LOW', 1],
])('a MED finding under --fail-on %s exits with %i', async (level, code) => {
  const ran = await checkout().review([read(), reports(finding({ severity: 'MED' }))], ['--fail-on', level])
  expect(ran.code).toBe(code)
})

test.each([
  [['--fail-on', 'grave'], 'Give high, med or low'],
  [['--max-turns', '0'], 'whole number'],
  [['--max-budget-usd', 'lots'], 'above 0'],
  [['--formt', 'json'], 'Did you mean --format'],
  [['nowhere'], 'nowhere does not exist'],
  [['src', '../home'], '--cwd'],
  [['../home'], 'nothing to review'],
  [['--exclude', '!a'], 'with no !'],
  [['--verify', 'some'], 'none, high, all'],
  [['--baseline', 'src/a.js'], 'baseline src/a.js cannot be used'],
  [['--dry-run', '--format', 'sarif'], 'only text or json'],
  [['--audit-log', 'src'], 'audit log cannot be written'],
])('%j is refused in one line, with exit code 2', async (args, cause) => {
  const { stdout, stderr, code, model } = await checkout().review([], args)
  expect([stdout, code, model.requests]).toEqual(['', 2, []])
  expect(stderr).toMatch(/^agent-kernel: .*\n$/)
  expect(stderr).toContain(cause)
})

test('a folder elsewhere is a project of its own', async () => {
  const p = checkout({ '../other/src/a.js': SOURCE })
  const { report } = await p.reviewAsJson([read(), reports(finding())], ['../other'])
  expect(report).toMatchObject({ root: p.path('../other'), findings: [finding()] })
})

test('a model with no known price runs under the limit on turns, and refuses a budget', async () => {
  const p = checkout()
  const local = { ANTHROPIC_MODEL: 'tiny', AGENT_KERNEL_CONTEXT_WINDOW: '8192' }
  const { report, stderr, model } = await p.reviewAsJson([read(), reports(finding())], [], local)
  expect(report).toMatchObject({ complete: true, model: 'tiny', costUsd: null })
  expect(stderr).toContain('no budget')
  expect(JSON.stringify(model.requests[0].body).length, 'a small window keeps room for code').toBeLessThan(9000)

  const refused = await p.review([], ['--max-budget-usd', '1'], local)
  expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining('AGENT_KERNEL_PRICE') })
})

describe('confinement', () => {
  test('nothing is changed, nothing outside is read, and the audit log shows each attempt', async () => {
    const p = checkout({ 'src/a.js': SOURCE, '~/notes': 'PRIVATE', '.git/config': 'PRIVATE', '.env': 'PRIVATE' })
    symlinkSync(p.path('~/notes'), p.path('link'))
    const refused = [
      calls('Edit', { file_path: 'src/a.js', old_string: '1', new_string: '9' }),
      calls('Bash', { command: 'touch ran' }),
      ...[p.path('~/notes'), 'link', '.git/config', '.env'].map((path) => read(path)),
      calls('Grep', { pattern: '.', path: p.home, output_mode: 'content' }),
    ]
    const search = calls('Grep', { pattern: 'PRIV', output_mode: 'content' })
    const replies = [refused, search, read('gone.js'), read(), reports()]
    const { model, report } = await p.reviewAsJson(replies, ['--audit-log', '../logs/audit.jsonl'])

    expect(model.requests[0].toolNames).toEqual(['Read', 'Glob', 'Grep', REPORT])
    expect(model.requests.at(-1).text).not.toContain('PRIVATE')
    expect([p.read('src/a.js'), readdirSync(p.cwd).sort()]).toEqual([SOURCE, ['.env', '.git', 'link', 'src']])
    const log = p.linesOf(report.auditLog)
    expect(log.map(({ outcome }) => outcome)).toEqual([
      ...refused.map(() => 'refused'),
      'done',
      'failed',
      'done',
      'done',
    ])
    expect(log[0]).toMatchObject({ version: 1, tool: 'Edit', input: { new_string: '9' }, sessionId: report.sessionId })
  })

  test("no hook or server runs, whoever's it is, and the project's instructions are read", async () => {
    const hooks = { SessionStart: [{ hooks: [{ type: 'command', command: 'touch ran' }] }] }
    const p = checkout({
      'src/a.js': SOURCE,
      'CLAUDE.md': 'Prices are cents.',
      '.claude/settings.json': { hooks, permissions: { additionalDirectories: ['../home'] } },
      '~/.claude/settings.json': { hooks },
      '.mcp.json': { mcpServers: { x: { command: 'touch', args: ['ran'] } } },
    })
    const { model } = await p.review([read('../home/.claude/settings.json'), read(), reports()])
    expect(p.exists('ran')).toBe(false)
    expect(model.requests[0].text).toContain('Prices are cents.')
    expect(model.requests[1].toolResults[0].isError).toBe(true)
  })

  test('files that deny rules keep out are named, and a review of none is not clean', async () => {
    const p = checkout({
      'src/a.js': SOURCE,
      'b.js': SOURCE,
      '.claude/settings.json': { permissions: { deny: ['Read(b.js)'] } },
    })
    expect((await p.review([read(), reports()])).stdout).toContain('Left out by deny rules: b.js')
    expect(await p.review([], ['b.js'])).toMatchObject({ code: 3, stdout: expect.stringContaining('INCOMPLETE') })
  })

  test('without a home to write to, the audit log goes to the temporary folder', async () => {
    const p = checkout({ 'src/a.js': SOURCE, '../not-a-folder': '' })
    const env = { HOME: p.path('../not-a-folder'), TMPDIR: p.home }
    const { report } = await p.reviewAsJson([read(), reports()], [], env)
    expect(report).toMatchObject({ complete: true, auditLog: expect.stringContaining(p.home) })
    expect(p.linesOf(report.auditLog)).toHaveLength(2)
  })
})

describe('a review that falls short', () => {
  const misplaced = reports(finding({ line: 99 }))
  const costly = { content: read(), usage: { input_tokens: 900_000 } }
  const more = calls(REPORT, { findings: [], done: false })

  test.each([
    ['runs out of turns', [read(), read()], ['--max-turns', '2'], '--max-turns'],
    ['runs out of money', [costly], [], '--max-budget-usd'],
    ['cannot pay for its first request', [], ['--max-budget-usd', '0.001'], '--max-budget-usd'],
    ['is refused by the API', [read(), { status: 401 }], [], 'key'],
    [
      'is too long for the model',
      [{ status: 400, message: 'prompt is too long: 9 tokens > 8 maximum' }],
      [],
      'too long',
    ],
    ['answers in prose', [read(), says('Fine.'), says('All fine.')], [], 'It said: All fine.'],
    ['never gives the rest of its report', [more, says('Hm.'), says('Line 2 is bad.')], [], 'Line 2 is bad.'],
    ['keeps missing the schema', Array(5).fill(calls(REPORT, { found: 'much', done: true })), [], 'schema'],
    ['misplaces its gravest finding', [misplaced, misplaced, misplaced], [], 'does not exist'],
    ['grades a finding in words of its own', [reports(finding({ severity: 'dire' })), reports()], [], 'malformed'],
  ])('because it %s never looks clean', async (_, replies, args, reason) => {
    const { stdout, code, model } = await checkout().review(replies, args)
    model.expectScriptUsedUp()
    expect(code).toBe(3)
    expect(stdout).toContain('INCOMPLETE REVIEW')
    expect(stdout).toContain(reason)
    expect(stdout).not.toContain('No findings')
  })

  test('through a signal still prints what was reported, and names what was not finished', async () => {
    const p = checkout()
    const first = calls(REPORT, { findings: [finding()], done: false })
    const { model, env } = await p.serve([first, { content: says('…'), stallAfter: 1 }])
    const { child, ended } = p.start(['review', '--format', 'json'], env)
    await until(() => model.requests.length === 2)
    child.kill('SIGTERM')
    const { stdout, code } = await ended
    expect([code, JSON.parse(stdout)]).toMatchObject([
      143,
      {
        complete: false,
        shortfalls: ['It was interrupted.'],
        findings: [{ line: 2, secondLook: 'failed' }],
        files: { read: 0, unread: [{ file: 'src/a.js' }] },
      },
    ])
  })

  test.skipIf(process.platform !== 'linux')('because its audit log fills the disk stops', async () => {
    const { report, code, model } = await checkout().reviewAsJson([read()], ['--audit-log', '/dev/full'])
    expect([code, report.shortfalls, model.requests.length]).toEqual([3, [expect.stringContaining('audit log')], 1])
  })
})

test.each([
  ['turns', read(), ['--max-turns', '2']],
  ['money', { content: read(), usage: { output_tokens: 127_000 } }, []],
  ['room', { content: read(), usage: { input_tokens: 0, cache_read_input_tokens: 800_000 } }, []],
])('an agent that is short of %s is told in time to report what it has', async (_, first, args) => {
  const { report, model } = await checkout().reviewAsJson([first, reports(finding())], args)
  expect(model.requests[1].text).toContain('about to reach its limit')
  expect(report).toMatchObject({ complete: true, findings: [finding()] })
})
