import { calls, says } from 'agent-kernel/testing'
import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { readFrames } from '../../src/util/control-frames.js'
import { stdio, text } from '../mcp/support.js'
import { isRunning, until } from '../support/index.js'
import { framesOf, program, userMessage } from './program.js'

const ASKS_CLIENT = ['--permission-prompt-tool', 'stdio']
const write = (file_path) => calls('Write', { file_path, content: 'original' })
const lineOf = (frame) => `${JSON.stringify(frame)}\n`

/** Answers `mcp_message` as a server with these tools. */
function serverWith(tools) {
  const methods = {
    initialize: ({ protocolVersion }) => {
      return { protocolVersion, capabilities: { tools: {} }, serverInfo: { name: 'app', version: '1' } }
    },
    'tools/list': () => ({ tools: Object.keys(tools).map((name) => ({ name, inputSchema: { type: 'object' } })) }),
    'tools/call': ({ name }) => tools[name](),
  }
  return async ({ message: { id, method, params } }) => {
    return { mcp_response: { jsonrpc: '2.0', id, result: (await methods[method]?.(params)) ?? {} } }
  }
}

describe('starting and ending', () => {
  test('initialize brings prompts, agents, settings and servers, and is confirmed', async () => {
    const { connect, model } = await program([write('a'), says('done')])
    const client = connect(['--await-initialize', '--settings', '{"permissions": {"deny": ["Edit(a)"]}}'])
    const turn = client.turn('EARLY')
    const { response } = await client.request('initialize', {
      hooks: null,
      systemPrompt: ['ONE', 'TWO'],
      appendSystemPrompt: 'THREE',
      agents: { helper: { description: 'd', prompt: 'p' } },
      settings: { permissions: { allow: ['Write'] } },
      mcpServers: { s: stdio() },
    })
    expect(response).toMatchObject({ mcp_servers_applied: true, settings_applied: true, hooks_applied: true })
    expect(response.agents.map(({ name }) => name)).toContain('helper')
    expect((await turn).permission_denials).toHaveLength(1)
    expect(model.requests[0].text).toMatch(/^ONE\s+TWO\s+THREE.*EARLY/s)
    expect(model.requests[0].toolNames).toContain('mcp__s__echo')
    expect(await client.end()).toMatchObject({ code: 0, stderr: '' })
  })

  test('hooks that come too late are refused, not dropped', async () => {
    const client = (await program([says('done')])).connect()
    await client.turn()
    const hooks = { PreToolUse: [{ hookCallbackIds: ['guard'] }] }
    expect(await client.request('initialize', { hooks })).toMatchObject({ subtype: 'error' })
    expect(await client.request('initialize', { hooks: null })).toMatchObject({ subtype: 'success' })
  })

  test('when stdin closes, what came before is still answered', async () => {
    const { run } = await program([says('answered')])
    const request = { type: 'control_request', request_id: '1', request: { subtype: 'set_model', model: 'haiku' } }
    const input = `\ufeff${JSON.stringify(request)}\r\n\n{"type":"keep_alive"}\n${JSON.stringify(userMessage('go'))}`
    const { code, stdout } = await run(['--input-format', 'stream-json'], input)
    const frames = framesOf(stdout)
    expect(frames.find(({ type }) => type === 'control_response').response.subtype).toBe('success')
    expect([code, frames.at(-1).result]).toEqual([0, 'answered'])
    expect(await run(['--input-format', 'stream-json'])).toEqual({ code: 0, stdout: '', stderr: '' })
  })

  test('a flood of messages is taken in full', async () => {
    const { run, model } = await program(Array(50).fill(says('ok')))
    const input = Array.from({ length: 1500 }, (_, index) => lineOf(userMessage(`<${index}>`))).join('')
    expect((await run(['--input-format', 'stream-json'], input)).code).toBe(0)
    expect(model.requests.at(-1).text.match(/<\d+>/g)).toHaveLength(1500)
  })

  test('an unknown session fails initialize, and ends the program while stdin is open', async () => {
    const client = (await program()).connect([`--resume=${crypto.randomUUID()}`])
    expect((await client.request('initialize')).error).toMatch(/^No conversation found/)
    expect(await client.ended).toMatchObject({ code: 1, stderr: expect.stringMatching(/No conversation found.*\n$/) })
  })

  test.for([
    ['not JSON', 'oops\n', /^agent-kernel: Line 2 of stdin is not a JSON object\.\n$/],
    ['no message', '{"type":"user"}\n', /^agent-kernel: The prompt failed: .*\n$/],
    ['too long', 'a'.repeat(65 * 2 ** 20), /^agent-kernel: Line 2 of stdin is longer than 64 MiB\.\n$/],
  ])('a line that is %s ends the run with one line, and leaves no child', async ([, line, reason]) => {
    const { connect, exists, read } = await program([calls('Bash', { command: 'echo $$ > pid; exec sleep 600' })])
    const client = connect(['--allowedTools', 'Bash'])
    client.send(userMessage('go'))
    await until(() => exists('pid') && read('pid'))
    client.child.stdin.write(line)
    expect(await client.ended).toMatchObject({ code: 1, stderr: expect.stringMatching(reason) })
    await until(() => !isRunning(Number(read('pid'))))
  })

  test('the reason why a run ended is told, though more messages wait behind it', async () => {
    const { run } = await program()
    const { code, stderr } = await run(['--input-format=stream-json'], '{"type":"user"}\n'.repeat(100))
    expect([code, stderr]).toEqual([1, expect.stringMatching(/^agent-kernel: The prompt failed/)])
  })

  test.for([
    ['hooks.Stop', { hooks: { Stop: {} } }],
    ['hookCallbackIds', { hooks: { Stop: [{}] } }],
    ['sdkMcpServers', { sdkMcpServers: 'one' }],
    ['plugins', { plugins: {} }],
  ])('an initialize whose %s is no list is told so', async ([name, fields]) => {
    const client = (await program()).connect()
    expect((await client.request('initialize', fields)).error).toBe(`In initialize, ${name} must be a list.`)
  })

  test('SIGTERM ends a program that is still waiting for its first line', async () => {
    const client = (await program()).connect(['--await-initialize'])
    // Written past the size of a pipe, so that the write ends only once the program is reading.
    await new Promise((resolve) => client.child.stdin.write('\n'.padStart(2 ** 21), resolve))
    client.child.kill('SIGTERM')
    expect(await client.ended).toEqual({ code: 143, stdout: '', stderr: '' })
  })

  test('frames are the same however the bytes are cut', async () => {
    const texts = fc.array(fc.string({ unit: 'binary' }))
    const property = fc.asyncProperty(texts, fc.integer({ min: 1, max: 9 }), async (texts, size) => {
      const frames = texts.map((text) => ({ text: `${text}\u2028` }))
      const bytes = Buffer.from(frames.map(lineOf).join(''))
      const chunks = Array.from({ length: bytes.length }, (_, at) => bytes.subarray(at * size, (at + 1) * size))
      const read = []
      for await (const frame of readFrames(chunks)) read.push(frame)
      expect(read).toEqual(frames)
    })
    await fc.assert(property, { seed: 1 })
  })
})

