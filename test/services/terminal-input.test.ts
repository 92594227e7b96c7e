// What the user types, and where it goes.
import { chmodSync, readdirSync, readFileSync } from 'node:fs'
import { calls, says } from 'agent-kernel/testing'
import { expect, test } from 'vitest'
import { isRunning, until } from '../support/index.js'
import { count, shell, terminal } from './terminal-support.js'

const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=='
const UNTIL_GO = calls('Bash', { command: 'echo started; until [ -e go ]; do sleep 0.05; done' })
const UNASKED = { args: '--dangerously-skip-permissions' }
const sent = (t, index = -1) => JSON.stringify(t.model.requests.at(index).body.messages)

test.for([3, 3000])('a paste of %i lines is one prompt, and arrives intact', async (length) => {
  const pasted = Array.from({ length }, (_, index) => `\t${index}\t日本語 👩‍👩‍👧 é $& \\n  \n`).join('')
  const t = await terminal([says('Got it.')])
  t.paste(pasted)
  await t.see(length === 3 ? '→2→日本語' : '[paste #1 +3001 lines]')
  if (length > 3) t.press('C-o')
  await t.see(`→${length - 1}→`)
  expect(t.model.requests).toEqual([])
  t.press('Enter')
  await t.idle('Got it.')
  expect(t.prompts()).toEqual([pasted])
})

test('Ctrl-J, Alt-Enter and Shift-Enter start a line, and the keys of a shell edit it', async () => {
  const t = await terminal([says('Got it.')])
  t.press('a', 'C-j', 'b', 'M-Enter', 'c')
  t.type('\x1b[13;2uone two')
  t.press('C-w', 'C-a', 'C-y', 'Space', 'C-e', '!', 'Enter')
  await t.idle('Got it.')
  expect(t.prompts()[0]).toBe('a\nb\nc\ntwo one !')
  // Ctrl-D, as the kitty protocol sends it.
  t.type('\x1b[100;5u')
  await t.see('exit 0')
})

test('@ finds a file by a few letters, and attaches it', async () => {
  const files = {
    'src/my notes.md': 'the secret word',
    'a.txt': 'plain text',
    'my-nodes.log': '',
    '.gitignore': '*.log',
  }
  const t = await terminal([says('One.'), says('Two.')], { files })
  t.type('read @myno')
  await t.see('→ src/my notes.md')
  expect(t.text()).not.toMatch('my-nodes')
  t.press('Tab', 'Enter')
  await t.idle('One.')
  expect(sent(t)).toMatch('the secret word')
  t.send('and @a.txt')
  await t.idle('Two.')
  expect(sent(t)).toMatch('plain text')
})

test('a prompt during a turn waits in view, and joins the next request', async () => {
  const t = await terminal([UNTIL_GO, says('Both done.')], UNASKED)
  t.send('first')
  await t.see('  started')
  t.send('a mistake')
  await t.see('Waiting: a mistake')
  t.press('Up')
  await t.see('> a mistake\n')
  t.press('C-u')
  t.send('second')
  await t.see('Waiting: second')
  t.write('go', '')
  await t.idle(/started\n\n> second\n\nBoth done/)
  expect([sent(t).includes('second'), sent(t).includes('mistake')]).toEqual([true, false])
})

test.for(['Escape', 'C-c'])('%s ends a command, and what waited goes back to the editor', async (key) => {
  const command = calls('Bash', { command: 'sleep 60 & echo $! > pid; echo started; wait' })
  const t = await terminal([[command, calls('Bash', { command: 'touch later' })], says('Fresh.')], UNASKED)
  t.send('first')
  await t.see('  started')
  t.send('queued')
  await t.see('Waiting: queued')
  t.press(key)
  await t.idle('Interrupted.\n\n> queued\n')
  await until(() => !isRunning(Number(t.read('pid'))))
  t.press('C-u')
  t.send('another')
  await t.idle('Fresh.')
  expect([t.model.requests.length, sent(t).includes('queued'), t.exists('later')]).toEqual([2, false, false])
})

test('Esc stops a reply, and keeps what was said', async () => {
  const beforeEvent = (event) => event.includes('#') && new Promise(() => {})
  const t = await terminal([says(`Half an answer${'.'.repeat(30)}#`)], { beforeEvent })
  t.send('go')
  await t.see('Half an answer')
  t.press('Escape')
  await t.idle('Interrupted.')
  expect(count(t.text(), 'Half an answer')).toBe(1)
})

