import { calls, says } from 'agent-kernel/testing'
import { expect, test, vi } from 'vitest'
import { kindsOf, write } from '../loop/support.js'
import { isRunning, project, systemMessages, until } from '../support/index.js'

const withCommand = (event, command, more = {}) => ({
  permissionMode: 'acceptEdits',
  settings: { hooks: { [event]: [{ hooks: [{ type: 'command', command, ...more }] }] } },
})
const DENIAL = JSON.stringify({
  hookSpecificOutput: { permissionDecision: 'deny', permissionDecisionReason: 'by JSON' },
})

test("a command gets its input as JSON, and the query's environment without the model's key", async () => {
  const p = project()
  const content = '$(touch expanded) \'"é\n'
  const command = 'cat > input.json; echo "$CLAUDE_PROJECT_DIR|$MINE|$ANTHROPIC_API_KEY" > env'
  await p.play([write('a', content)], {
    ...withCommand('PreToolUse', command),
    env: { ...p.env, MINE: 'mine', ANTHROPIC_API_KEY: 'dummy' },
  })
  expect(JSON.parse(p.read('input.json'))).toMatchObject({ hook_event_name: 'PreToolUse', tool_input: { content } })
  expect([p.read('env'), p.exists('expanded')]).toEqual([`${p.cwd}|mine|\n`, false])
})

test.for([
  ['echo "by exit" >&2; exit 2', {}, 'by exit', /^$/],
  [`echo '${DENIAL}'`, {}, 'by JSON', /^$/],
  [`printf '\\xef\\xbb\\xbf%s\\r\\n' '${DENIAL}'`, {}, 'by JSON', /^$/],
  ['echo chatter', {}, undefined, /^$/],
  [`echo banner; echo '${DENIAL}'`, {}, 'by JSON', /^$/],
  [`cat /dev/stdin >/dev/null && echo '${DENIAL}' >/dev/stdout`, {}, 'by JSON', /^$/],
  ['echo "by name" >/dev/stderr; exit 2', {}, 'by name', /^$/],
  ['sh', { args: ['-c', 'grep -q Write /dev/stdin && echo "with args" >/dev/stderr && exit 2'] }, 'with args', /^$/],
  [`sleep 600 & echo '${DENIAL}'`, {}, 'by JSON', /^$/],
  [`echo '${DENIAL},'`, {}, 'not one JSON object', /not one JSON object/],
  [`echo '${DENIAL}'; exit 1`, {}, undefined, /exited with 1/],
  ['no-such-program', {}, 'exited with 127', /exited with 127/],
  ['no-such-program', { args: [] }, 'exited with 127', /exited with 127/],
  ['no-such-program', { onFailure: 'continue' }, undefined, /exited with 127/],
  ['kill -9 $$', {}, 'exited with 137', /exited with 137/],
  ['true\0', {}, 'hook failed', /hook failed/],
  ['printf {; yes | head -c 2000000', {}, 'longer than 1000000', /longer than/],
  ['true', { type: 'prompt' }, 'its type "prompt" is not supported', /cannot run, because its type "prompt"/],
  ['true', { shell: 'powershell' }, '"powershell" is not bash', /powershell/],
  ['true', { args: 'one' }, 'malformed', /args must be a list/],
  ['true', { statusMessage: 'Checking' }, undefined, /statusMessage has no effect/],
  ['exit 1', { onFailure: 'block' }, 'exited with 1', /exited with 1/],
  ['sleep 600', { timeout: 0.05 }, 'no answer', /no answer/],
  ['sleep 600', { timeout: 0.05, onFailure: 'continue' }, undefined, /no answer/],
])('the guard %j with %j refuses with: %s', async ([command, more, reason, warned]) => {
  const stderr = vi.fn()
  const { results } = await project().play([write('a')], { ...withCommand('PreToolUse', command, more), stderr })
  expect(results[0]).toMatchObject({ isError: reason !== undefined, text: expect.stringContaining(reason ?? '') })
  expect(stderr.mock.calls.join('')).toMatch(warned)
})

