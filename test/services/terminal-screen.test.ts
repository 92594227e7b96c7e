// What the terminal draws, and the state in which it leaves the terminal.
import { calls, says } from 'agent-kernel/testing'
import { expect, test } from 'vitest'
import { isRunning, until } from '../support/index.js'
import { count, shell, terminal } from './terminal-support.js'

const LITERAL = 'See __init__.py, *.js or src/**/*.ts, and 2*3*4'
const numbered = (length, words = '') => Array.from({ length }, (_, index) => `line-${index}-of-reply${words}`)

/** Holds the stream back at each event that has the word, until `next` is called. */
function pausesAt(word) {
  const waiting = []
  return {
    beforeEvent: (event) => event.includes(word) && new Promise((resolve) => waiting.push(resolve)),
    async next() {
      await until(() => waiting.length > 0)
      waiting.shift()()
    },
  }
}

test('a reply appears as it streams, and its code copies as it was written', async () => {
  const code = ['def f():', `    return "${'x'.repeat(150)}"  # **not bold**`, '', 'f()']
  const reply = [
    'The **first** `part`.',
    `${'.'.repeat(30)}#`,
    '1. Run:',
    '   ```py',
    ...code.map((line) => `   ${line}`),
    '   ```',
  ]
  const { beforeEvent, next } = pausesAt('.#')
  const t = await terminal([says([...reply, '| a | b |', '|-|-|', '| 日本 | 2 |', LITERAL].join('\n'))], {
    beforeEvent,
  })
  t.send('hello')
  await t.see(/^The first part\.\n\.+$/m)
  expect(t.text()).toMatch('Esc stops')
  await next()
  await t.idle(LITERAL)
  expect(t.text()).toMatch(`\`\`\`py\n${code.join('\n')}\n\`\`\`\na     b\n────  ─\n日本  2\n`)
  expect(t.prompts()[0]).toBe('hello')
})

test('resizing in mid-stream loses nothing and repeats nothing', async () => {
  const lines = numbered(60, ` ${'and more words '.repeat(9)}end`)
  const widths = [60, 33, 120, 47, 100]
  let events = 0
  let t
  const beforeEvent = async () => {
    if (++events % 70 === 0) t.resize(widths[(events / 70 - 1) % widths.length], 20 + (events % 3) * 6)
    await new Promise((resolve) => setTimeout(resolve, 5))
  }
  t = await shell([says(lines.join('\n'))], { beforeEvent })
  t.send('seq -f "before-%g-start" 100')
  t.start()
  await t.see('% context')
  t.send('go')
  await t.idle(lines.at(-1))

  const text = t.text()
  expect(text).toMatch(`> go\n\n${lines.join('\n')}\n\n> `)
  expect([count(text, '-of-reply'), text.match(/^before-\d+-start$/gm).length]).toEqual([60, 100])
  for (const code of ['[3J', '[2J', '[?1049h', '[?1000h']) expect(t.output()).not.toMatch(`\x1b${code}`)
})

test('a long draft survives a resize, with the real cursor at its caret', async () => {
  const t = await terminal([says('An answer.')])
  t.send('go')
  await t.idle('An answer.')
  t.type(`${'word '.repeat(30)}日本`)
  await t.see('日本')
  for (const columns of [40, 100]) {
    t.resize(columns)
    await until(() => t.text().includes(`> ${'word '.repeat(columns === 40 ? 7 : 19).trim()}\n`))
    expect([count(t.text(), 'word'), count(t.text(), 'An answer.\n\n> word')]).toEqual([30, 1])
  }
  await expect.poll(() => [t.ask('cursor_x'), t.ask('cursor_flag')]).toEqual([`${2 + 11 * 5 + 4}`, '1'])
})

test('it works in a pane of 12 by 6, and outlives one of 2 by 2', async () => {
  const write = calls('Write', { file_path: '名前.txt', content: '日本語 👩‍👩‍👧 wide\n' })
  const t = await shell([write, says('書きました 🎉 finished')], { columns: 12, rows: 6 })
  t.start()
  await t.see('ask first')
  t.send('日本語の長い質問です 🎉')
  await t.see('n  No')
  await t.see('+ 日本語')
  await t.answer('y')
  await t.see('finished')
  t.resize(2, 2)
  await t.see(/>…$/)
  t.type('漢字🎉')
  await t.see(/ …$/)
  t.resize(80, 24)
  await t.see('> 漢字🎉\nask first')
  expect(t.read('名前.txt')).toBe('日本語 👩‍👩‍👧 wide\n')
})

