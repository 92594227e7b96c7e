// Makes docs/terminal.svg from a tmux capture of the built program. The model's replies are scripted.
// Usage: node scripts/terminal-picture.mjs
import { execFile } from 'node:child_process'
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join, resolve } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { promisify } from 'node:util'
import { calls, says, scriptedModel } from '../dist/testing.js'

const COLUMNS = 72
const CELL = { width: 8.4, height: 19 }
const MARGIN = 16
const COLORS = { 31: '#ff7b72', 32: '#7ee787', 33: '#e3b341', 36: '#79c0ff' }

const SOURCE = 'export function lastPage(items, size) {\n  return Math.floor(items.length / size)\n}\n'
const REPLIES = [
  [calls('Grep', { pattern: 'lastPage' }), calls('Read', { file_path: 'pages.js' })],
  [
    says('`lastPage` rounds down, so a page that is **not full** is left out.'),
    calls('Edit', { file_path: 'pages.js', old_string: 'Math.floor', new_string: 'Math.ceil' }),
  ],
]

async function capture() {
  const home = realpathSync(mkdtempSync(join(tmpdir(), 'agent-kernel-')))
  const cwd = join(home, 'shop')
  mkdirSync(cwd)
  writeFileSync(join(cwd, 'pages.js'), SOURCE)
  const server = await scriptedModel(REPLIES).listen()
  const options = { cwd, env: { PATH: process.env.PATH, HOME: home, ...server.env } }
  const tmux = (...args) =>
    promisify(execFile)('tmux', ['-u', '-S', join(home, 'tmux'), '-f', '/dev/null', ...args], options)
  try {
    const command = [process.execPath, resolve('dist/cli.js'), 'The last few products never show. Fix it.']
    await tmux('new-session', '-d', '-x', `${COLUMNS}`, '-y', '30', ...command)
    for (let attempt = 0; attempt < 100; attempt++) {
      await sleep(200)
      const { stdout } = await tmux('capture-pane', '-p', '-e')
      if (stdout.includes('❯')) return stdout.trimEnd().split('\n')
    }
    throw new Error('The approval never came.')
  } finally {
    await Promise.all([tmux('kill-server'), server.close()])
    rmSync(home, { recursive: true, force: true, maxRetries: 5 })
  }
}

function toSvg(rows) {
  let style = {}
  function toSpan(part, index) {
    if (index % 2 === 0) {
      const attributes = Object.entries(style).map(([name, value]) => ` ${name}="${value}"`)
      return part && `<tspan${attributes.join('')}>${part.replaceAll('&', '&amp;').replaceAll('<', '&lt;')}</tspan>`
    }
    for (const code of part.split(';').map(Number)) {
      if (code === 0) style = {}
      if (code === 1) style['font-weight'] = 'bold'
      if (code === 2) style['fill-opacity'] = 0.6
      if (code === 39) delete style.fill
      if (COLORS[code]) style.fill = COLORS[code]
    }
    return ''
  }
  const lines = rows.map((row, index) => {
    // biome-ignore lint/suspicious/noControlCharactersInRegex: a style begins with one
    const spans = row.split(/\x1b\[([\d;]*)m/).map(toSpan)
    return `<text x="${MARGIN}" y="${MARGIN + 14 + index * CELL.height}" xml:space="preserve">${spans.join('')}</text>`
  })
  const size = `width="${Math.ceil(COLUMNS * CELL.width) + 2 * MARGIN}" height="${rows.length * CELL.height + 2 * MARGIN}"`
  return `<svg xmlns="http://www.w3.org/2000/svg" ${size} font-family="Menlo, Consolas, monospace" font-size="14" fill="#e6edf3">
<title>The terminal asks to approve an edit</title>
<rect ${size} rx="8" fill="#0d1117"/>
${lines.join('\n')}
</svg>
`
}

writeFileSync('docs/terminal.svg', toSvg(await capture()))
