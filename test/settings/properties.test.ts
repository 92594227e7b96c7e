import { execFileSync } from 'node:child_process'
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import fc from 'fast-check'
import { dump } from 'js-yaml'
import { expect, onTestFinished, test } from 'vitest'
import {
  isServerAllowed,
  loadExtensions,
  loadInstructions,
  loadSettings,
  saveSettings,
} from '../../src/config/index.js'
import { splitFrontMatter } from '../../src/config/project/front-matter.js'
import { Globs } from '../../src/config/project/glob.js'
import { scanMarkdown } from '../../src/config/project/markdown.js'
import { renderSkill } from '../../src/config/project/skill-text.js'
import { checkSettings } from '../../src/config/settings/check.js'
import { localHost } from '../../src/hosts/local.js'
import { scaleRuns } from '../support/stress.js'

const runs = (numRuns) => ({ seed: 2026, numRuns: scaleRuns(numRuns) })
const textOf = (...pieces) => fc.array(fc.constantFrom(...pieces), { maxLength: 12 }).map((parts) => parts.join(''))

function scratch() {
  const folder = mkdtempSync(join(tmpdir(), 'agent-kernel-'))
  onTestFinished(() => rmSync(folder, { recursive: true }))
  return folder
}

function placesIn(folder, host = localHost()) {
  const where = { cwd: folder, projectRoot: folder, configDir: folder, home: folder }
  return { ...where, host, local: host, env: {}, sources: [], policyFolders: [], trustProject: undefined, warn() {} }
}

test('with no sources nothing is asked of the host', async () => {
  const places = placesIn('/nowhere', new Proxy({}, { get: (_, name) => expect.unreachable(String(name)) }))
  const settings = await loadSettings(places, { settings: { model: 'a' } })
  const instructions = loadInstructions(places, settings.effective)
  expect([await instructions.load(), await instructions.forFile('/nowhere/a/b')]).toEqual([[], []])
  expect((await loadExtensions(places, { settings })).skills).toEqual([])
})

test('what the check of settings lets through passes it again unchanged', () => {
  const key = fc.constantFrom('permissions', 'deny', 'Deny', 'hooks', 'Stop', 'env', 'model', 'command', '__proto__')
  fc.assert(
    fc.property(fc.object({ key, values: [fc.string(), fc.integer(), fc.constant(null)], maxDepth: 5 }), (value) => {
      const { usable } = checkSettings(value)
      expect(checkSettings(usable)).toEqual({ usable, faults: [] })
    }),
    runs(1000),
  )
})

test('a save sets its keys and keeps all others, in any layout', async () => {
  const folder = scratch()
  const path = join(folder, 'settings.json')
  const table = fc.dictionary(
    fc.constantFrom('a', 'b', 'c', 'é', 'x"y'),
    fc.oneof(fc.string(), fc.array(fc.nat()), fc.constant(null)),
    { noNullPrototype: true },
  )
  const layout = fc.tuple(
    fc.constantFrom('', ' ', '    ', '\t'),
    fc.constantFrom('\n', '\r\n'),
    fc.constantFrom('', '\ufeff'),
  )
  await fc.assert(
    fc.asyncProperty(table, table, layout, async (before, values, [indent, eol, mark]) => {
      writeFileSync(path, mark + `${JSON.stringify({ inner: before, last: 1 }, null, indent)}\n`.replaceAll('\n', eol))
      await saveSettings(placesIn(folder), 'userSettings', { inner: values })
      const text = readFileSync(path, 'utf8')
      const inner = Object.entries({ ...before, ...values }).filter(([key]) => values[key] !== null)
      expect(JSON.parse(text.slice(mark.length))).toEqual({ inner: Object.fromEntries(inner), last: 1 })
      expect([text.startsWith(`${mark}{`), new Set(text.match(/\r?\n/g))]).toEqual([true, new Set([eol])])
    }),
    runs(200),
  )
})

