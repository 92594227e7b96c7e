import { execFile } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { promisify } from 'node:util'
import { calls, says } from 'agent-kernel/testing'
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest'
import { CLI, collect, KEY, message, startService, TOOLSET, text } from '../serve/support.js'
import {
  click,
  expectAccessible,
  follow,
  launchBrowser,
  openConsole,
  PHONE,
  see,
  signIn,
  textsOf,
} from './console-support.js'

const ASK = { permission_policy: { type: 'always_ask' } }
const ASKING = { ...TOOLSET, configs: [{ name: 'bash', ...ASK }] }
const LOOKUP = { type: 'custom', name: 'lookup', description: 'Looks up.', input_schema: { type: 'object' } }

const bash = (command) => calls('Bash', { command })
const file = (name, content) => ({ name, mimeType: 'text/plain', buffer: Buffer.from(content) })
const eventually = (read) => expect.poll(read, { timeout: 30_000 })

let browser
let service

beforeAll(async () => {
  browser = await launchBrowser()
  service = await startService()
})
afterAll(() => Promise.all([browser?.close(), service?.close()]))

const open = (path, options) => openConsole(browser, service.server.url, path, options)

async function ownService() {
  const own = await startService()
  onTestFinished(own.close)
  return own
}

async function say(page, words) {
  await page.getByLabel('Message').fill(words)
  await click(page, 'Send')
}

test('the page needs no key, and its policy allows nothing from elsewhere', async () => {
  const { url } = service.server
  const page = await fetch(url, { headers: { 'accept-encoding': 'identity' } })
  expect(await page.text()).toContain('<title>agent-kernel</title>')
  expect(page.headers.get('content-security-policy')).toMatch(/^default-src 'none';(?!.*(unsafe|\*|http|data:))/)

  const { headers } = await fetch(`${url}/console/app.js`)
  const again = await fetch(`${url}/console/app.js`, { headers: { 'if-none-match': headers.get('etag') } })
  const missing = await fetch(`${url}/console/..%2Fcli.js`)
  expect([headers.get('content-encoding'), again.status, missing.status]).toEqual(['gzip', 304, 404])
})

test('a newcomer signs in, makes an agent and a session, and gets its output', async () => {
  const { server, model } = await ownService()
  model.script([bash('tr a-z A-Z < ../uploads/in.txt > ../outputs/out.txt'), says('It is **done**.')])
  const page = await openConsole(browser, server.url, '', { key: 'wrong' })
  await see(page, 'The key is not one of this server')
  await expectAccessible(page)
  await signIn(page, ` ${KEY} `)
  await see(page, 'No sessions yet')

  await follow(page, 'New session')
  await follow(page, 'Make the first one')
  await page.getByLabel('Name').fill('Shouter')
  await page.getByLabel('WebSearch').selectOption('Off')
  await expectAccessible(page)
  await click(page, 'Create agent')
  await page.getByRole('link', { name: 'Start session' }).click()
  await page.getByLabel('First message').fill('Shout the file')
  await page.getByLabel('Budget').fill('1.10')
  await page.getByLabel('Files').setInputFiles(file('in.txt', 'hello'))
  await expectAccessible(page)
  await click(page, 'Start session')

  await see(page, 'Allow Bash?')
  await eventually(() => page.title()).toBe('(1) Sessions · agent-kernel')
  await click(page, 'Allow')
  await eventually(() => textsOf(page, '.markdown strong')).toEqual(['done'])
  await see(page, 'of $1.10')
  expect(model.requests[0].toolNames).not.toContain('WebSearch')

  await page.getByLabel('Session', { exact: true }).getByRole('link', { name: 'Files' }).click()
  await follow(page, 'out.txt')
  await see(page, 'HELLO')
  await expectAccessible(page)
  const [download] = await Promise.all([page.waitForEvent('download'), click(page, 'Download')])
  expect([download.suggestedFilename(), readFileSync(await download.path(), 'utf8')]).toEqual(['out.txt', 'HELLO'])

  await click(page, 'Sign out')
  await page.reload()
  await see(page, 'Stay signed in')
  expect(server.log).not.toContain(KEY)
})

