import { execFileSync } from 'node:child_process'
import { writeFile } from 'node:fs/promises'
import { calls, says } from 'agent-kernel/testing'
import { describe, expect, test } from 'vitest'
import { VERSION } from '../../src/util/version.js'
import { stdio } from '../mcp/support.js'
import { isRunning, until } from '../support/index.js'
import { framesOf, program } from './program.js'

const promptOf = (request) => request.body.messages.at(-1).content.at(-1).text

describe('input and output', () => {
  test('the prompt is the argument, stdin or both, and only the answer is printed', async () => {
    const { run, model } = await program([[says('Looking.'), calls('Glob', { pattern: '*' })], says('a'), says('b')])
    expect(await run(['-p', 'ARGUMENT'], 'PIPED')).toEqual({ code: 0, stdout: 'a\n', stderr: '' })
    expect(await run(['-p'], Buffer.from('\ufeffcafé', 'utf16le'))).toMatchObject({ code: 0, stdout: 'b\n' })
    expect([promptOf(model.requests[0]), promptOf(model.requests[2])]).toEqual(['ARGUMENT\nPIPED', 'café'])
  })

  test('a stdin that stays open and silent is given up, with a warning', async () => {
    const { start } = await program([says('done')])
    const { code, stdout, stderr } = await start(['-p', 'go']).ended
    expect([code, stdout]).toEqual([0, 'done\n'])
    expect(stderr).toMatch(/Nothing came on stdin/)
  })

  test('json is the result, or with --verbose every message; stream-json is a message on each line', async () => {
    const { run } = await program([says('one'), says('two'), says('three\nlines')])
    const printed = async (...flags) => (await run(['-p', 'go', '--output-format', ...flags])).stdout
    expect(JSON.parse(await printed('json'))).toMatchObject({ type: 'result', result: 'one' })
    const all = JSON.parse(await printed('json', '--verbose'))
    expect(all.map(({ type }) => type)).toEqual(['system', 'assistant', 'result'])
    const lines = framesOf(await printed('stream-json', '--include-partial-messages'))
    expect(lines.some(({ type }) => type === 'stream_event')).toBe(true)
    expect(lines.at(-1).result).toBe('three\nlines')
  })

  test('with --json-schema the text is the structured answer', async () => {
    const { run } = await program([calls('StructuredOutput', { n: 3 })], { 'schema.json': { type: 'object' } })
    expect((await run(['-p', 'go', '--json-schema', 'schema.json'])).stdout).toBe('{"n":3}\n')
  })

  test('an error result is one line and exit code 1', async () => {
    const { run } = await program([calls('Glob', { pattern: '*' }), { status: 400, message: 'REFUSED' }])
    expect(await run(['-p', 'go', '--max-turns', '1'])).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/^Error: Reached maximum number of turns \(1\).*\n$/),
    })
    const failed = await run(['-p', 'go'])
    expect(failed).toEqual({ code: 1, stdout: expect.stringMatching(/^Error: .*REFUSED.*\n$/), stderr: '' })
  })

  test('a resumed session keeps its system prompt, unless it is given one', async () => {
    const { run, model } = await program([says('FIRST'), says('b'), says('c')])
    await run(['-p', 'one', '--system-prompt', 'OLD'])
    await run(['-p', 'two', '-c'])
    await run(['-p', 'three', '-c', '--append-system-prompt', 'MORE', '--system-prompt', 'NEW'])
    expect(model.requests[1].text).toMatch(/^OLD.*FIRST/s)
    expect(model.requests[2].text).toMatch(/^NEW\s+MORE.*FIRST/s)
  })

  test('a list is split at commas or given as words, and a file of servers has its variables expanded', async () => {
    const touch = (name) => calls('Bash', { command: `touch ${name}` })
    const { run, model, exists } = await program([touch('a'), touch('b'), calls('mcp__s__about'), says('done')], {
      'servers.json': `\ufeff${JSON.stringify({ mcpServers: { s: stdio({ tools: ['about'] }, '${WORD}') } })}\r\n`,
    })
    const rules = ['--allowedTools', 'Bash(touch *),Read', 'mcp__s', '--disallowed-tools=Bash(touch b)']
    await run(['-p', 'go', ...rules, '--tools', 'Bash', '--mcp-config', 'servers.json'], '', { WORD: 'expanded' })
    expect([exists('a'), exists('b')]).toEqual([true, false])
    expect(model.requests[0].toolNames).toEqual(['Bash', 'mcp__s__about'])
    expect(JSON.parse(model.lastToolResults()[0].text).args).toEqual(['expanded'])
  })

  test("settings may come through a pipe, as a shell's <(command) gives them", async () => {
    const { run, model, path } = await program([says('done')])
    execFileSync('mkfifo', [path('pipe')])
    const settings = JSON.stringify({ permissions: { deny: ['Bash'] } })
    await Promise.all([
      run(['-p', 'go', '--settings', 'pipe', '--tools', 'Bash,Read']),
      writeFile(path('pipe'), settings),
    ])
    expect(model.requests[0].toolNames).toEqual(['Read'])
  })

  test('--help names each command, and --version starts with no number', async () => {
    const { run } = await program()
    const help = await run(['--help'])
    expect(help).toMatchObject({ code: 0, stderr: '' })
    expect(help.stdout).toMatch(/review.*\n {2}serve .*sessions.*doctor.*worker.*--max-budget-usd/s)
    expect(await run(['-v'])).toEqual({ code: 0, stdout: `agent-kernel ${VERSION}\n`, stderr: '' })
  })
})

