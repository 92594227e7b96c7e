import { execFileSync, spawnSync } from 'node:child_process'
import { once } from 'node:events'
import { createServer } from 'node:http'
import { dirname, join, resolve } from 'node:path'
import { buffer } from 'node:stream/consumers'
import { scriptedModel } from 'agent-kernel/testing'
import { expect, onTestFinished } from 'vitest'
import { isRunning, project, until } from '../support/index.js'

const POLL = { timeout: 30_000, interval: 30 }

export const count = (text, part) => text.split(part).length - 1

/** Passes the model's replies on one event at a time, each after `beforeEvent`. */
async function serveInSteps(model, beforeEvent) {
  const origin = await model.listen()
  const proxy = createServer(async (request, response) => {
    const answer = await fetch(origin.url + request.url, { method: 'POST', body: await buffer(request) })
    response.writeHead(answer.status, { 'content-type': answer.headers.get('content-type') })
    for (const event of (await answer.text()).split(/(?<=\n\n)/)) {
      await beforeEvent(event)
      response.write(event)
    }
    response.end()
  })
  await once(proxy.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => {
    proxy.close().closeAllConnections()
    return origin.close()
  })
  return { ...origin.env, ANTHROPIC_BASE_URL: `http://127.0.0.1:${proxy.address().port}` }
}

/** A shell in a tmux server of its own, from which the built program is started as a user would. */
export async function shell(replies = [], { files = {}, env = {}, columns = 100, rows = 30, beforeEvent } = {}) {
  const place = project({ ...files, '~/output': '' })
  const model = scriptedModel(replies)
  const served = await serveInSteps(model, beforeEvent ?? (() => {}))
  const PATH = `${place.path('~/bin')}:${place.env.PATH}`
  const variables = {
    ...place.env,
    ...served,
    PATH,
    ANTHROPIC_MODEL: 'claude-sonnet-4-6',
    PS1: '$ ',
    HISTFILE: '',
    ...env,
  }
  const socket = join(dirname(place.cwd), 'tmux')
  const options = { env: variables, cwd: place.cwd, encoding: 'utf8', maxBuffer: 2 ** 26 }
  const tmux = (...args) => execFileSync('tmux', ['-u', '-S', socket, '-f', '/dev/null', ...args], options)

  const size = ['-x', `${columns}`, '-y', `${rows}`]
  tmux('start-server', ';', 'set', '-g', 'history-limit', '20000', ';', 'new-session', '-d', ...size, 'bash', '--norc')
  const listChildren = () =>
    spawnSync('pgrep', ['-P', ask('pane_pid')], { encoding: 'utf8' }).stdout.match(/\d+/g) ?? []
  // Closing the window must end the program, too.
  onTestFinished(async () => {
    const children = listChildren().map(Number)
    tmux('kill-server')
    await until(() => !children.some(isRunning))
  })
  tmux('pipe-pane', `cat >> '${place.path('~/output')}'`)

  /** The scrollback and the screen, with wrapped rows joined as a selection would join them. */
  const text = () => tmux('capture-pane', '-p', '-J', '-S', '-').replace(/ +$/gm, '').trimEnd()
  const ask = (format) => tmux('display', '-p', `#{${format}}`).trim()
  const press = (...keys) => void tmux('send-keys', ...keys)
  const type = (typed) => press('-l', '--', typed)
  const see = (expected) => expect.poll(text, POLL).toMatch(expected)
  const send = (line) => {
    type(line)
    press('Enter')
  }
  /** Waits for a text, and then until the editor is back and nothing runs. */
  async function idle(expected = '') {
    await see(expected)
    await see(/^> (?:.*\n)+.* context.*$(?![\s\S])/m)
    await expect.poll(text, POLL).not.toMatch('Esc stops')
  }
  function start(args = '') {
    send(`node ${resolve('dist/cli.js')} ${args}; echo "exit $?"`)
  }
  await see('$')

  return {
    ...place,
    ...{ model, tmux, text, ask, press, type, see, send, idle, start },
    /** Every byte that has been written to the terminal. */
    output: () => place.read('~/output'),
    pid: () => Number(listChildren()[0]),
    /** The last text of each request. */
    prompts: () =>
      model.requests.map(({ body }) => body.messages.at(-1).content).map((content) => content.at(-1).text ?? content),
    paste(content) {
      tmux('load-buffer', place.write('~/paste', content), ';', 'paste-buffer', '-p')
    },
    resize: (width, height = rows) => void tmux('resize-window', '-x', `${width}`, '-y', `${height}`),
    /** Waits until a dialog takes keys, which its pointer shows. */
    async answer(key) {
      await see(/^❯ \w {2}/m)
      const before = text()
      press(key)
      await until(() => text() !== before)
    },
  }
}

/** The program, started and waiting for a prompt. */
export async function terminal(replies, { args, ...options } = {}) {
  const session = await shell(replies, options)
  session.start(args)
  await session.see('% context')
  return session
}