test('on a phone, calls are shown in full, answered in any order, and timed', async () => {
  const script = [
    calls('Write', { file_path: 'a.txt', content: 'one\ntwo\n' }),
    calls('Edit', { file_path: 'a.txt', old_string: 'one\ntwo', new_string: 'one\n2' }),
    [bash('echo safe \u202e# hidden'), calls('lookup', { city: 'Oslo' })],
    { content: [says('Finished.')], usage: { input_tokens: 10_000, output_tokens: 1000 } },
  ]
  const s = await service.session(script, { agent: { tools: [ASKING, LOOKUP] }, title: 'Weather' })
  await s.turn(message('Go'))
  const page = await open('sessions?state=waiting', PHONE)
  await see(page, 'Weather')
  await expectAccessible(page)
  await follow(page, 'Weather')

  await page.locator('summary', { hasText: 'Edit' }).click()
  await eventually(() => textsOf(page, '.diff > div')).toEqual([' one', '−two', '+2'])
  await see(page, 'echo safe \\u202e# hidden')
  await expectAccessible(page)
  await page.getByRole('textbox', { name: 'Result' }).fill('Rain')
  await click(page, 'Send result')
  await page.getByLabel('Reason').fill('Not that.')
  await click(page, 'Deny')
  await see(page, 'Finished.')
  await see(page, 'Denied')
  const told = s.requests.at(-1).toolResults.slice(-2)
  expect(told).toMatchObject([{ isError: true, text: expect.stringContaining('Not that.') }, { text: 'Rain' }])

  await follow(page, 'Timeline')
  await eventually(() => page.locator('.step.model').count()).toBe(4)
  expect(await page.locator('.step.model').last().textContent()).toMatch(/10K input tokens1K output tokens/)
  await expectAccessible(page)
  await follow(page, 'Events')
  await page.locator('summary', { hasText: 'agent.custom_tool_use' }).click()
  await see(page, '"city": "Oslo"')
})

test('by keyboard, a reply is followed as it is written, and interrupted', async () => {
  const s = await service.session([{ content: [says('Half a thought')], stallAfter: 3 }, says('Afresh.')])
  const page = await open(`sessions/${s.id}`)
  await see(page, 'Nothing has been said yet')
  await page.getByLabel('Message').fill('Think')
  await page.keyboard.press('Enter')
  await see(page, 'Half')
  await page.keyboard.type('And then?')
  await page.keyboard.press('Enter')
  await see(page, 'Queued')

  await page.reload()
  await see(page, 'Queued')
  await page.getByLabel('Message').focus()
  for (const key of ['Tab', 'Tab', 'Enter']) await page.keyboard.press(key)
  await see(page, 'Afresh.')
  expect(await textsOf(page, '.bubble pre, .markdown, .note')).toEqual([
    'Think',
    'Interrupted.',
    'And then?',
    'Afresh.',
  ])
})

test('a running turn shows its tokens so far, and a failed one and a spent budget are named', async () => {
  const costly = { content: [calls('Glob', { pattern: '*' })], usage: { input_tokens: 99_000, output_tokens: 1000 } }
  const script = [costly, { content: [says('…')], stallAfter: 1 }, { status: 400, message: 'No good.' }, costly]
  const budget = { type: 'limit', max_list_cost: { amount: '50', currency: 'USD' } }
  const s = await service.session([...script, says('Went on.')], { agent: { tools: [TOOLSET] }, budget })
  const page = await open(`sessions/${s.id}`)
  await say(page, 'One')
  await see(page, '100K+ tokens')
  await eventually(() => s.requests.length).toBe(2)
  await click(page, 'Interrupt')
  await see(page, /\$0\.3\d of \$0\.50/)
  await say(page, 'Two')
  await see(page, 'No good.')
  await eventually(() => textsOf(page, '.top .status')).toEqual(['Failed'])
  const list = await open(`sessions?q=${s.id}`)
  await eventually(() => textsOf(list, 'td.wide .status')).toEqual(['Failed'])
  await list.close()
  await say(page, 'Three')
  await see(page, 'Out of budget')

  await follow(page, 'Details')
  await page.getByLabel('Budget').fill('2')
  await click(page, 'Save')
  await follow(page, 'Transcript')
  await see(page, 'Went on.')
})