test('no control code from a model, a tool or a file reaches the terminal', async () => {
  const codes = '\x1b]0;PWNED\x07\x1b[2J\x1b[8m\x9b3J\x1bc\x08\x0e\u202e'
  const replies = [
    [says(`${'.'.repeat(20)}${codes}text &#27;[2J`), calls('Read', { file_path: 'a.txt' }), calls(`Bad${codes}`)],
    calls('TaskCreate', { subject: `task${codes}`, description: 'x' }),
    calls('Edit', { file_path: 'a.txt', old_string: 'old', new_string: `new${codes}` }),
    calls('Bash', { command: `cat a.txt; sleep 0.3; touch b # ${codes}`, description: codes }),
    { status: 400, message: `refused${codes}` },
  ]
  const files = { 'a.txt': `old${codes}\n`, [`name${codes}`]: '', '.claude/commands/x.md': `described${codes}` }
  const t = await terminal(replies, { files })
  t.send('go')
  await t.answer('y')
  await t.see('Run this command?')
  await t.answer('y')
  await t.idle('refused')
  for (const _ of [1, 2]) t.press('C-o')
  t.send('/help')
  await t.see('described')

  // What is approved shows all that it holds.
  expect(t.text()).toMatch('touch b # \\u001b]0;PWNED\\u0007')
  const sent = t.output().slice(t.output().indexOf('\x1b[>1u') + 5)
  // biome-ignore lint/suspicious/noControlCharactersInRegex: they are what is looked for
  const ours = /\x1b\[(?:\?(?:2026|25|7)[hl]|\d*[ACG]|2K|J|(?!8m)[\d;]*m)|[\r\n\t]/g
  expect(sent.replace(ours, '').match(/[\p{Cc}\u202e]/gu)).toBe(null)
  expect(t.ask('pane_title')).not.toMatch('PWNED')
})

test('a running command shows its output, and Ctrl-O all that was cut from it', async () => {
  const command = 'seq -f "row-%g" 50; until [ -e go ]; do sleep 0.05; done'
  const t = await terminal([calls('Bash', { command }), says('Finished.')], { args: '--dangerously-skip-permissions' })
  t.send('go')
  await t.see('  row-49\n  row-50\n')
  t.write('go', '')
  await t.idle('Finished.')
  expect(t.text()).toMatch('  row-3\n  … 44 more lines (Ctrl-O)\n  row-48')
  t.press('C-o')
  await t.see('row-24\nrow-25\n')
})

async function expectRestored(t) {
  t.send('stty -a | grep -ow -e -\\\\?icanon -e -\\\\?echo | xargs echo modes')
  await t.see('modes icanon echo')
  await until(() => t.output().includes('modes icanon'))
  const ours = t.output().slice(0, t.output().search(/exit \d/))
  for (const [on, off] of [
    ['?2004h', '?2004l'],
    ['>1u', '<u'],
    ['?25l', '?25h'],
    ['?7l', '?7h'],
    ['?2026h', '?2026l'],
  ]) {
    expect(ours.lastIndexOf(`\x1b[${off}`)).toBeGreaterThan(ours.lastIndexOf(`\x1b[${on}`))
  }
  expect(t.text()).not.toMatch('% context')
}

test.for([
  ['/exit', (t) => t.send('/exit')],
  ['Ctrl-D', (t) => t.press('C-d')],
  ['Ctrl-C, once to clear and once to leave', (t) => t.press('x', 'C-c', 'C-c')],
])('%s leaves with 0, and restores the terminal', async ([, leave]) => {
  const t = await terminal()
  leave(t)
  await t.see(/^exit 0$/m)
  await expectRestored(t)
})

test.for([
  ['SIGTERM', 143],
  ['SIGHUP', 129],
  ['SIGINT', 130],
  ['SIGQUIT', 131],
  ['SIGUSR2', 1],
])('%s during a command ends it, and restores the terminal', async ([signal, code]) => {
  const files = { '~/crash.cjs': "process.on('SIGUSR2', () => { throw new Error('a crash') })" }
  const t = await shell([calls('Bash', { command: 'sleep 60 & echo $! > pid; wait' })], { files })
  t.send('ulimit -c 0; export NODE_OPTIONS="-r $HOME/crash.cjs"')
  t.start('go --dangerously-skip-permissions')
  await until(() => t.exists('pid') && t.read('pid'))
  process.kill(t.pid(), signal)
  await t.see(new RegExp(`^exit ${code}$`, 'm'))
  await expectRestored(t)
  await until(() => !isRunning(Number(t.read('pid'))))
  if (code === 1) expect(t.text()).toMatch('Error: a crash')
})

test('Ctrl-Z gives the shell back, and fg the draft', async () => {
  const t = await terminal([says('An answer.')])
  t.type('a draft')
  t.press('C-z')
  await t.see(/Stopped.*\nexit 148/)
  await expectRestored(t)
  t.send('fg')
  await t.see('> a draft\nask first')
  t.press('Enter')
  await t.idle('An answer.')
})

test("after Ctrl-Z in the user's editor, fg gives that the keys", async () => {
  const files = { '~/edit': 'echo editing; read line; echo "edited $line" > "$1"' }
  const t = await terminal([], { files, env: { VISUAL: 'sh ~/edit' } })
  t.press('C-g')
  await t.see('editing')
  t.press('C-z')
  await t.see(/exit 148\n\$/)
  t.send('fg')
  await t.see(/\$ fg\nnode/)
  t.send('text')
  await t.idle('> edited text\n')
})

test('with no provider it says how to set one, and a missing session or a bad flag is an error', async () => {
  const t = await shell([], { env: { ANTHROPIC_API_KEY: '', ANTHROPIC_BASE_URL: '' } })
  t.start()
  await t.see(/ANTHROPIC_API_KEY=.*\n(.*\n)+exit 1/)
  t.send('clear; export ANTHROPIC_API_KEY=dummy ANTHROPIC_BASE_URL=http://127.0.0.1:1')
  t.start(`--resume ${crypto.randomUUID()}`)
  await t.see(/agent-kernel: No conversation found.*\nexit 1/)
  t.start('--max-turns many')
  await t.see(/agent-kernel: --max-turns.*\nexit 1/)
  await expectRestored(t)
})

test('-p, and output that goes to a pipe, are not interactive', async () => {
  const t = await shell([says('First.'), says('Second.')])
  t.start('-p go')
  await t.see('First.\nexit 0')
  t.start('go | cat')
  await t.see('Second.\nexit 0')
  expect(t.output()).not.toMatch('\x1b[?2026h')
})
