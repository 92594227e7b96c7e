import { cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join, resolve } from 'node:path'
import * as kernel from 'agent-kernel'
import * as testing from 'agent-kernel/testing'
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { drain, project } from '../support/index.js'
import { FILES, runTour, tourModel } from './samples.mjs'
import { samplePath } from './support.js'

/** A word from each kind of built-in text, and what a later release might say instead. */
const REWORDINGS = [
  ['You are a software engineering agent', 'You are a programmer'],
  ['Another agent gave you this task', 'This task is from another agent'],
  ['You explore a codebase', 'You search code'],
  ['Any task of several steps', 'Anything'],
  ['Values of subagent_type', 'Subagents'],
  ['When one of these skills fits', 'If a skill suits'],
  ['Follow these instructions', 'Keep to these rules'],
  ['Working directory: ', 'Folder: '],
  ['Plan mode is on', 'You are planning'],
  ['Your reply hit the output limit', 'You were cut off'],
  ['Stop the task for a moment', 'Pause'],
  ['The earlier part of this conversation', 'What came before'],
  ['system-reminder>', 'note>'],
  [/\bdescription: "(?=[A-Z])/g, 'description: "Reworded. '],
]

let scratch
let reworded

/** A copy of the build with other words, as a later release would be. */
async function loadRewordedRelease() {
  cpSync('dist', scratch, { recursive: true, filter: (path) => !path.endsWith('types') })
  writeFileSync(join(scratch, 'package.json'), '{"type":"module"}')
  const unused = new Set(REWORDINGS)
  for (const name of readdirSync(join(scratch, 'chunks'))) {
    const path = join(scratch, 'chunks', name)
    let code = readFileSync(path, 'utf8')
    if (code.includes('FORMER_WORDING')) continue
    for (const pair of REWORDINGS) {
      const before = code
      code = code.replaceAll(...pair)
      if (code !== before) unused.delete(pair)
    }
    writeFileSync(path, code)
  }
  expect([...unused]).toEqual([])
  return { kernel: await import(join(scratch, 'index.js')), testing: await import(join(scratch, 'testing.js')) }
}

beforeAll(async () => {
  // Under node_modules, so that the copy finds its dependencies.
  mkdirSync('node_modules/.cache', { recursive: true })
  scratch = mkdtempSync(resolve('node_modules/.cache/agent-kernel-'))
  reworded = await loadRewordedRelease()
})
afterAll(() => rmSync(scratch, { recursive: true, force: true }))

async function record(masks) {
  const { cwd, env, path } = project(FILES)
  const file = path('~/recording.json')
  const model = testing.recordModel(file, { ...tourModel(testing, cwd).options, placeholders: { cwd }, ...masks })
  await runTour(kernel, { cwd, env, ...model.options })
  await model.save()
  return file
}

async function replay(file, { release = { kernel, testing }, files, options, texts, masks, alter = (same) => same }) {
  const { cwd, env } = project({ ...FILES, ...files })
  const model = await release.testing.replayModel(file, { placeholders: { cwd }, ...masks })
  const { provider: real } = model.options
  const provider = { ...real, stream: (request, onEvent) => real.stream(alter(request), onEvent) }
  const result = await runTour(release.kernel, { cwd, env, provider, ...options }, texts).finally(
    model.expectScriptUsedUp,
  )
  return result.result
}

describe.each([
  ['of 0.1.0', async () => samplePath('recording.json')],
  ['made today', record],
])('a recording %s', (_, recording) => {
  // If this fails after a built-in text was added or a tool's message changed, see "Built-in texts" in CONTRIBUTING.md.
  test('replays', async () => {
    expect(await replay(await recording(), {})).toBe('Buy more.')
  })

  test('replays on a release with other prompts, reminders and tool descriptions', async () => {
    const sent = []
    const alter = (request) => sent.push(JSON.stringify(request)) && request
    expect(await replay(await recording(), { release: reworded, alter })).toBe('Buy more.')
    for (const [, words] of REWORDINGS.slice(0, -1)) expect(sent.join()).toContain(words)
    expect(sent.join()).toContain('Reworded.')
  })

  test('replays when built-in tools have new fields and another order', async () => {
    const widen = (tool) => (tool.name === 'Read' ? { ...tool, input_schema: { properties: { more: {} } } } : tool)
    const alter = (request) => ({ ...request, tools: request.tools.map(widen).reverse() })
    expect(await replay(await recording(), { alter })).toBe('Buy more.')
  })
})

describe('a replay on a reworded release notices', () => {
  const replayOld = (change) => replay(samplePath('recording.json'), { release: reworded, ...change })

  test.each([
    'prompt',
    'append',
    'agentPrompt',
    'agentDescription',
    'hookContext',
    'refusal',
    'toolDescription',
    'toolResult',
    'focus',
  ])("a change in the program's %s", async (name) => {
    await expect(replayOld({ texts: { [name]: 'CHANGED' } })).rejects.toThrow(/sent: .*CHANGED/)
  })

  test.each(Object.keys(FILES))('a change in %s', async (name) => {
    await expect(replayOld({ files: { [name]: `${FILES[name]}CHANGED\n` } })).rejects.toThrow(/sent: .*CHANGED/)
  })

  test.each([
    { disallowedTools: ['Write'] },
    { systemPrompt: 'You run a bookshop.' },
    { permissionMode: 'plan' },
    { planModeInstructions: 'Ask first.' },
    { hooks: {} },
    { effort: 'low' },
    { outputFormat: { type: 'json_schema', schema: { type: 'object' } } },
  ])('the option %j', async (options) => {
    await expect(replayOld({ options })).rejects.toThrow(/first differs/)
  })
})

test('a built-in tool that is newer than the recording is passed over', async () => {
  const file = await record()
  const withoutGlob = readFileSync(file, 'utf8').replace(/"Glob",\s*/g, '')
  writeFileSync(file, withoutGlob)
  expect(await replay(file, {})).toBe('Buy more.')
})

test('patterns that also match built-in texts do not tie a recording to them', async () => {
  const masks = { ignore: [/\d+/, /\bthe\b/] }
  expect(await replay(await record(masks), { release: reworded, masks })).toBe('Buy more.')
})

test("a recording does not hold auto mode's prompt, and replays", async () => {
  const { options, path, read } = project()
  async function run(model) {
    const all = { ...options, ...model.options, permissionMode: 'auto' }
    return (await drain(kernel.query({ prompt: 'Tidy up.', options: all }))).result.result
  }
  const { calls, says, scriptedModel } = testing
  const real = scriptedModel([calls('Bash', { command: 'make clean' }), says('No verdict.'), says('Refused.')])
  const recorder = testing.recordModel(path('~/auto.json'), real.options)
  await run(recorder)
  await recorder.save()

  const [{ text: prompt }] = real.requests[1].body.system
  expect(read('~/auto.json')).not.toContain(prompt.slice(0, 40))
  expect(await run(await testing.replayModel(path('~/auto.json')))).toBe('Refused.')
})