test('a key that is revoked leads back to the sign-in, and another key back to the page', async () => {
  const keys = (...args) =>
    promisify(execFile)(process.execPath, [CLI, 'serve', 'keys', ...args, '--data', service.data])
  const { stdout: key, stderr: notice } = await keys('create')
  const page = await open('agents', { key: key.trim() })
  await see(page, 'New agent')
  await keys('revoke', /Made (\S+)/.exec(notice)[1])
  await see(page, 'The server no longer takes your key.')
  await signIn(page, KEY)
  await see(page, 'New agent')
})

test('what a model writes runs nothing, loads nothing, and cannot stall the page', async () => {
  const { url } = service.server
  const hostile = [
    '<script>alert(1)</script> <img src=/trap onerror=alert(2)> <style>*{display:none}</style>',
    `[a](javascript:alert(3)) [b](JaVa&#x53;cript:alert(4)) [c](data:text/html,x) [d](#/agents) [e](/trap)`,
    `![chart](${url}/trap) <${url}/link>`,
    `| wide |\n|--:|\n| ${'w'.repeat(3000)} |\n\n\`\`\`"><b>\n${'x'.repeat(3000)}\n\`\`\``,
  ]
  const costly = ['>'.repeat(50_000), '['.repeat(50_000), `${'*'.repeat(20_000)}a${'*'.repeat(20_000)}`]
  costly.push('a\u05d0'.repeat(45_000), `a${'\u0301'.repeat(4000)}`)
  const s = await service.session([[hostile.join('\n\n'), ...costly, 'The end.'].map(says)], {
    title: '<b>Bold</b>',
  })
  await s.turn(message('<i>Go</i>'))
  const page = await open(`sessions/${s.id}`)
  for (const words of ['The end.', '<script>alert(1)</script>', '<b>Bold</b>', '<i>Go</i>']) await see(page, words)

  await see(page, 'a\\u0301\\u0301')
  await see(page, 'Show all 90K characters')
  expect(await page.locator('main :is(script, img, style, b, i)').count()).toBe(0)
  const links = await page.locator('.markdown a').evaluateAll((all) => all.map(({ href, rel }) => [href, rel]))
  expect(links).toEqual(['trap', 'link'].map((path) => [`${url}/${path}`, 'noopener noreferrer']))
  expect(service.server.log).not.toContain('/trap')
  await expectAccessible(page)
})

test('after the server is killed, the page catches up, and keeps the unsent message', async () => {
  const own = await ownService()
  const s = await own.session(['One.', 'Two.', 'Three.'].map(says))
  await s.turn(message('1'))
  const page = await openConsole(browser, own.server.url, `sessions/${s.id}`)
  await see(page, 'One.')
  await own.server.stop('SIGKILL')
  await see(page, 'Reconnecting')
  await say(page, '3')
  await see(page, 'The server cannot be reached.')

  // A turn that the page cannot have seen, since it runs at another port.
  const other = await own.start()
  await other.api.sessions.events.send(s.id, { events: [message('2')] })
  await eventually(() =>
    collect(other.api.sessions.events.list(s.id, { types: ['session.status_idle'] })),
  ).toHaveLength(2)
  await other.stop()
  await own.start(['--port', new URL(own.server.url).port])
  await see(page, 'Two.')
  await click(page, 'Send')
  await see(page, 'Three.')
  expect(await textsOf(page, '.bubble pre, .markdown')).toEqual(['1', 'One.', '2', 'Two.', '3', 'Three.'])
  expect(await page.getByRole('alert').count()).toBe(0)
})

test('a long session opens at its end, and goes back to its start without a gap', async () => {
  const parts = Array.from({ length: 600 }, (_, index) => `Part ${index}.`)
  const s = await service.session([parts.map(says), says('More.')])
  await s.turn(message('Count'))
  const page = await open(`sessions/${s.id}`)
  const isInView = (words) =>
    page
      .getByText(words)
      .evaluate((line) => line.getBoundingClientRect().bottom < innerHeight && line.getBoundingClientRect().top > 0)
  await eventually(() => isInView('Part 599.')).toBe(true)
  expect(await page.locator('.markdown').count()).toBe(150)

  for (const first of ['Part 300.', 'Part 150.', 'Part 0.', 'Count']) {
    await click(page, 'Show earlier')
    await see(page, first)
  }
  await s.turn(message('Go on'))
  await see(page, 'More.')
  expect(await textsOf(page, '.markdown')).toEqual([...parts, 'More.'])
  expect(await isInView('Part 0.')).toBe(true)
  await click(page, 'Jump to latest')
  await eventually(() => isInView('More.')).toBe(true)
})

