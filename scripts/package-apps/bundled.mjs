// The application that check-package.mjs bundles. Each call has the kernel load a library on first use, which is what
// a bundler is most likely to break.
import assert from 'node:assert/strict'
import { mkdir, writeFile } from 'node:fs/promises'
import { createSdkMcpServer, query, tool } from 'agent-kernel'
import { calls, says, scriptedModel } from 'agent-kernel/testing'
import { z } from 'zod'

// CommonJS has no top-level await.
async function main() {
  await mkdir('.claude/skills/greet', { recursive: true })
  await writeFile('.claude/skills/greet/SKILL.md', '---\ndescription: >\n  Greets\n---\nSay hello.\n')
  await writeFile('.claude/settings.local.json', '{ "model": }')
  await writeFile('notes.txt', 'one needle\n')

  const double = tool('double', 'Doubles', { n: z.number() }, async ({ n }) => ({ content: [says(`is ${n * 2}`)] }))

  const model = scriptedModel([
    calls('Grep', { pattern: 'needle', output_mode: 'content' }),
    calls('Read', { file_path: 'notes.txt' }),
    calls('Edit', { file_path: 'notes.txt', old_string: 'one', new_string: 'two' }),
    calls('Bash', { command: 'echo "$(<notes.txt)"' }),
    calls('Skill', { skill: 'greet' }),
    calls('mcp__app__double', { n: 21 }),
    // So many that they are compared on a thread.
    calls('StructuredOutput', { ids: Array.from({ length: 8000 }, (_, id) => id) }),
  ])
  const server = await model.listen()

  let warnings = ''
  const options = {
    env: { ...process.env, ...server.env },
    mcpServers: { app: createSdkMcpServer({ name: 'app', tools: [double] }) },
    allowedTools: ['Edit', 'Bash', 'Skill', 'mcp__app'],
    disallowedTools: ['Read(*.pem)', 'Bash(rm *)'],
    outputFormat: { type: 'json_schema', schema: { type: 'object', properties: { ids: { uniqueItems: true } } } },
    stderr: (text) => {
      warnings += text
    },
  }
  try {
    for await (const _ of query({ prompt: 'Go.', options }));
  } finally {
    await server.close()
  }

  model.expectScriptUsedUp()
  const { text, toolResults } = model.requests.at(-1)
  assert.deepEqual(
    toolResults.filter(({ isError }) => isError),
    [],
  )
  for (const part of ['notes.txt:1:one needle', 'two needle', 'Say hello.', 'is 42'])
    assert.ok(text.includes(part), part)
  assert.match(warnings, /settings\.local\.json:1:12/)
}

void main()
