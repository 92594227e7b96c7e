import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { parseJson } from '../../src/config/json.js'
import { splitFrontMatter } from '../../src/config/project/front-matter.js'
import { Globs } from '../../src/config/project/glob.js'
import { scanMarkdown } from '../../src/config/project/markdown.js'
import { renderSkill } from '../../src/config/project/skill-text.js'
import { checkSettings } from '../../src/config/settings/check.js'
import { createHookSet } from '../../src/config/settings/hooks.js'
import { parseOutput } from '../../src/hooks/output.js'
import { configured } from '../support/project-files.js'
import { scaleRuns, stressTest } from '../support/stress.js'

const seed = 2026
const MARKS = [...'\n\n []{},:"\'`@#*\\a']
const JSON_PIECES = [...MARKS, '"a":', '1', 'null']

/** Each parser, with the pieces that mean something to it. */
const PARSERS = {
  'front matter': {
    pieces: [...MARKS, '- ', ': ', 'tools: ', '&a ', '*a', '<<: ', '!!', '? ', '|', '---', '(', '\t'],
    parse: async (text) => (await splitFrontMatter(`---\ntools: ${text}\n---\nbody`)).front.rules('tools'),
  },
  instructions: { pieces: [...MARKS, '```', '~~~', '<!--', '-->', '\\ ', '>', '.'], parse: scanMarkdown },
  'a skill': {
    pieces: [...MARKS, '!`', '```!\n', '```', '$0', '$ARGUMENTS', '${CLAUDE_', '$('],
    parse: (body) => renderSkill({ body, variables: {} }, '"a b" c', { shell: async () => '', read: async () => '' }),
  },
  globs: { pieces: [...MARKS, '/', '**', '?', '-'], parse: (text) => new Globs().compile([text])('aaaa/aaaa/a.ts') },
  settings: {
    pieces: JSON_PIECES,
    parse: async (text) => checkSettings((await parseJson(`{"hooks": {"Stop": [${text}1]}}`, 'file')).value),
  },
  "a hook's output": { pieces: [...JSON_PIECES, '"decision"'], parse: (text) => parseOutput(text, 'PreToolUse') },
}

/** A refusal is a plain `Error`. A TypeError, or a stack overflow, is a bug. */
async function parseOrRefuse(parse, text) {
  try {
    await parse(text)
  } catch (error) {
    expect(error.name, error.stack).toBe('Error')
  }
}

async function measureCpuMs(parse, text) {
  let least = Infinity
  for (let round = 0; round < 2; round++) {
    const before = process.cpuUsage()
    await parseOrRefuse(parse, text)
    const { user, system } = process.cpuUsage(before)
    least = Math.min(least, (user + system) / 1000)
  }
  return least
}

describe.for(Object.entries(PARSERS))('%s', ([, { pieces, parse }]) => {
  const texts = (maxLength) =>
    fc.array(fc.constantFrom(...pieces), { minLength: 1, maxLength, size: 'max' }).map((parts) => parts.join(''))

  test('is parsed or refused, whatever it holds', async () => {
    const property = fc.asyncProperty(texts(30), (text) => parseOrRefuse(parse, text))
    await fc.assert(property, { seed, numRuns: scaleRuns(1000) })
  })

  stressTest('takes time in proportion to its length', { timeout: 120_000 }, async () => {
    for (const [start, unit, end] of fc.sample(fc.tuple(texts(2), texts(3), texts(2)), { seed, numRuns: 100 })) {
      const measure = (length) => measureCpuMs(parse, start + unit.repeat(length / unit.length) + end)
      const [short, long] = [await measure(7500), await measure(60_000)]
      // Eight times the text. The constant covers garbage collection, and is far below a quadratic pass.
      expect(long, JSON.stringify([start, unit, end])).toBeLessThan(24 * short + 100)
    }
  })
})

test('hooks of any shape pass the check of settings as hooks that run or refuse', () => {
  const odd = fc.jsonValue({ maxDepth: 1 })
  const or = (arbitrary) => fc.oneof(arbitrary, arbitrary, odd)
  const some = (fields) => or(fc.record(fields, { requiredKeys: [] }))
  const type = or(fc.constantFrom('command', 'http', 'prompt', 'constructor', 'unrunnable', 'callback'))
  const hook = some({ type, command: or(fc.string()), url: or(fc.webUrl()), shell: odd, timeout: odd, headers: odd })
  const groups = fc.array(some({ matcher: or(fc.string()), hooks: or(fc.array(hook, { maxLength: 3 })) }))
  const property = fc.property(groups, (PreToolUse) => {
    const { usable } = checkSettings({ hooks: { PreToolUse } })
    const { hooks } = createHookSet(usable.hooks, 'file', { settings: {}, warn() {} })
    expect(hooks.PreToolUse).toHaveLength(PreToolUse.length)
    for (const { type, command, url, problem } of hooks.PreToolUse.flatMap((group) => group.hooks)) {
      expect({ command, http: url, unrunnable: problem }[type]).toBeTypeOf('string')
    }
  })
  fc.assert(property, { seed, numRuns: scaleRuns(1000) })
})

const times = (count, make) => Array.from({ length: count }, (_, index) => make(index))

test.for([
  ['CLAUDE.md', times(1001, (index) => `@${index}`).join(' '), 'more than 1000 @paths'],
  ['CLAUDE.md', '@a '.repeat(50_000), 'exceed 131072 characters'],
  ['.mcp.json', { mcpServers: { a: { command: '${PATH}'.repeat(37_000) } } }, 'more than 262144 characters'],
  ['.claude/settings.json', { hooks: { Stop: times(1001, () => ({ hooks: [{ type: 'x' }] })) } }, 'more than 1000'],
])('%s past a limit is reported, and the run goes on (%#)', async ([name, content, words]) => {
  const p = configured({ [name]: content })
  await p.start()
  expect(p.warnings()).toContain(words)
})
