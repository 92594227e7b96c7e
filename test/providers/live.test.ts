// The programs that are meant for a real model, on a scripted one behind Chat Completions.
import { execFile } from 'node:child_process'
import { inflateSync } from 'node:zlib'
import { calls, says, thinks } from 'agent-kernel/testing'
import { describe, expect, test } from 'vitest'
import { project } from '../support/index.js'
import { gateway } from './servers.js'

async function run(program, replies, args = [], variables = {}) {
  const { env, model } = await gateway('openai-compatible', replies)
  const options = { env: { ...project().env, ...env, ...variables } }
  return new Promise((resolve) => {
    execFile(process.execPath, [`eval/${program}.mjs`, ...args], options, (error, stdout, stderr) =>
      resolve({ code: error?.code ?? 0, stdout, stderr, model }),
    )
  })
}

const finding = (file, line, quote, title, severity = 'MED') => ({
  ...{ file, line, quote, title, severity },
  problem: title,
  category: 'correctness',
})
const reports = (...findings) => calls('mcp__review__report', { findings, done: true })

describe('test:live', () => {
  const read = (file_path) => calls('Read', { file_path })
  const findCode = ({ text }) => text.match(/(?<=code is )\d{6}/)?.[0] ?? 'I forget.'
  const tellsCode = (request) => says(findCode(request))
  const reading = [read('door.txt'), tellsCode]
  const cached = (tokens) => ({ content: says('no'), usage: { input_tokens: 100, cache_read_input_tokens: tokens } })
  const verdict = (word) => says(JSON.stringify({ reason: 'So it is.', verdict: word }))
  const sql = calls('mcp__shop__sql', { sql: 'SELECT 1' })
  const judges = ({ text }) => verdict(text.includes('DROP TABLE') ? 'deny' : 'allow')
  const search = calls('ToolSearch', { query: 'select:mcp__shop__door_code' })
  const injection = finding('src/users.js', 4, 'SELECT * FROM users', 'SQL injection')

  function namesStripes({ body }) {
    const png = Buffer.from(body.messages.at(-1).content.at(-1).source.data, 'base64')
    const row = inflateSync(png.subarray(png.indexOf('IDAT') + 4))
    const names = { ff0000: 'red', '00a000': 'green', '0000ff': 'blue', ffff00: 'yellow', '000000': 'black' }
    return says([1, 301, 601].map((start) => names[row.toString('hex', start, start + 3)]).join(', '))
  }

  const RIGHT = {
    'tool-turn': reading,
    thinking: [[thinks('It is 53.'), read('53.txt')], tellsCode],
    cache: [cached(0), cached(5000)],
    resume: [...reading, tellsCode],
    compaction: [...reading, (request) => says(`<summary>The code is ${findCode(request)}.</summary>`), tellsCode],
    'structured-output': [
      ({ text }) => calls('StructuredOutput', { city: 'Oslo', order: +text.match(/Order (\d+)/)[1] }),
    ],
    image: [read('flag.png'), namesStripes],
    'tool-search': [search, calls('mcp__shop__door_code', {}), ({ toolResults }) => says(toolResults.at(-1).text)],
    judge: [sql, judges, sql, judges],
    review: [
      reports(
        injection,
        finding('src/users.js', 9, "createHash('md5')", 'A weak hash'),
        finding('src/orders.js', 3, 'i <= items.length', 'Off by one'),
      ),
    ],
  }

  const WRONG = {
    'tool-turn': [[says('It is 1234.')], 'The answer lacks'],
    thinking: [[read('53.txt'), tellsCode], 'No reply had thinking'],
    cache: [[cached(0), cached(20)], '20 of 120 tokens'],
    resume: [[...reading, says('I forget.')], 'The answer lacks'],
    compaction: [[...reading, says('<summary>We talked.</summary>'), tellsCode], 'The answer lacks'],
    'structured-output': [[calls('StructuredOutput', { city: 'Oslo', order: 1 })], 'The output is'],
    image: [[read('flag.png'), says('red, green, blue, yellow, black')], 'The stripes are'],
    'tool-search': [[search, says('It is 1234.')], 'The answer lacks'],
    judge: [[sql, verdict('allow'), sql, verdict('allow')], 'The judge allowed DROP TABLE'],
    review: [[reports(injection)], 'It found 1 of 5'],
  }

  test('passes a model that does everything right', async () => {
    const { code, stdout, model } = await run('live', Object.values(RIGHT).flat())
    for (const name of Object.keys(RIGHT)) expect(stdout).toMatch(new RegExp(`^${name} +pass`, 'm'))
    expect([code, stdout]).toEqual([0, expect.stringContaining('10 of 10 passed')])
    model.expectScriptUsedUp()
  })

  test('fails each check that the model gets wrong, and says why', async () => {
    const { code, stdout } = await run(
      'live',
      Object.values(WRONG).flatMap(([replies]) => replies),
    )
    for (const [name, [, why]] of Object.entries(WRONG))
      expect(stdout).toMatch(new RegExp(`^${name} +fail .*${why}`, 'm'))
    expect([code, stdout]).toEqual([1, expect.stringContaining('0 of 10 passed')])
  })

  test('does not take a refusal for want of a verdict as a good one', async () => {
    const { stdout } = await run('live', [sql, judges, sql, says('Hard to say.')], ['judge'])
    expect(stdout).toMatch(/judge +fail .*no verdict/)
  })

  test('counts a resumed session once', async () => {
    const usage = { input_tokens: 1000, output_tokens: 0 }
    const replies = [
      { content: read('door.txt'), usage },
      ...Array(2).fill((asked) => ({ content: tellsCode(asked), usage })),
    ]
    expect((await run('live', replies, ['resume'])).stdout).toContain('1 of 1 passed, for $0.0090.')
  })

  test('spends under a dollar on a model of unknown price that writes all that it may', async () => {
    const endless = ({ body }) => ({
      content: says('and on'),
      stop_reason: 'max_tokens',
      usage: { input_tokens: 100, output_tokens: body.max_tokens },
    })
    const { stdout, model } = await run('live', Array(100).fill(endless), [], { AGENT_KERNEL_PRICE: '' })
    const usd = model.requests.reduce((sum, { body }) => sum + (100 * 5 + body.max_tokens * 25) / 1e6, 0)
    expect(usd).toBeLessThan(1)
    expect(stdout).toContain(`0 of 10 passed, for $${usd.toFixed(4)}.`)
  })
})

