// Approvals, plans, questions and trust.
import { resolve } from 'node:path'
import { calls, says } from 'agent-kernel/testing'
import { expect, test } from 'vitest'
import { shell, terminal } from './terminal-support.js'

const touch = (name) => calls('Bash', { command: `touch ${name}` })
const told = (t) => t.model.requests.at(-1).toolResults.map(({ text }) => text)

test('an edit shows its lines and waits, for no, a reason, yes and always', async () => {
  const edit = (from, to) => calls('Edit', { file_path: 'a.txt', old_string: from, new_string: to })
  const edits = [edit('two', 'no'), edit('two', 'why'), edit('two', 'yes'), edit('yes', 'all'), edit('all', 'last')]
  const files = { 'a.txt': 'one\nline two\nthree\n' }
  const t = await terminal([calls('Read', { file_path: 'a.txt' }), ...edits, says('Finished.')], { files })
  t.send('go')
  await t.see('? Edit a.txt +1 -1\n  1   one\n  2 - line two\n  2 + line no\n  3   three\n')
  await t.see('Change a.txt?\n❯ y')
  await t.answer('n')
  await t.see('+ line why')
  await t.see('❯ y')
  t.type('buse yes\r')
  await t.see('+ line yes')
  expect(t.read('a.txt')).toBe(files['a.txt'])
  await t.answer('y')
  await t.see('+ line all')
  await t.answer('a')
  await t.idle('Finished.')
  expect([t.read('a.txt'), t.text().split('\n').at(-1)]).toEqual([
    'one\nline last\nthree\n',
    expect.stringMatching('^accept edits'),
  ])
  expect(told(t).slice(1, 3)).toEqual(['The user refused this call.', 'The user refused this call. They say: use yes'])
})

test('no key that was typed ahead or pasted approves a call, and the draft is kept', async () => {
  const t = await terminal([touch('a'), says('Finished.')])
  t.send('go')
  // One tmux command types on, so that no pause of this process looks like the user's.
  const keys = Array.from({ length: 60 }, () => ['send-keys', 'y', ';', 'run-shell', '-d', '0.05', ';'])
  t.tmux(...keys.flat())
  await t.see('Run this command?')
  t.paste('y\ny')
  await t.see(`> ${'y'.repeat(61)}\n  y\n`)
  expect(t.exists('a')).toBe(false)

  await t.see('No, because…\n\n> y')
  t.press('n')
  await t.idle(`Finished.\n\n> ${'y'.repeat(61)}\n  y\n`)
  expect(t.exists('a')).toBe(false)
})

test('a word that goes on with the draft after a pause is no answer', async () => {
  const t = await terminal([touch('a'), says('Finished.')])
  t.type('go\rtest it ')
  await t.see('No, because…\n\n> test it')
  t.tmux('send-keys', 'a', ';', 'run-shell', '-d', '0.1', ';', 'send-keys', 'n', 'd')
  await t.see('No, because…\n\n> test it and\n')
  expect(t.exists('a')).toBe(false)
  t.press('y')
  await t.idle('Finished.\n\n> test it and\n')
  expect(t.exists('a')).toBe(true)
})

test('a command is shown whole, and Esc refuses it and stops the turn', async () => {
  const command = ['touch first', ...Array.from({ length: 80 }, (_, index) => `echo ${index}`)].join('\n')
  const t = await terminal([[calls('Bash', { command }), touch('second')]])
  t.send('go')
  await t.see(`\n${command}\n`)
  await t.answer('Escape')
  await t.idle('Interrupted.')
  expect([t.exists('first'), t.exists('second'), t.model.requests.length]).toEqual([false, false, 1])
})

