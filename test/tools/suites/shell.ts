import { calls } from 'agent-kernel/testing'
import { expect, test } from 'vitest'
import { systemMessages, until } from '../../support/index.js'
import { AWAIT_TICKS, bash, firstPathIn, hasStoppedTicking, read, TICKER } from './setting.js'

export function shellTests(project) {
  test('Bash gives both streams in order, has no input, and makes a failure an error with its code', async () => {
    const expected = [
      ['echo a; echo b >&2; echo c', 'a\nb\nc', false],
      ['echo a >/dev/stderr; echo b | tee /dev/stdout', 'a\nb\nb', false],
      ['cat <<EOF\nit\'s "$((1 + 1))"\nEOF\ncat; echo $#', 'it\'s "2"\n0', false],
      ['true # a comment', '(No output)', false],
      ['echo partial; exit 73', 'Exit code 73\npartial', true],
      ['echo a | grep "b|c" 2>&1', '(No matches found)', false],
      ['echo a && false && grep a b', 'Exit code 1\na', true],
      ['if then', expect.stringContaining('syntax error'), true],
      ['echo a\0b', expect.stringContaining('NUL'), true],
      ['echo $GIT_EDITOR $CLAUDECODE', 'true 1', false],
    ]
    const { results } = await project().use(expected.map(([command]) => bash(command)))
    expect(results).toMatchObject(expected.map(([, text, isError]) => ({ text, isError })))
  })

  test('only the directory carries over, and only inside the working directories', async () => {
    const p = project({ 'a b/file': 'inner' })
    const { texts } = await p.use([
      bash('cd "a b"; export LEFT=over; exec 9>lock; exit 3'),
      [bash('echo "$PWD|$LEFT"'), read('file')],
      bash('cd /'),
      bash('pwd; mkdir gone; cd gone'),
      bash('rmdir "$PWD"'),
      bash('touch lost'),
      bash('pwd'),
    ])
    expect([texts[1], texts[2], texts[4], texts[7]]).toEqual([`${p.path('a b')}|`, '1\tinner', p.cwd, p.cwd])
    expect([p.read('a b/lock'), texts[6], p.exists('lost')]).toEqual([
      '',
      expect.stringContaining('no longer exists'),
      false,
    ])
  })

  test.each([
    ['a child', `${TICKER} & wait`],
    ['a child in a group of its own', `timeout 60 ${TICKER}; true`],
  ])('a timeout ends %s, and gives the output so far', async (_, command) => {
    const p = project()
    let hasStopped = false
    const check = async () => {
      await until(() => hasStoppedTicking(p))
      hasStopped = true
      return bash('true')
    }
    const { results } = await p.use([bash(`echo so-far; ${command}`, { timeout: 3000 }), check])
    expect([results[0].isError, results[0].text, hasStopped]).toEqual([
      true,
      expect.stringMatching(/3000 ms.*so-far/s),
      true,
    ])
  })

  test('an abort ends the command', async () => {
    const p = project()
    const abortController = new AbortController()
    const running = p.use([bash(`${TICKER} & wait`)], { abortController })
    await until(() => p.exists('ticks'))
    expect(await hasStoppedTicking(p)).toBe(false)
    abortController.abort()
    await expect(running).rejects.toMatchObject({ name: 'AbortError' })
    await until(() => hasStoppedTicking(p))
  })

  test.each([
    ['holds the output', `${TICKER} &`],
    ['does not', `${TICKER} >/dev/null 2>&1 117>&- &`],
    ['has left the group', `timeout 60 ${TICKER} >/dev/null 2>&1 &`],
    ...(process.platform === 'linux' ? [['has become a daemon', `setsid -f ${TICKER} >/dev/null 2>&1;`]] : []),
  ])('a child left running that %s outlives the call but not the query', async (_, command) => {
    const p = project()
    const ticksOn = 'n=$(wc -l <ticks); until [ $(wc -l <ticks) -gt $((n + 15)) ]; do sleep 0.1; done'
    const { failed } = await p.use([bash(`${command} ${AWAIT_TICKS}`), bash(ticksOn, { timeout: 20_000 })])
    expect(failed).toEqual([false, false])
    await until(() => hasStoppedTicking(p))
  })

  test('long output is cut to its two ends, and kept whole in a file that may be read unasked', async () => {
    const readLast = (request) => read(firstPathIn(request.toolResults[0].text), { offset: 500_000, limit: 2 })
    const { texts, failed } = await project().use([bash('seq 500000; echo summary; exit 1'), readLast], {
      allowedTools: ['Bash'],
    })
    expect(texts[0]).toMatch(/^Exit code 1\n.*\n1\n2\n3\n.*\n500000\nsummary$/s)
    expect([texts[0].length < 7000, texts[1], failed]).toEqual([true, '500000\t500000\n500001\tsummary', [true, false]])
  })

  test('a background command writes to a file, and is stopped by its id', async () => {
    const p = project()
    const started = (request) => request.toolResults[0].text
    const { texts, failed, messages } = await p.use([
      bash(`echo warming-up; ${TICKER}`, { run_in_background: true }),
      async (request) => {
        await until(() => p.exists('ticks') && p.read('ticks').length > 5)
        return read(firstPathIn(started(request)))
      },
      (request) => calls('TaskStop', { task_id: started(request).match(/task (\w+)/)[1] }),
      async () => {
        await until(() => hasStoppedTicking(p))
        return calls('TaskStop', { shell_id: 'absent' })
      },
    ])
    expect([texts[1], failed]).toEqual([expect.stringContaining('warming-up'), [false, false, false, true]])
    expect(systemMessages(messages, 'task_notification')).toMatchObject([{ status: 'stopped' }])
  })
}