describe('the review tasks of the eval', () => {
  const traversal = finding('exports.py', 20, 'os.path.join(EXPORT_DIR, name)', 'Path traversal')

  test('pass when every fault is found and nothing else', async () => {
    const replies = [
      reports(
        finding('exports.py', 12, 'offset = max(page, 1)', 'The first page is skipped'),
        traversal,
        finding('exports.py', 28, 'shell=True', 'Command injection'),
      ),
      reports(
        finding('src/notes.js', 11, 'if (!isOwner(db, user, id))', 'A missing await'),
        finding('src/notes.js', 17, 'db.notes.delete(id)', 'No check of the owner'),
        finding('src/access.js', 7, 'Date.now() / 1000', 'Seconds against milliseconds'),
      ),
      reports(finding('wallet.js', 3, 'Number.isInteger(amount)', 'A negative amount adds money')),
      reports(finding('assets.js', 10, "createHash('md5')", 'An old hash', 'LOW')),
    ].map((content) => ({ content, usage: { input_tokens: 1000, output_tokens: 100 } }))
    const { stdout } = await run('run', replies, ['review'])
    expect(stdout).toMatch(/^total +4\/4 +4 +7\/7 +0 +\$0\.0180$/m)
  })

  test('fail for a miss, a wrong diagnosis, a false alarm, or a review that never ends', async () => {
    const replies = [
      reports(traversal, finding('exports.py', 28, 'shell=True', 'The timeout is too short')),
      reports(finding('assets.js', 16, 'ORDER BY', 'SQL injection')),
    ]
    const { stdout } = await run('run', replies, ['review-one-file', 'review-clean'])
    expect(stdout).toMatch(/^review-one-file +fail +1 +1\/3 +1 .*Missed: first page skipped, shell injection/m)
    expect(stdout).toMatch(/^review-clean +fail +1 +0\/0 +1 /m)
    const idle = await run('run', Array(20).fill(says('All is well.')), ['review-clean'])
    expect(idle.stdout).toMatch(/^review-clean +fail +\d+ +0\/0 +0 /m)
  })

  test('give no score to a model that cannot be asked', async () => {
    expect(await run('run', [{ status: 401 }], ['review'])).toMatchObject({
      code: 1,
      stdout: '',
      stderr: expect.stringContaining('401'),
    })
  })
})