test('! runs a line without a request, and the model hears of it with the next prompt', async () => {
  const t = await terminal([says('Seen.')], { files: { 'a.txt': 'never attached' } })
  t.send('!echo made @a.txt | tee b.txt')
  await t.idle('b.txt\nmade @a.txt')
  t.send('!echo waiting; sleep 60')
  await t.see('\n  waiting')
  t.press('Escape')
  await t.idle('waiting\nInterrupted.')
  expect([t.exists('b.txt'), t.model.requests.length]).toEqual([true, 0])
  t.send('and now?')
  await t.idle('Seen.')
  expect([sent(t).includes('<bash-stdout>made @a.txt'), sent(t).includes('never attached')]).toEqual([true, false])
})

test('a skill runs, and a mistyped command costs nothing', async () => {
  const t = await terminal([says('Greeted.'), says('A path.')], {
    files: { '.claude/commands/greet.md': 'Greet $ARGUMENTS' },
  })
  t.send('/gret Ada')
  await t.see('Did you mean /greet?\n\n> /gret Ada')
  t.press('C-u', '/')
  await t.see('→ /help')
  // The list still shows /help when this Enter comes.
  t.type('greet Ada\r')
  await t.idle('Greeted.')
  t.send('/usr/bin is where?')
  await t.idle('A path.')
  expect(t.prompts()).toEqual(['Greet Ada', '/usr/bin is where?'])
})

test('--continue shows the session with its diffs and goes on, and the history has its prompts', async () => {
  const edit = calls('Edit', { file_path: 'a.txt', old_string: 'two', new_string: 'TWO' })
  const replies = [calls('Read', { file_path: 'a.txt' }), edit, says('Edited.'), says('Again.')]
  const t = await terminal(replies, {
    files: { 'a.txt': 'one\ntwo\n' },
    args: '"shout two" --permission-mode acceptEdits',
  })
  await t.idle('Edited.')
  const [shown] = /> shout two\n.*Edited\./s.exec(t.text())
  expect(shown).toMatch('● Edit a.txt +1 -1\n  1   one\n  2 - two\n  2 + TWO')
  t.press('C-d')
  await t.see(/--resume [\w-]{36}\nexit 0/)
  t.start('--continue')
  await until(() => count(t.text(), shown) === 2)
  await t.idle()

  t.press('C-r')
  t.type('shtw')
  await t.see('> shtw\n❯ shout two')
  t.press('Enter', 'Enter')
  await t.idle('Again.')
  expect(count(sent(t), 'shout two')).toBe(2)
})

test('/clear begins a session, and /resume and -r list the others', async () => {
  const t = await terminal([says('About apples.'), says('About pears.'), says('More.')], { args: '"tell of apples"' })
  await t.idle('About apples.')
  t.send('/clear')
  t.send('tell of pears')
  await t.idle('About pears.')
  expect(sent(t)).not.toMatch('apples')
  t.send('/resume')
  await t.see(/❯ .*tell of apples/)
  t.press('Enter')
  await t.idle(/Resuming.*\n\n> tell of apples\n\nAbout apples/)
  t.send('more')
  await t.idle('More.')
  expect([sent(t).includes('apples'), sent(t).includes('pears')]).toEqual([true, false])

  t.press('C-d')
  await t.see('exit 0')
  t.start('-r')
  await t.see(/❯ .*tell of apples\n.*tell of pears/)
  t.press('Down', 'Enter')
  await until(() => count(t.text(), 'About pears.') === 2)
})

test('/undo and Esc twice go back before a prompt, with its files', async () => {
  const write = (content) => calls('Write', { file_path: 'a.txt', content })
  const replies = [write('one'), says('First.'), write('two'), says('Second.'), says('Third.'), says('Fourth.')]
  const t = await terminal(replies, { args: '"write one" --permission-mode acceptEdits' })
  await t.idle('First.')
  t.send('write two')
  await t.idle('Second.')
  t.send('/undo')
  await t.answer('y')
  await t.idle('back before that prompt.\n\n> write two\naccept edits')
  expect(t.read('a.txt')).toBe('one')
  t.press('C-u')
  t.send('other')
  await t.idle('Third.')
  expect([sent(t).includes('First.'), sent(t).includes('write two')]).toEqual([true, false])

  t.press('Escape', 'Escape')
  await t.see('❯ other\n  write one\n')
  t.press('Down', 'Enter')
  await t.answer('y')
  await t.idle('back before that prompt.\n\n> write one\n')
  t.press('Enter')
  await t.idle('Fourth.')
  expect([t.exists('a.txt'), sent(t).includes('First.')]).toEqual([false, false])
})

