import { readFileSync, writeFileSync } from 'node:fs'
import { calls, recordModel, replayModel, says, scriptedModel } from 'agent-kernel/testing'
import { expect, test } from 'vitest'
import { systemMessages, until } from '../support/index.js'
import { stressTest } from '../support/stress.js'
import { AWAIT_TICKS, bash, hasStoppedTicking, projectsOn, TICKER } from './suites/setting.js'

const project = projectsOn()
const USER = { settingSources: ['user'] }

function withBashrc(text) {
  const p = project()
  writeFileSync(`${p.env.HOME}/.bashrc`, text)
  return p
}

const onStart = (...commands) => ({
  settings: { hooks: { SessionStart: [{ hooks: commands.map((command) => ({ type: 'command', command })) }] } },
})

test('calls share a kept shell, and nothing that one of them defines', async () => {
  const define = 'export A=1; B=2; f() { :; }; alias g=ls; trap "echo trapped" USR1; set -eu; umask 077; echo $$'
  const look = 'echo "$A$B$OLDPWD$(declare -F)$(alias)$(trap -p USR1)"; false; umask; echo $$'
  const { texts } = await project().use([bash(look), bash(define), bash(look)])
  expect([texts[2], texts[0].endsWith(`\n${texts[1]}`)]).toEqual([texts[0], true])
})

test('a kept shell that dies is replaced, and the call that it dies in fails', async () => {
  const p = project()
  const killIdle = async () => {
    const pid = Number(p.read('pid'))
    process.kill(pid, 'SIGKILL')
    await until(() => !isRunning(pid))
    return bash('echo again >>log; cat log')
  }
  const { texts, failed } = await p.use([bash('kill -9 $$; sleep 600'), bash('echo $$ >pid'), killIdle, bash('kill 0')])
  expect([texts[0], texts[2], failed]).toEqual([
    expect.stringContaining('SIGKILL'),
    'again',
    [true, false, false, true],
  ])
})

stressTest('a call whose kept shell has been stopped still times out', async () => {
  const { texts } = await project().use([bash('kill -STOP $$; sleep 600', { timeout: 500 }), bash('echo next')])
  expect(texts).toEqual([expect.stringContaining('Stopped after 500 ms'), 'next'])
})

function isRunning(pid) {
  try {
    return process.kill(pid, 0)
  } catch {
    return false
  }
}

test("a timeout spares what an earlier call left running, and that one's output reaches no later call", async () => {
  const p = project()
  const { texts } = await p.use([
    bash('(until [ -e go ]; do sleep 0.01; done; echo late; touch said) &'),
    bash(`${TICKER} >/dev/null 2>&1 117>&- 118>&- & ${AWAIT_TICKS}`),
    bash('touch go; until [ -e said ]; do sleep 0.01; done; echo own'),
    bash('sleep 600', { timeout: 50 }),
    bash('n=$(wc -l <ticks); until [ $(wc -l <ticks) -gt $((n + 3)) ]; do sleep 0.02; done; echo alive'),
  ])
  expect([texts[2], texts[4]]).toEqual(['own', 'alive'])
  await until(() => hasStoppedTicking(p))
})

const BASHRC = `case $- in *i*) ;; *) return ;; esac
echo Good morning; set -euo pipefail; trap 'echo bye' EXIT; cd /
export TOOL_DIR=/opt/tool PATH=/opt/tool/bin:$PATH ANTHROPIC_API_KEY=from-bashrc CHOSEN=bashrc
plain='a b'
shopt -s extglob
versions() { case $1 in use | @(pick|take)) echo "$2 $TOOL_DIR $plain" ;; esac; }
alias hello='echo hi' ls='echo shadowed' rm='rm -i'
cat() { echo shadowed; }; cd() { echo shadowed; }; printf() { :; }
`

test("~/.bashrc's functions, aliases and variables reach commands, and nothing else of it does", async () => {
  const long = `: ${'x'.repeat(20_000)}; `
  const line =
    'false; versions use 22; hello; echo ${PATH%%:*} $CHOSEN "[$ANTHROPIC_API_KEY]"; echo a >f; cd .; ls; cat f'
  const options = { ...USER, settings: { env: { CHOSEN: 'settings' } } }
  const { texts } = await withBashrc(BASHRC).use([bash(line), bash(long + line)], options)
  expect(texts).toEqual(Array(2).fill('22 /opt/tool a b\nhi\n/opt/tool/bin settings []\nf\na'))
})

test('~/.bashrc is not read without the user source', async () => {
  const p = withBashrc('touch ~/was-read')
  await p.use([bash('true')], { settingSources: ['project'] })
  expect(p.exists('~/was-read')).toBe(false)
})

test.each(['exit', 'exec sh'])('a ~/.bashrc that ends with `%s` is left out, and reported', async (text) => {
  const warnings = []
  const { texts } = await withBashrc(text).use([bash('echo ran')], { ...USER, stderr: (line) => warnings.push(line) })
  expect([texts, warnings.join()]).toEqual([['ran'], expect.stringContaining('~/.bashrc')])
})