test('a field that is not YAML does not change its neighbours', async () => {
  const typed = textOf('Use when: ', '[a] ', '*', '"', "'", '@', '{', '&x ', '`', ' y')
  await fc.assert(
    fc.asyncProperty(fc.string(), typed, async (description, hint) => {
      const yaml = `${dump({ description })}hint: ${hint}\ntools:\n  - Read\n  - Bash(a, b)\n`
      const { front, body } = await splitFrontMatter(`---\n${yaml}---\nBody\n---\nMore`)
      expect(front.value('description')).toBe(description)
      expect([front.rules('tools'), body]).toEqual([['Read', 'Bash(a, b)'], 'Body\n---\nMore'])
    }),
    runs(500),
  )
})

test('nothing in a fenced block is an import or a comment', () => {
  fc.assert(
    fc.property(textOf('@a.md', ' ', '\n', '`', '<!--', '-->', '~~~', 'x'), (code) => {
      const fence = '`'.repeat(13)
      const text = `@before\n${fence}md\n${code}\n${fence}\n@after`
      expect(scanMarkdown(text)).toEqual({ text, mentions: ['before', 'after'] })
    }),
    runs(500),
  )
})

test('globs agree with the plain regular expression for them', () => {
  const sources = { a: 'a', b: 'b', '*': '[^/]*', '?': '[^/]', '[!a]': '[^a/]', '[a-b]': '[ab]', '{a,cc}': '(a|cc)' }
  const segment = fc.array(fc.constantFrom(...Object.keys(sources)), { minLength: 1, maxLength: 3 })
  const glob = fc.array(fc.oneof(fc.constant(['**']), segment), { minLength: 1, maxLength: 3 })
  const path = fc.array(fc.constantFrom('a', 'b', 'ab', 'cc', 'acc', 'ba'), { minLength: 1, maxLength: 4 })
  fc.assert(
    fc.property(glob, path, (segments, names) => {
      const pattern = segments.map((tokens) => tokens.join(''))
      const parts = segments.map((tokens, index) =>
        pattern[index] === '**' ? '([^/]+/)*' : `${tokens.map((token) => sources[token]).join('')}/`,
      )
      const expected = new RegExp(`^${parts.join('')}`).test(`${names.join('/')}/`)
      expect(new Globs().compile([pattern.join('/')])(names.join('/'))).toBe(expected)
    }),
    runs(3000),
  )
})

test('a pattern of many stars ends', () => {
  expect(new Globs().compile([`${'*a'.repeat(100)}*b`])('a'.repeat(250))).toBe(false)
})

test("in real bash a command's argument is text, wherever the template puts it", async () => {
  const cwd = scratch()
  const shell = async (command) => execFileSync('bash', ['-c', command], { cwd, encoding: 'utf8' })
  const templates = ['"<$ARGUMENTS>"', "'<$ARGUMENTS>'", `'<'"$ARGUMENTS"'>'`, '"$(printf %s "<$ARGUMENTS>")"']
  const argument = textOf('"', "'", '\\', '$(touch x)', '`touch x`', '; touch x', '\n', '$0', '*', '#', 'a')
  await fc.assert(
    fc.asyncProperty(fc.constantFrom(...templates), argument, async (template, args) => {
      const text = await renderSkill({ body: `!\`printf %s ${template}\``, variables: {} }, args, { shell })
      if (!(template.includes('$(') && text.includes('was not run'))) expect(text).toBe(`<${args.trim()}>`)
      const bare = await renderSkill({ body: '!`printf %s $ARGUMENTS $0`', variables: {} }, `a${args}`, { shell })
      expect([bare[0], readdirSync(cwd)]).toEqual(['a', []])
    }),
    runs(120),
  )
})

test.each([
  ['https://mcp.example.com/v1', true],
  ['https://MCP.example.com:443', true],
  ['https://elsewhere.test/.example.com/', false],
  ['https://mcp.example.com@elsewhere.test/', false],
])('https://*.example.com/* allows %s: %s', (url, allowed) => {
  const settings = { allowedMcpServers: [{ serverUrl: 'https://*.example.com/*' }] }
  expect(isServerAllowed('a', { type: 'http', url }, settings)).toBe(allowed)
})