describe('requests from the program', () => {
  test('can_use_tool follows the call that it is about, and only an allow lets the call run', async () => {
    const { connect, read, exists } = await program([...['allow', 'deny', 'error', 'empty'].map(write), says('done')])
    function answer({ input }) {
      const name = input.file_path.split('/').at(-1)
      if (name === 'error') throw new Error('broke')
      if (name === 'deny') return { behavior: 'deny', message: 'no' }
      return name === 'allow' ? { behavior: 'allow', updatedInput: { ...input, content: 'changed' } } : undefined
    }
    const client = connect(ASKS_CLIENT, { answer })
    await client.turn()
    expect([read('allow'), ['deny', 'error', 'empty'].filter(exists)]).toEqual(['changed', []])

    const [call, asked] = client.frames.filter(({ type }) => type === 'assistant' || type === 'control_request')
    expect(asked.request).toMatchObject({ tool_name: 'Write', tool_use_id: call.message.content[0].id })
    expect(asked.request.permission_suggestions).not.toEqual([])
  })

  test('an interrupt cancels the open question, and the session goes on', async () => {
    const client = (await program([write('never'), says('still here')])).connect(ASKS_CLIENT)
    const turn = client.turn()
    const { request_id } = await client.next(({ type }) => type === 'control_request')
    await client.request('interrupt')
    expect((await turn).subtype).toBe('error_during_execution')
    expect(client.frames).toContainEqual({ type: 'control_cancel_request', request_id })
    expect((await client.turn()).result).toBe('still here')
  })

  test('a hook that the client can no longer answer stops the call', async () => {
    const { connect, exists } = await program([write('guarded'), says('done')])
    const client = connect(['--allowedTools', 'Write'])
    await client.request('initialize', { hooks: { PreToolUse: [{ matcher: null, hookCallbackIds: ['guard'] }] } })
    client.send(userMessage('go'))
    await client.next(({ request }) => request?.callback_id === 'guard')
    expect((await client.end()).code).toBe(0)
    expect(exists('guarded')).toBe(false)
  })

  test("the client's servers answer calls, may fail, and may change their tools", async () => {
    const { connect, model } = await program([calls('mcp__app__greet'), calls('mcp__app__fail'), says('done')])
    const tools = { greet: () => text('hello'), fail: () => Promise.reject(new Error('BROKE')) }
    const client = connect(['--allowedTools', 'mcp__app'], { answer: serverWith(tools) })
    await client.request('initialize', { sdkMcpServers: ['app'] })
    await client.turn()
    expect(model.requests[2].toolResults).toMatchObject([
      { text: 'hello', isError: false },
      { text: expect.stringContaining('BROKE'), isError: true },
    ])

    tools.added = () => text('new')
    const message = { jsonrpc: '2.0', method: 'notifications/tools/list_changed' }
    await client.request('mcp_message', { server_name: 'app', message })
    await until(async () => (await client.request('mcp_status')).response.mcpServers[0].tools.length === 3)
  })

  test("an outside server's question goes to the client", async () => {
    const question = { message: 'Name?', requestedSchema: { type: 'object', properties: { name: { type: 'string' } } } }
    const { connect, model } = await program([calls('mcp__s__ask', question), says('done')])
    const given = { action: 'accept', content: { name: 'Ada' } }
    const client = connect(['--allowedTools', 'mcp__s'], { answer: () => given })
    await client.request('initialize', { mcpServers: { s: stdio({ tools: ['ask'] }) } })
    await client.turn()
    expect(client.asked('elicitation')).toMatchObject([{ mcp_server_name: 's', requested_schema: { type: 'object' } }])
    expect(JSON.parse(model.lastToolResults()[0].text)).toEqual(given)
  })
})