test('what SessionStart hooks write to CLAUDE_ENV_FILE reaches commands, in order, as does the session id', async () => {
  const hooks = onStart(
    `sleep 0.05; echo "export A=1 FROM_HOOK=$CLAUDE_CODE_SESSION_ID; set -e" >>"$CLAUDE_ENV_FILE"`,
    `printf 'export A="$A 2"\\r\\nunset GIT_EDITOR\\r\\n' >"$CLAUDE_ENV_FILE"`,
  )
  const line = 'false; echo "$A|$GIT_EDITOR|$FROM_HOOK|$CLAUDE_CODE_SESSION_ID"'
  const { texts, messages } = await project().use([bash(line)], hooks)
  const id = messages.at(-1).session_id
  expect(texts).toEqual([`1 2||${id}|${id}`])
})

test('the script that CLAUDE_ENV_FILE names may have a BOM and CRLF, and a missing one is reported', async () => {
  const p = project()
  writeFileSync(p.path('env.sh'), '\uFEFFexport A=1\r\nf() {\r\n  echo "[$A]"\r\n}\r\n')
  const warnings = []
  const naming = (file) => ({ env: { ...p.env, CLAUDE_ENV_FILE: file }, stderr: (line) => warnings.push(line) })
  expect((await p.use([bash('f')], naming('env.sh'))).texts).toEqual(['[1]'])
  expect(warnings).toEqual([])
  await p.use([bash('true')], naming('absent.sh'))
  expect(warnings.join()).toMatch(/absent\.sh.*ENOENT/)
})

test('colour codes are removed, even when split between two writes', async () => {
  const line = String.raw`printf '\033[1;3'; sleep 0.05; printf '1mré\033[0m \033]8;;http://a\033\\d\033(B\1'`
  expect((await project().use([bash(line)])).texts).toEqual(['ré d\x01'])
})

const WAITS = 'echo first; touch began; until [ -e go ]; do sleep 0.01; done; echo second; exit 3'
const WITH_OUTPUT = { tools: ['Bash', 'TaskOutput'] }
const outputOf = (request, more) =>
  calls('TaskOutput', { task_id: JSON.stringify(request.body.messages).match(/as task (\w+)/)[1], ...more })

test('TaskOutput waits for a background command, and gives each part of its output once', async () => {
  const p = project()
  const { texts, failed } = await p.use(
    [
      bash(WAITS, { run_in_background: true }),
      async (request) => {
        await until(() => p.exists('began'))
        return outputOf(request, { timeout: 200 })
      },
      (request) => {
        writeFileSync(p.path('go'), '')
        return outputOf(request)
      },
      calls('TaskOutput', { task_id: 'absent' }),
    ],
    WITH_OUTPUT,
  )
  expect(texts.slice(1, 3)).toEqual([
    expect.stringMatching(/running\.\nfirst$/),
    expect.stringMatching(/code 3\nsecond$/),
  ])
  expect(failed).toEqual([false, false, false, true])
})

test('a model that ends its reply to wait is told that this would kill the command, and can still wait', async () => {
  const p = project()
  const wait = (request) => {
    expect(JSON.stringify(request.body.messages.at(-1))).toContain('still running')
    writeFileSync(p.path('go'), '')
    return outputOf(request)
  }
  const { messages } = await p.use([bash(WAITS, { run_in_background: true }), says('I will wait.'), wait], WITH_OUTPUT)
  expect(systemMessages(messages, 'task_notification')).toMatchObject([{ status: 'failed' }])
  expect(messages.filter(({ type }) => type === 'result')).toHaveLength(1)
})

test('a script or a recording with no reply for that warning repeats its answer', async () => {
  const p = project()
  const file = p.path('~/recording.json')
  const allowed = { tools: ['Bash'], allowedTools: ['Bash'] }
  const masks = { ignore: [/\bb[0-9a-f]{8}\b/g] }
  const script = scriptedModel([bash('sleep 600', { run_in_background: true }), says('It runs.')])
  const recording = recordModel(file, { ...script.options, ...masks })
  expect((await p.run([], { ...allowed, ...recording.options })).result.result).toBe('It runs.')
  await recording.save()

  const cassette = JSON.parse(readFileSync(file, 'utf8'))
  expect(cassette.exchanges.splice(2)).toHaveLength(1)
  writeFileSync(file, JSON.stringify(cassette))
  const replay = await replayModel(file, masks)
  expect((await p.run([], { ...allowed, ...replay.options })).result.result).toBe('It runs.')
  replay.expectScriptUsedUp()
})

test('Bash does not recommend the background where it is turned off', async () => {
  const p = project()
  const { model } = await p.run([says('ok')], { env: { ...p.env, CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: '1' } })
  const { description } = model.requests[0].body.tools.find(({ name }) => name === 'Bash')
  expect(description).toContain('run_in_background is turned off')
  expect(description).not.toContain('Start servers')
})