test('a command need not read an input that is larger than its pipe', async () => {
  const { failed } = await project().play([write('a', 'x'.repeat(300_000))], withCommand('PreToolUse', 'true'))
  expect(failed).toEqual([false])
})

test.for([
  ['SessionStart', true],
  ['UserPromptSubmit', true],
  ['PostToolUse', false],
])('plain output of %s reaches the model: %s', async ([event, reaches]) => {
  const { model } = await project().play([write('a')], withCommand(event, 'echo plain words'))
  expect(model.requests[1].text.includes('plain words')).toBe(reaches)
})

test('exit code 2 from Stop sends the model back', async () => {
  const { model } = await project().play(
    [says('early')],
    withCommand('Stop', '[ -e seen ] || { touch seen; echo "Not yet." >&2; exit 2; }'),
  )
  expect(model.requests[1].text).toContain('Not yet.')
})

test('what a command leaves running holds nothing up, and ends with the query', async () => {
  const p = project()
  await p.play([], withCommand('Stop', 'sleep 600 & echo $! > pid'))
  await until(() => !isRunning(Number(p.read('pid'))))
})

test('includeHookEvents reports each command', async () => {
  const options = withCommand('PostToolUse', 'echo out; echo err >&2; exit 2')
  const { messages } = await project().play([write('a')], { ...options, includeHookEvents: true })
  const [{ hook_id }] = systemMessages(messages, 'hook_started')
  expect(systemMessages(messages, 'hook_response')).toMatchObject([
    {
      hook_id,
      hook_name: 'PostToolUse:Write',
      hook_event: 'PostToolUse',
      stdout: 'out\n',
      stderr: 'err\n',
      exit_code: 2,
      outcome: 'error',
    },
  ])
  expect(kindsOf((await project().play([write('a')], options)).messages)).not.toContain('hook_started')
})

test('SessionStart commands are always reported, before init', async () => {
  const { messages } = await project().play([], withCommand('SessionStart', 'true'))
  expect(kindsOf(messages).slice(0, 3)).toEqual(['hook_started', 'hook_response', 'init'])
})

test.for([
  ['Bash(git push *)', 'Bash', { command: 'git push origin' }, true],
  ['Bash(git push *)', 'Bash', { command: 'true && git push' }, true],
  ['Bash(git push *)', 'Bash', { command: 'git $WHAT' }, true],
  ['Bash(git push *)', 'Bash', { command: 'git status' }, false],
  ['Bash(git push *)', 'Write', { file_path: 'a', content: '' }, false],
  ['Edit(*.ts)', 'Write', { file_path: 'src/a.ts', content: '' }, true],
  ['Edit(*.ts)', 'Write', { file_path: 'a.md', content: '' }, false],
  ['Edit(*.ts)', 'Write', { file_path: '.git/a.md', content: '' }, false],
  ['Write', 'Write', { file_path: 'a', content: '' }, true],
])('with the condition %s, a command runs for %s %j: %s', async ([rule, name, input, runs]) => {
  const p = project()
  await p.play([calls(name, input)], withCommand('PreToolUse', 'touch ran; exit 2', { if: rule }))
  expect(p.exists('ran')).toBe(runs)
})

test('with args, no shell reads the words', async () => {
  const p = project({ 'hook.cjs': 'require("fs").writeFileSync("args", process.argv.slice(2).join("|"))' })
  const args = ['${CLAUDE_PROJECT_DIR}/hook.cjs', 'two words', '$HOME; *']
  await p.play([], withCommand('Stop', process.execPath, { args }))
  expect(p.read('args')).toBe('two words|$HOME; *')
})

test('an async command is not waited for, and its answer is not read', async () => {
  const p = project()
  const command = 'until [ -e a ]; do sleep 0.02; done; touch ran; exit 2'
  const later = () => until(() => p.exists('ran')).then(() => says('done'))
  const { result } = await p.run([write('a'), later], withCommand('PreToolUse', command, { async: true }))
  expect(result).toMatchObject({ result: 'done', permission_denials: [] })
})