test('sessions are paged, searched, renamed, archived and deleted', async () => {
  const { api } = service.server
  const { agent, environment } = await service.session([], { title: 'Needle' })
  for (let count = 0; count < 110; count++)
    await api.sessions.create({ agent: agent.id, environment_id: environment.id })
  const page = await open(`sessions?agent=${agent.id}`)
  await see(page, '50 sessions shown')
  await page.getByLabel('Search sessions').fill('needle')
  await page.keyboard.press('Enter')
  await see(page, '1 session shown')
  await page.goBack()
  await follow(page, 'Older')
  await see(page, 'Newest')
  await follow(page, 'Older')
  await follow(page, 'Needle')

  await follow(page, 'Details')
  await page.getByLabel('Title').fill('Thread')
  await click(page, 'Save')
  await page.getByRole('heading', { name: 'Thread' }).waitFor()
  await expectAccessible(page)
  await click(page, 'Archive')
  await see(page, 'Archived')
  await click(page, 'Delete')
  await follow(page, 'Archived')
  await see(page, 'Nothing is archived')
  await page.goto(`${service.server.url}/#/sessions/sesn_gone`)
  await page.getByRole('alert').filter({ hasText: 'sesn_gone' }).waitFor()
})

test("saving an agent keeps what its form does not show, and never undoes another's change", async () => {
  const { api } = service.server
  const tools = [{ ...TOOLSET, configs: [{ name: 'web_fetch', allowed_domains: ['example.com'] }] }, LOOKUP]
  const model = { id: 'claude-sonnet-4-6', effort: 'low' }
  const old = await api.agents.create({ name: 'Careful', model, system: '\nOne\r\nTwo', tools })
  const page = await open(`agents/${old.id}`)
  await page.getByLabel('WebFetch').selectOption('Ask first')
  await api.agents.update(old.id, { description: 'Theirs' })
  await click(page, 'Save as a new version')
  await see(page, 'The agent is at version 2')

  await page.reload()
  await page.getByLabel('WebFetch').selectOption('Ask first')
  await click(page, 'Save as a new version')
  await see(page, 'New agent')
  const [toolset, lookup] = old.tools
  const changed = [{ ...toolset, configs: [{ ...toolset.configs[0], ...ASK }] }, lookup]
  const now = await api.agents.retrieve(old.id)
  expect(now).toEqual({ ...old, version: 3, description: 'Theirs', tools: changed, updated_at: now.updated_at })
})

test('files are uploaded, attached and deleted, and environments are made', async () => {
  const s = await service.session([says('Read it.')])
  const page = await open(`sessions/${s.id}`)
  await page.locator('input[type=file]').setInputFiles(file('memo.html', '<h1>Salary</h1>'))
  await see(page, 'memo.html')
  await say(page, 'Read this')
  await see(page, 'Read it.')
  expect(s.requests[0].body.messages[0].content.slice(-2)).toMatchObject([
    { source: { data: '<h1>Salary</h1>' } },
    ...text('Read this'),
  ])

  await follow(page, 'Environments')
  await follow(page, 'New environment')
  await page.getByLabel('Name').fill('Closed')
  await page.getByLabel('Limit the network').check()
  await page.getByLabel('Allowed hosts').fill('a.example.com\nb.example.com')
  await click(page, 'Create environment')
  await see(page, 'Only a.example.com, b.example.com')

  await follow(page, 'Files')
  await page.locator('input[type=file]').setInputFiles(file('zero.bin', '\0\0'))
  await see(page, 'zero.bin')
  await expectAccessible(page)
  await follow(page, 'memo.html')
  await see(page, '<h1>Salary</h1>')
  await click(page, 'Delete')
  await eventually(() => textsOf(page, '.list a')).toEqual(['zero.bin'])
})
