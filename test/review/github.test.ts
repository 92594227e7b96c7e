import { describe, expect, test } from 'vitest'
import { gitHubTarget, publish, readPullRequest } from '../../src/review/github/index.js'
import { project } from '../support/index.js'
import { gitHubServer, invalid, PATCH, TOKEN } from './github-server.js'
import { BASE, HEAD, sampleFinding, sampleReport } from './sample-report.js'

const PULL = { number: 7, title: 'Add b', body: '', baseSha: BASE, headSha: HEAD }
const MERGE = { change: { base: BASE, head: 'c'.repeat(40) } }
const REVIEWS = /POST .*reviews/
const FILES = /GET .*files/

/** Waits are recorded, not made. */
async function post(github, findings = [sampleFinding()], { env, options, ...more } = {}) {
  const [log, warnings, waits] = [[], [], []]
  const ok = await publish(
    sampleReport({ findings, ...more }),
    gitHubTarget({ ...github.env, ...env }, PULL, { ...github.env, ...env }),
    {
      signal: new AbortController().signal,
      log: (line) => log.push(line),
      warn: (text) => warnings.push(text),
      sleep: async (ms) => void waits.push(ms),
      ...options,
    },
  )
  return { ok, log, warnings: warnings.join('\n'), waits, summary: github.comments.at(-1)?.body }
}

/** A new file with a finding on each line. */
function manyFindings(count, more = {}) {
  const findings = Array.from({ length: count }, (_, index) =>
    sampleFinding({ id: `f${index}`, title: `Fault ${index}.`, line: index + 1, quote: `step(${index})`, ...more }),
  )
  const patch = `@@ -0,0 +1,${count} @@\n${findings.map(({ quote }) => `+${quote}`).join('\n')}`
  return { findings, files: [{ filename: 'src/a.js', patch }] }
}

describe('the target', () => {
  const read = (event) => readPullRequest({ GITHUB_EVENT_PATH: project({ event }).path('event') })
  const pull_request = { number: 7, title: 'Add b', body: null, base: { sha: BASE }, head: { sha: HEAD } }
  const env = { GITHUB_TOKEN: TOKEN, GITHUB_REPOSITORY: 'acme/shop' }

  test('comes from the event', async () => {
    expect(await read({ pull_request })).toEqual(PULL)
    expect([await read({ ref: 'main' }), await readPullRequest({})]).toEqual([undefined, undefined])
    expect(gitHubTarget(env, PULL).apiUrl).toBe('https://api.github.com')
  })

  test('says what is missing or wrong', async () => {
    await expect(read('{')).rejects.toThrow(/GITHUB_EVENT_PATH.*not JSON/)
    await expect(readPullRequest({ GITHUB_EVENT_PATH: project().path('none') })).rejects.toThrow(/ENOENT/)
    await expect(read({ pull_request: { ...pull_request, base: { sha: '--all' } } })).rejects.toThrow(/base\.sha/)
    expect(() => gitHubTarget({}, undefined)).toThrow(/GITHUB_TOKEN, GITHUB_REPOSITORY, and a pull request event/)
    for (const [name, value] of [
      ['GITHUB_TOKEN', 'a\nb'],
      ['GITHUB_REPOSITORY', 'acme/..'],
      ['GITHUB_API_URL', 'http://user:secret@127.0.0.1'],
    ])
      expect(() => gitHubTarget({ ...env, [name]: value }, PULL)).toThrow(name)
  })
})