test('always saves a rule, which is no reason to ask about trust next time', async () => {
  const call = calls('Bash', { command: 'node -e "console.log(6 * 7)"' })
  const t = await terminal([call, says('First.'), call, says('Second.')], { args: 'go', columns: 60 })
  await t.see(/^Always: allow Bash\(node -e .* in this project\n.*a {2}Always, as above/ms)
  await t.answer('a')
  await t.idle('First.')
  t.press('C-d')
  await t.see('exit 0')
  t.start('go')
  await t.idle('  42\n\nSecond.')
  expect(JSON.parse(t.read('.claude/settings.local.json')).permissions.allow).toHaveLength(1)
})

test("a plan, the model's questions, its task list and a subagent's request", async () => {
  const options = ['Red', 'Green', 'Blue'].map((label) => ({ label, description: `All ${label}` }))
  const questions = [
    { question: 'Which colour?', header: 'Colour', options },
    { question: 'Which others?', header: 'Others', options, multiSelect: true },
  ]
  const replies = [
    calls('AskUserQuestion', { questions }),
    calls('ExitPlanMode', { plan: '# The plan\nPaint it.' }),
    [
      calls('TaskCreate', { subject: 'Paint', description: 'x' }),
      calls('TaskUpdate', { taskId: '1', status: 'in_progress' }),
    ],
    calls('Agent', { description: 'Fetch paint', prompt: 'Fetch it', subagent_type: 'general-purpose' }),
    calls('Bash', { command: 'node -e 0' }),
    says('Fetched.'),
    says('Finished.'),
  ]
  const t = await terminal(replies, { args: 'go --permission-mode plan' })
  await t.see('? Which colour?\n1. Red: All Red')
  await t.answer('2')
  await t.see('Others: pick any')
  await t.see('❯ 1')
  t.type('13oteal\r')
  await t.see('# The plan\nPaint it.')
  expect(told(t)).toEqual(['Q: Which colour?\nA: Green\n\nQ: Which others?\nA: Red, Blue, teal'])
  await t.answer('a')
  await t.see('A subagent asks: Run this command?')
  await t.answer('y')
  await t.idle(/● Agent Fetch paint\n {2}Fetched.*Finished\.\n\n\[>\] Paint\n.*accept edits/s)
})

test("an MCP server's form is asked field by field, and /mcp turns the server off", async () => {
  const server = `
    import { McpServer } from '${resolve('node_modules/@modelcontextprotocol/sdk/dist/esm/server/mcp.js')}'
    import { StdioServerTransport } from '${resolve('node_modules/@modelcontextprotocol/sdk/dist/esm/server/stdio.js')}'
    const mcp = new McpServer({ name: 'shop', version: '1' })
    const requestedSchema = { type: 'object', properties: { amount: { type: 'number' }, gift: { type: 'boolean' } } }
    mcp.registerTool('order', {}, async () => ({
      content: [{ type: 'text', text: JSON.stringify(await mcp.server.elicitInput({ message: 'How many?', requestedSchema })) }],
    }))
    await mcp.connect(new StdioServerTransport())`
  const files = {
    'server.mjs': server,
    'mcp.json': { mcpServers: { shop: { command: 'node', args: ['server.mjs'] } } },
  }
  const t = await terminal([calls('mcp__shop__order'), says('Ordered.')], { files, args: 'go --mcp-config mcp.json' })
  await t.see('Allow order (shop)?')
  await t.answer('y')
  await t.see(/How many\?.*❯ y/s)
  t.type('y3\r\r')
  await t.idle('Ordered.')
  expect(JSON.parse(told(t)[0])).toEqual({ action: 'accept', content: { amount: 3, gift: true } })
  t.send('/mcp')
  await t.see('❯ shop  connected')
  t.type('\ro')
  await t.see('shop · disabled')
})

test('trust is asked before a hook runs, and yes is remembered', async () => {
  const hooks = { SessionStart: [{ hooks: [{ type: 'command', command: 'echo ran >> log' }] }] }
  const t = await shell([says('One.'), says('Two.'), says('Three.')], { files: { '.claude/settings.json': { hooks } } })
  async function visit(key, answer) {
    t.send('clear')
    t.start('go')
    if (key) await t.see('Runs on SessionStart: echo ran >> log (.claude/settings.json)')
    if (key) await t.answer(key)
    if (answer) await t.idle(answer)
    if (answer) t.press('C-d')
    await t.see(/exit 0\n\$$/)
  }

  await visit('Escape')
  await visit('Enter', 'One.')
  expect([t.exists('log'), t.exists('~/.claude.json'), t.model.requests.length]).toEqual([false, false, 1])
  await visit('y', 'Two.')
  await visit(undefined, 'Three.')
  expect(t.read('log')).toBe('ran\nran\n')
})