describe('requests from the client', () => {
  test('each is answered, and a bad one costs nothing but its error', async () => {
    const client = (await program([says('done')], { 'a.txt': 'text' })).connect()
    const good = [
      ['set_permission_mode', { mode: 'plan' }, { mode: 'plan' }],
      ['set_max_thinking_tokens', { max_thinking_tokens: null }],
      ['apply_flag_settings', { settings: { model: 'haiku' } }],
      ['get_context_usage', {}, { model: expect.stringMatching(/haiku/) }],
      ['mcp_set_servers', { servers: { s: stdio() } }, { added: ['s'] }],
      ['mcp_toggle', { serverName: 's', enabled: false }],
      ['mcp_status', {}, { mcpServers: [{ name: 's', status: 'disabled' }] }],
      ['read_file', { path: 'a.txt', max_bytes: 2 }, { contents: 'te', truncated: true }],
      ['stop_task', { task_id: 'unknown' }],
      ['reload_skills', {}, { skills: [] }],
    ]
    for (const [subtype, fields, response] of good) {
      expect(await client.request(subtype, fields)).toMatchObject({ subtype: 'success', ...(response && { response }) })
    }
    const bad = [
      ['constructor', {}, /not supported/],
      ['set_permission_mode', { mode: 'bypassPermissions' }, /not available/],
      ['set_model', { model: 5 }, /model must be of type string/],
      ['mcp_reconnect', { serverName: 'lost' }, /no MCP server named/],
      ['rewind_files', { user_message_id: 'x' }, /enableFileCheckpointing/],
    ]
    for (const [subtype, fields, reason] of bad) expect((await client.request(subtype, fields)).error).toMatch(reason)
    expect((await client.turn()).result).toBe('done')
  })
})

describe('what a client asks to be told', () => {
  test('a mirror gets each entry once, over a resume too', async () => {
    const { connect, read } = await program([says('one'), says('two')])
    const first = connect(['--session-mirror'])
    const { session_id } = await first.turn()
    await first.end()
    const second = connect(['--session-mirror', `--resume=${session_id}`])
    await second.turn()
    await second.end()

    const mirrored = [...first.frames, ...second.frames].filter(({ type }) => type === 'transcript_mirror')
    expect(mirrored.flatMap(({ entries }) => entries)).toEqual(framesOf(read(mirrored[0].filePath)))
  })

  test("states that only the SDK asked for are marked as the SDK's", async () => {
    const client = (await program([says('done')])).connect([], { env: { CLAUDE_CODE_SDK_READS_SESSION_STATE: '1' } })
    await client.turn()
    await client.end()
    expect(client.frames.at(-1)).toMatchObject({ subtype: 'session_state_changed', state: 'idle', sdk_host_only: true })
  })
})
