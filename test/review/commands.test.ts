import { symlinkSync } from 'node:fs'
import { says } from 'agent-kernel/testing'
import { describe, expect, test } from 'vitest'
import { PROGRAM } from '../mcp/server.mjs'
import { checkout, read } from './support.js'

describe('sessions', () => {
  const ID = 'abcdef01-0000-4000-8000-00000000000'

  async function withSessions() {
    const p = checkout({ 'src/a.js': `${'long '.repeat(100)}END\n`, '../other/file': '' })
    await p.run([read(), says('It is \x1b[31mlong.')], { sessionId: `${ID}1` }, 'First \x1b]0;x\x07prompt')
    await p.run([says('Hello.')], { sessionId: `${ID}2`, cwd: p.path('../other') }, 'Elsewhere')
    return p
  }

  test("list gives the project's, or everyone's, and says when there are more", async () => {
    const p = await withSessions()
    const { stdout } = await p.program(['sessions', 'list'])
    expect(stdout).toMatch(new RegExp(`^${ID}1  \\d{4}-\\d\\d-\\d\\d \\d\\d:\\d\\d  First prompt\n$`))
    expect(JSON.parse((await p.program(['sessions', '--all', '--json'])).stdout)).toHaveLength(2)
    expect((await p.program(['sessions', 'list', '--all', '--limit', '1'])).stderr).toContain('Raise --limit')
    expect(await checkout().program(['sessions', 'list'])).toMatchObject({ code: 0, stdout: '' })
  })

  test('show prints the conversation, with results cut unless --full is given', async () => {
    const p = await withSessions()
    const { stdout } = await p.program(['sessions', 'show', `${ID}1`.toUpperCase()])
    expect(stdout).toMatch(/user +First prompt\ncall +Read .*a\.js.*\nresult +1 long .*…\nassistant It is long\.\n$/)
    expect((await p.program(['sessions', 'show', `${ID}1`, '--full'])).stdout).toContain('END')
    const { session, messages } = JSON.parse((await p.program(['sessions', 'show', `${ID}2`, '--json'])).stdout)
    expect([session.sessionId, messages.length]).toEqual([`${ID}2`, 2])
  })

  test.each([
    [['show', 'abcdef'], '2 sessions start with abcdef'],
    [['show', '../x'], 'no session ../x'],
    [['show'], 'missing required argument'],
    [['lsit'], 'no command "lsit"'],
  ])('%j fails in one line', async (args, cause) => {
    const { stderr, code } = await (await withSessions()).program(['sessions', ...args])
    expect([code, stderr]).toEqual([1, expect.stringMatching(/^agent-kernel: .*\n$/)])
    expect(stderr).toContain(cause)
  })
})

describe('doctor', () => {
  test('names the provider, the model, the files and ripgrep, and asks nobody', async () => {
    const p = checkout({ '.claude/settings.json': {} })
    const { model, env } = await p.serve([])
    const { stdout, code } = await p.program(['doctor'], env)
    expect([code, model.requests]).toEqual([0, []])
    expect(stdout).toContain(`anthropic at ${env.ANTHROPIC_BASE_URL}, with ANTHROPIC_API_KEY`)
    expect(stdout).toMatch(/Model: claude-sonnet-4-6.*Search: ripgrep \d.*project\/\.claude\/settings\.json is loaded/s)
  })

  test('gives a remedy for each fault, and starts no server unasked', async () => {
    const servers = { typo: { command: 'nodee' }, other: { command: 'touch', args: ['ran'] } }
    const p = checkout({ '~/.claude/settings.json': '{ "model": }', '.mcp.json': { mcpServers: servers } })
    const { stdout, code } = await p.program(['doctor', '--json'])
    const faults = JSON.parse(stdout).checks.filter(({ status }) => status !== 'ok')

    expect([code, p.exists('ran')]).toEqual([1, false])
    expect(faults).toMatchObject([
      { status: 'fail', subject: 'Provider', remedy: expect.stringContaining('ANTHROPIC_API_KEY') },
      { status: 'fail', subject: 'Settings' },
      { status: 'note', detail: expect.stringContaining('settings.json') },
      { status: 'fail', subject: 'MCP server typo', detail: expect.stringContaining('nodee') },
      { status: 'note', subject: 'MCP server other', remedy: expect.stringContaining('--connect') },
    ])
  })

  const REFERENCE = 'node_modules/@anthropic-ai/claude-agent-sdk/package.json'
  const reference = { name: '@anthropic-ai/claude-agent-sdk', version: '0.3.1' }
  async function migration(p) {
    const { stdout } = await p.program(['doctor', '--json', '--cwd', 'packages/app'])
    return JSON.parse(stdout).checks.find(({ subject }) => subject === 'Migration')
  }

  test('finds each copy of the reference in a workspace, once', async () => {
    const places = ['node_modules/@scope/library', 'node_modules/.pnpm/a@1', 'node_modules/.bun/a@1', 'packages/other']
    const p = checkout({
      ...Object.fromEntries(places.map((place) => [`${place}/${REFERENCE}`, reference])),
      'packages/app/package.json': {},
      '.pnp.cjs': '"packageLocation": "./cache/@anthropic-ai-claude-agent-sdk-npm-0.3.2-0a1b-10c0.zip/node_modules/"',
    })
    symlinkSync('../packages/other', p.path('node_modules/other'))
    symlinkSync('../../..', p.path('packages/other/node_modules/circle'))

    const { status, detail } = await migration(p)
    expect([status, detail.match(/0\.3\.\d in /g).length]).toEqual(['note', 5])
    for (const place of [...places, '.pnp.cjs']) expect(detail).toContain(p.path(place))
  })

  test("does not take this package under the reference's name for a copy", async () => {
    const p = checkout({ [REFERENCE]: { name: 'agent-kernel' }, 'packages/app/package.json': {} })
    expect(await migration(p)).toMatchObject({ status: 'ok' })
  })

  test('goes on after a provider that is set up wrongly', async () => {
    const { stdout, code } = await checkout().program(['doctor'], { AGENT_KERNEL_PROVIDER: 'openai-compatible' })
    expect([code, stdout]).toEqual([1, expect.stringMatching(/fail .*AGENT_KERNEL_BASE_URL.*Settings:/s)])
  })

  test('--connect asks the model and starts the servers, and no secret is printed', async () => {
    const crash =
      'console.error("bad", process.env.DB, process.env.GH_TOKEN, "http://u:SECRET@x/?k=SECRET"); process.exit(1)'
    const mcpServers = {
      good: { command: process.execPath, args: [PROGRAM, '{}'] },
      bad: { command: process.execPath, args: ['-e', crash], env: { DB: 'SECRET-of-the-db' } },
    }
    const p = checkout({ '.mcp.json': { mcpServers } })
    const { env } = await p.serve([says('OK'), { status: 401, message: 'SECRET-model-key is wrong' }])
    const secrets = { ...env, ANTHROPIC_API_KEY: 'SECRET-model-key', GH_TOKEN: 'SECRET-of-the-forge' }

    const first = await p.program(['doctor', '--connect'], secrets)
    expect(first.stdout).toMatch(
      /ok +Request.*ok +MCP server good: connected.*fail +MCP server bad: .*bad \*\*\* \*\*\*/s,
    )
    const second = await p.program(['doctor', '--connect'], secrets)
    expect(second.stdout).toMatch(/fail +Request/)
    expect(JSON.stringify([first, second])).not.toContain('SECRET')
  })
})