describe('comments', () => {
  test.each(['github-actions[bot]', 'maria'])('as %s, later runs add only what is new', async (login) => {
    const { findings, files } = manyFindings(2)
    const github = await gitHubServer({ login, files })
    expect(await post(github, [findings[0]])).toMatchObject({ ok: true, log: [], warnings: '', waits: [1000] })
    await post(github, [{ ...findings[0], problem: 'In other words.' }])
    expect([github.reviews.length, github.inline.length]).toEqual([1, 1])

    expect((await post(github, findings)).summary).toContain('2 findings')
    expect(github.inline.map(({ line }) => line)).toEqual([1, 2])
    expect((await post(github, [])).summary).toContain('No findings')
    expect([github.reviews.length, github.comments.length]).toEqual([2, 1])
  })

  test("an app's token needs its login, and a warning says so", async () => {
    const github = await gitHubServer({ login: 'checker[bot]' })
    expect((await post(github)).warnings).toMatch(/checker\[bot].*AGENT_KERNEL_GITHUB_LOGIN/)
    await post(github, undefined, { env: { AGENT_KERNEL_GITHUB_LOGIN: 'checker[bot]' } })
    expect([github.inline.length, github.comments.length]).toEqual([1, 1])
  })

  test("a marker in someone else's comment, or in the model's words, does nothing", async () => {
    const [earlier, github] = [await gitHubServer(), await gitHubServer()]
    const { summary } = await post(earlier)
    const { body } = earlier.inline[0]
    for (const author of ['author', 'other[bot]']) {
      github.add(github.inline, { body }, author)
      github.add(github.comments, { body: summary }, author)
    }
    await post(github, [sampleFinding({ id: 'f2', title: body, problem: body, fix: body })])
    await post(github)
    expect(github.reviews).toHaveLength(2)
    expect(github.comments.map(({ body }) => body)).toEqual([summary, summary, expect.any(String)])
    expect(github.requests.filter((each) => each.startsWith('PATCH'))).toHaveLength(1)
  })

  test('reviews of two folders each keep a summary', async () => {
    const github = await gitHubServer({ files: [{ filename: 'web/src/a.js', patch: PATCH }] })
    for (const pathPrefix of ['web/', 'api/', 'web/']) await post(github, undefined, { pathPrefix })
    expect([github.inline.map(({ path }) => path), github.comments.length]).toEqual([['web/src/a.js'], 2])
  })

  test('an incomplete review looks so', async () => {
    const files = { unread: Array.from({ length: 5000 }, (_, index) => ({ file: `u${index}.js`, reason: 'budget' })) }
    const { summary } = await post(await gitHubServer(), [], { complete: false, shortfalls: ['Out of money.'], files })
    expect(summary).toMatch(/INCOMPLETE REVIEW.*Out of money.*u0\.js.*and \d+ more/s)
    expect(summary).not.toContain('No findings')
  })

  test('every list is read to its last page', async () => {
    const others = Array.from({ length: 250 }, (_, index) => ({ filename: `${index}.js` }))
    const github = await gitHubServer({ files: [...others, { filename: 'src/a.js', patch: PATCH }] })
    for (const list of [github.inline, github.comments]) for (const _ of others) github.add(list, { body: 'Hi' }, 'x')
    await post(github)
    await post(github)
    expect([github.inline.length, github.comments.length]).toEqual([251, 251])
  })

  test('of very many long findings, each is inline, in the summary or in the log, and none is repeated', async () => {
    const { findings, files } = manyFindings(120, { problem: '<'.repeat(70_000), fix: '語\n'.repeat(40_000) })
    const github = await gitHubServer({ files })
    await post(github, findings)
    const { ok, summary, log } = await post(github, findings)
    expect([ok, github.inline.length]).toEqual([true, 30])
    const inFull = [...github.inline.map(({ body }) => body), ...summary.match(/^### HIGH.*/gm), ...log].join()
    expect(findings.filter(({ title }) => !inFull.includes(title))).toEqual([])
  })
})

describe('places', () => {
  const patch = '@@ -1,4 +1,4 @@\n one\n-guard()\n+two\n+twin\n three\n-gone\n@@ -20,2 +20,3 @@\n four\n+twin\n five'
  const files = [
    { filename: 'src/a.js', previous_filename: 'src/old.js', patch },
    { filename: 'removed.js', patch: '@@ -1 +0,0 @@\n-check()\r\n\\ No newline at end of file' },
    { filename: 'huge.js' },
  ]
  const deleted = (line, endLine = line) => ({ deleted: { line, endLine } })

  test.for([
    ['a range', { line: 2, quote: 'two\ntwin' }, {}, { side: 'RIGHT', start_line: 2, line: 3 }],
    ['a range that leaves its hunk', { line: 19, quote: 'before\nfour\ntwin' }, {}, { start_line: 20, line: 21 }],
    ['code that is there twice', { line: 21, quote: 'twin' }, MERGE, { line: 21 }],
    ['a line that the merge moved', { line: 21, quote: 'two' }, MERGE, { line: 2 }],
    ['a deleted line', { line: 5, quote: 'gone', ...deleted(4) }, {}, { side: 'LEFT', line: 4 }],
    ['a deleted file', { file: 'removed.js', quote: 'check()', ...deleted(1) }, {}, { side: 'LEFT', line: 1 }],
    ['an old name', { file: 'src/old.js', quote: 'guard()', ...deleted(2) }, {}, { path: 'src/a.js', line: 2 }],
  ])('%s gets an inline comment', async ([, finding, more, place]) => {
    const github = await gitHubServer({ files })
    expect((await post(github, [sampleFinding(finding)], more)).summary).not.toContain('It breaks.')
    expect(github.inline).toMatchObject([place])
  })

  test.for([
    ['a line outside the hunks', { line: 10, quote: 'ten' }, MERGE],
    ['a copy of a changed line', { line: 10, quote: 'two' }, {}],
    ['moved code that is there twice', { line: 12, quote: 'twin' }, MERGE],
    ['a file with no patch', { file: 'huge.js' }, {}],
    ['a file outside the change', { file: 'other.js' }, {}],
  ])('%s goes into the summary', async ([, finding, more]) => {
    const github = await gitHubServer({ files })
    expect((await post(github, [sampleFinding(finding)], more)).summary).toContain('It breaks.')
    expect(github.requests.join()).not.toContain('reviews')
  })

  test('after a newer push, the diff is not trusted', async () => {
    const github = await gitHubServer({ headSha: 'd'.repeat(40) })
    expect((await post(github)).summary).toContain('It breaks.')
    expect(github.requests.join()).not.toContain('reviews')
  })
})

describe('failures', () => {
  const ANNOTATION = '::error file=src/a.js,line=2,endLine=2,title=HIGH%3A Wrong sum::It breaks.'

  test('after a 422, a range is tried as one line', async () => {
    const github = await gitHubServer()
    github.fail(REVIEWS, invalid('Line could not be resolved'), 1)
    await post(github, [sampleFinding({ endLine: 3, quote: 'const b = 2\nconst c = 3' })])
    expect(github.inline.map(({ start_line, line }) => [start_line, line])).toEqual([[undefined, 2]])
  })

  test('a review that is always refused goes into the summary', async () => {
    const github = await gitHubServer()
    github.fail(REVIEWS, invalid('No such line'))
    const { ok, summary, warnings } = await post(github)
    expect([ok, summary, warnings]).toEqual([
      true,
      expect.stringMatching('It breaks'),
      expect.stringMatching('No such'),
    ])
  })

  test.for([
    [REVIEWS, 422],
    [/POST/, 502],
  ])('%s that takes effect in spite of a %i is not repeated', async ([pattern, status]) => {
    const github = await gitHubServer()
    github.fail(pattern, (proceed) => ({ ...proceed(), status }))
    expect((await post(github)).ok).toBe(true)
    expect([github.inline.length, github.comments.length]).toEqual([1, 1])
  })

  test('a summary that is deleted meanwhile is posted again', async () => {
    const github = await gitHubServer()
    await post(github)
    github.fail(/PATCH/, (proceed) => github.comments.pop() && proceed())
    expect(await post(github)).toMatchObject({ ok: true, log: [], summary: expect.stringContaining('1 finding') })
  })

  test.for([
    [/POST/, 403, true],
    [/GET/, 404, true],
    [/GET/, 401, false],
    [/GET/, 500, false],
    [/GET/, 301, false],
    [FILES, 200, false],
    [/POST .*issues/, 422, false],
  ])('%s answered with %i gives annotations, and never shows the token', async ([pattern, status, ok]) => {
    const github = await gitHubServer()
    github.fail(pattern, { status, body: { message: `${'x'.repeat(285)}\n${TOKEN}` } })
    const result = await post(github)
    expect(result).toMatchObject({ ok, log: [ANNOTATION] })
    expect(result.warnings).not.toMatch(/ghs_|\n/)
  })

  test('annotations are escaped, and past the cap are plain lines', async () => {
    const { findings } = manyFindings(12, { file: 'a,b:c.js', problem: '5%0A\r\n::stop-commands::x ##[error]' })
    const more = { complete: false, shortfalls: ['Out of money.'] }
    const { log, warnings } = await post(await gitHubServer({ canWrite: false }), findings, more)
    expect(log.slice(0, 2)).toEqual([
      '::error title=Incomplete review::Out of money.',
      '::error file=a%2Cb%3Ac.js,line=1,endLine=1,title=HIGH%3A Fault 0.::5%250A%0A::stop-commands::x ## [error]',
    ])
    expect(log.map((line) => line.split(' ')[0])).toEqual([...Array(10).fill('::error'), 'HIGH', 'HIGH', 'HIGH'])
    expect(log.join()).not.toMatch(/[\r\n]|##\[/)
    expect(warnings).toMatch(/10 annotations.*3 findings/)
  })

  const usedUp = (seconds) => ({
    date: new Date(1e12).toUTCString(),
    'x-ratelimit-remaining': 0,
    'x-ratelimit-reset': 1e9 + seconds,
  })

  test.for([
    [429, { 'retry-after': 7 }, 7000],
    [403, { 'retry-after': 7, ...usedUp(20) }, 7000],
    [403, usedUp(20), 21_000],
    [403, {}, 60_000],
  ])('a rate limit of %i with %j is waited out', async ([status, headers, wait]) => {
    const github = await gitHubServer()
    github.fail(REVIEWS, { status, headers, body: { message: 'You have exceeded a secondary rate limit.' } }, 1)
    expect(await post(github)).toMatchObject({ ok: true, log: [], waits: [wait, 1000] })
    expect(github.inline).toHaveLength(1)
  })

  test.for([
    [usedUp(3600), []],
    [{ 'retry-after': 0 }, [0, 0, 0]],
  ])('a rate limit that lasts is a failure, not a lack of permission: %j', async ([headers, waits]) => {
    const github = await gitHubServer()
    github.fail(REVIEWS, { status: 403, headers })
    expect(await post(github)).toMatchObject({ ok: false, log: [ANNOTATION], waits })
  })

  test('neither a next page nor a redirect takes the token to another origin', async () => {
    const [github, other] = [await gitHubServer(), await gitHubServer()]
    github.fail(FILES, { status: 200, headers: { link: `<${other.origin}/next>; rel="next"` }, body: [] }, 1)
    github.fail(FILES, { status: 307, headers: { location: other.origin } }, 1)
    expect([(await post(github)).ok, (await post(github)).ok, other.requests]).toEqual([false, false, []])
  })

  test('a server that never answers is given up on', async () => {
    const github = await gitHubServer()
    github.fail(/./, 'hang')
    const result = await post(github, undefined, { options: { timeoutMs: 20 } })
    expect(result).toMatchObject({ ok: false, log: [ANNOTATION], warnings: expect.stringContaining('timed out') })
  })

  test('an interrupt ends the request, and no other follows', async () => {
    const [github, controller] = [await gitHubServer(), new AbortController()]
    github.fail(/./, () => controller.abort() ?? 'hang')
    const { ok } = await post(github, undefined, { options: { signal: controller.signal } })
    expect([ok, github.requests.length]).toEqual([false, 1])
  })
})