test('/undo goes further back each time, and --continue goes on from there', async () => {
  const t = await shell([says('One.'), says('Two.'), says('Three.'), says('Four.')])
  t.start('--continue')
  await t.see('There is no session to continue')
  for (const word of ['One', 'Two', 'Three']) {
    t.send(`say ${word}`)
    await t.idle(`\n${word}.`)
  }
  t.send('/model haiku')
  await t.see('The model is now')
  for (const word of ['Three', 'Two']) {
    t.send('/undo')
    await t.idle(`that prompt.\n\n> say ${word}\nask first · claude-haiku`)
    t.press('C-u')
  }
  t.press('C-d')
  await t.see('exit 0')
  t.start('--continue again')
  await t.idle('Four.')
  expect([sent(t).includes('say One'), sent(t).includes('say Two')]).toEqual([true, false])
})

test('the commands that show and change the session', async () => {
  const files = { 'a.txt': 'old\n', '~/.claude/settings.json': { permissions: { deny: ['Bash(rm *)'] } } }
  const background = calls('Bash', { command: 'sleep 60', description: 'A long nap', run_in_background: true })
  const t = await shell([background, says('An answer.')], { files })
  t.send(
    'git init -q; git add .; git -c user.name=t -c user.email=t@example.com commit -qm a; echo new > a.txt; touch b',
  )
  t.start()
  await t.idle()
  t.send('/model haiku')
  await t.see(/The model is now claude-haiku/)
  t.press('BTab')
  await t.see('accept edits · claude-haiku')
  t.send('/permissions')
  await t.see('deny  Bash(rm *) (user)')
  t.press('Up', 'Enter')
  await t.see('ask first · claude-haiku')
  t.send('/init')
  await t.idle('An answer.')
  expect(`${t.model.requests[0].body.model} ${t.prompts()}`).toMatch(/haiku.*CLAUDE.md/)

  for (const [command, expected] of [
    ['/diff', '-old\n+new\nUntracked: b'],
    ['/status', /Context +[\d,]+ of [\d,]+ tokens.*\nCost +\$0\.\d+/],
    ['/context', 'System prompt'],
    ['/mcp', 'There are no MCP servers'],
    ['/tasks', /❯ A long nap\n.*1 background task/],
    ['', 'Background task stopped: A long nap'],
  ]) {
    t.send(command)
    await t.see(expected)
  }
})

test("Ctrl-G opens the user's editor, Ctrl-V takes an image, and /copy gives the answer", async () => {
  const files = {
    '~/bin/edit': '#!/bin/sh\nprintf "%s\\tedited\\n" "$(cat "$1")" > "$1"',
    '~/bin/osascript': `#!/bin/sh\necho «data PNGf${Buffer.from(PIXEL, 'base64').toString('hex')}»`,
    '~/bin/pbcopy': '#!/bin/sh\ncat > copied',
  }
  const t = await terminal([says('An **answer**.')], { files, env: { EDITOR: 'edit', VISUAL: '' } })
  for (const name of Object.keys(files)) chmodSync(t.path(name), 0o755)
  t.type('draft')
  t.press('C-g')
  await t.see('> draft→edited')
  t.press('C-v')
  await t.see('edited[image #1]')
  t.press('Enter')
  await t.idle('An answer.')
  expect([t.prompts()[0], sent(t).includes(PIXEL)]).toEqual(['draft\tedited[image #1]', true])
  t.send('/copy')
  await t.see('Copied.')
  expect(t.read('copied')).toBe('An **answer**.')
})

/** The code of these files of the build, and of all that they import from the start. */
function readWithImports(paths) {
  const urls = new Set(paths.map((path) => new URL(`../../dist/${path}`, import.meta.url).href))
  let all = ''
  for (const url of urls) {
    const code = readFileSync(new URL(url), 'utf8')
    for (const [, path] of code.matchAll(/^(?:import|export) .*"(\.[^"]+)";$/gm)) urls.add(new URL(path, url).href)
    all += code
  }
  return all
}

test('the library loads nothing of the terminal, and the editor does not wait for the library', () => {
  const chunks = readdirSync('dist/chunks').filter((name) => /^(prompt|interactive)-/.test(name))
  const library = readWithImports(['index.js', 'testing.js'])
  const editor = readWithImports(['cli.js', ...chunks.map((name) => `chunks/${name}`)])
  const has = (code) => [/getGraphemeSegmenter|\?2026h/.test(code), code.includes('function query(')]
  expect([has(library), has(editor)]).toEqual([
    [false, true],
    [true, false],
  ])
})