describe('bad input', () => {
  test.for([
    [['-p'], /There is no prompt/],
    [['-p', '--allowedTools', 'Read', 'swallowed'], /ahead of any flag that takes a list/],
    [['-p', 'two', 'words'], /Put it in quotes/],
    [['-p', '---\ntitle: A task'], /Give it last, after --/],
    [['-p', 'go', '--resume', ''], /--resume: The id is empty/],
    [['reveiw', 'src'], /Did you mean review/],
    [['-p', 'go', '--max-turn', '3'], /unknown option.*--max-turns/],
    [['-p', 'go', '--model'], /--model.*argument missing/],
    [['-p', 'go', '--max-budget-usd', '$2'], /--max-budget-usd: .* a number above 0/],
    [['-p', 'go', '--permission-mode', 'yolo'], /--permission-mode: .*acceptEdits/],
    [['-p', 'go', '--output-format', 'xml'], /text, json, stream-json/],
    [['-p', 'go', '--settings', 'missing.json'], /missing\.json, but no file is there/],
    [['-p', 'go', '--mcp-config', 'missing.json'], /--mcp-config: There is no file at/],
    [['-p', 'go', '--agents', '{"a": 1,}'], /--agents: .*no comma before/],
    [['-p', 'go', '--system-prompt-file', '/dev/zero'], /longer than 32 MiB/],
    [['-p', 'go', '--resume', 'lost\x1b[2J\nsession'], /No conversation found with session ID: lost session/],
    [['-p', 'go', '--permission-prompt-tool', 'stdio'], /--input-format stream-json/],
    [['--input-format', 'stream-json', '--output-format', 'json'], /needs --output-format stream-json/],
  ])('%j gives one line and exit code 1, before any request', async ([args, reason]) => {
    const { run, model } = await program()
    const { code, stdout, stderr } = await run(args)
    expect(stderr).toMatch(/^agent-kernel: .*\n$/)
    expect(stderr).toMatch(reason)
    expect([code, stdout, model.requests]).toEqual([1, '', []])
  })

  test('a prompt that is too long is refused', async () => {
    const { run } = await program()
    const ended = await run(['-p'], Buffer.alloc(33 * 2 ** 20, 'a'))
    expect(ended).toEqual({ code: 1, stdout: '', stderr: 'agent-kernel: The prompt on stdin is longer than 32 MiB.\n' })
  })
})

describe('being stopped', () => {
  const SLEEP = { command: 'echo $$ > pid; exec sleep 600' }

  test.for([
    ['SIGINT', 130],
    ['SIGTERM', 143],
    ['SIGHUP', 129],
  ])('%s ends the command that is running, and exits with %i', async ([signal, code]) => {
    const { start, exists, read } = await program([calls('Bash', SLEEP)])
    const { child, ended } = start(['-p', 'go', '--allowedTools', 'Bash'])
    child.stdin.end()
    await until(() => exists('pid') && read('pid'))
    child.kill(signal)
    expect(await ended).toEqual({ code, stdout: '', stderr: '' })
    await until(() => !isRunning(Number(read('pid'))))
  })

  test('a closed pipe gives one line and exit code 141, and leaves no child', async () => {
    const { start, model, exists, read } = await program([calls('Bash', { ...SLEEP, run_in_background: true })])
    const { child, ended } = start(['-p', 'go', '--allowedTools', 'Bash', '--output-format', 'stream-json'])
    async function closeThenAnswer() {
      await until(() => exists('pid') && read('pid'))
      child.stdout.destroy()
      return calls('Bash', { command: 'sleep 600' })
    }
    model.script([closeThenAnswer], ({ toolResults }) => toolResults.length > 0)
    child.stdin.end()
    const stderr = 'agent-kernel: The output cannot be written: its reader has closed the pipe.\n'
    expect(await ended).toMatchObject({ code: 141, stderr })
    await until(() => !isRunning(Number(read('pid'))))
  })
})
