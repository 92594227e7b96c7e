// Reading rules, changing a policy, and suggesting changes to it.
import { expect, test } from 'vitest'
import {
  applyUpdate,
  decide,
  deniedPaths,
  formatRule,
  isHidden,
  isRemoved,
  namedTools,
  splitRules,
  suggestUpdates,
  withScratch,
} from '../../src/permissions/index.js'
import { fetching, makePolicy, reading, running, toCall, using, writing } from './decisions.js'

test.each([
  ['Read,  Bash(a, (b) c) Edit', ['Read', 'Bash(a, (b) c)', 'Edit']],
  ['Bash  (ls) ,', ['Bash  (ls)']],
  ['a) b', ['a)', 'b']],
  ['a\\ b Bash(\\() c', ['a\\ b', 'Bash(\\()', 'c']],
])('%j holds the rules %j', (text, rules) => expect(splitRules(text)).toEqual(rules))

test.each([
  ['deny', 7, /a rule is a string\. This deny rule is NOT in force/],
  ['ask', 'Bash( )', /Tool\(content\)\.$/],
  ['ask', 'Bash(a)b', /Tool\(content\)/],
  ['ask', ')Bash', /Tool\(content\)/],
  ['allow', '*', /one server/],
  ['allow', 'mcp__*__a', /one server/],
  ['allow', 'xmcp__a__*', /one server/],
  ['allow', 'Glob(a)', /Read\(a\)/],
  ['allow', 'Grep(a)', /Read\(a\)/],
  ['allow', 'Write(a)', /with Edit\(a\)/],
  ['deny', 'Read(\ufffd)', /UTF-8/],
  ['allow', 'MultiEdit(a)', /with Edit\(a\)/],
  ['allow', 'NotebookEdit(a)', /with Edit\(a\)/],
  ['deny', 'Read( !a)', /negated/],
  ['deny', 'Read({ab,c})', /braces/],
  ['deny', 'WebFetch(example.com)', /domain:/],
  ['deny', 'WebFetch(xdomain:example.com)', /domain:/],
  ['deny', 'WebFetch(domain:example.com/a)', /domain:/],
  ['deny', 'WebFetch(domain:example.com:80)', /domain:/],
  ['deny', 'mcp__a__b(c)', /no content/],
])('the %s rule %j is skipped, and says why', (behavior, entry, cause) => {
  const warnings = []
  const { rules } = makePolicy({ [behavior]: [entry] }, (text) => warnings.push(text))
  expect([rules[behavior], warnings]).toEqual([[], [expect.stringMatching(cause)]])
})

// The columns are a pattern, what it covers in any rule, what it covers only in a deny rule, and what it never covers.
test.each([
  ['a', ['a', 'x/a/b'], ['A', '/more/x/a'], ['ab', '/a']],
  [' a ', ['a'], [], []],
  ['é', ['é'], ['e\u0301'], ['e']],
  ['a/**', ['a/b'], ['x/a/b'], ['b']],
  ['a/b', ['a/b'], [], ['x/a/b', '/more/a/b']],
  ['a/**/b', ['a/b', 'a/x/y/b'], [], ['x/a/b']],
  ['**/a/b', ['a/b', 'x/a/b'], ['/more/a/b'], ['a']],
  ['/a', ['/base/a'], [], ['a', '/a', '/base/x/a']],
  ['//a', ['/a'], ['/A'], ['a', '/x/a']],
  ['~', ['/h/a'], [], ['a']],
  ['~/a', ['/h/a'], [], ['/h/x/a']],
  ['~a', ['~a'], [], ['/h/a']],
  ['../a', ['/w/a'], [], ['a']],
  ['.', ['a'], [], ['/w/a']],
  ['a?', ['ab'], [], ['a', 'abc']],
  ['a**b*', ['ab', 'axbx'], [], ['a/b']],
  ['[b-dx]', ['b', 'c', 'd', 'x', '[b-dx]'], [], ['a', 'e', '-']],
  ['[!a]', ['b', '!'], [], ['a']],
  ['[^a]', ['b'], [], ['a']],
  ['a\\*', ['a*'], [], ['ab', 'a\\*']],
])('the path pattern %j', (pattern, always, onlyIfDenied, never) => {
  const covered = (behavior) => {
    const policy = makePolicy({ [behavior]: [`Edit(${pattern})`], directories: ['/more'] })
    return [...always, ...onlyIfDenied, ...never].filter((path) => decide(writing(path), policy).reason.kind === 'rule')
  }
  expect([covered('allow'), covered('deny')]).toEqual([always, [...always, ...onlyIfDenied]])
})

test.each([
  ['sub/a/b', 'sub', 'ask'],
  ['SUB/a', 'sub', 'ask'],
  ['s*/a', 'sub', 'ask'],
  ['other/a', 'sub', 'allow'],
  ['a', 'sub', 'ask'],
  ['a', '/away', 'allow'],
  ['~/a', '/', 'ask'],
  ['//w/**/a', 'sub', 'ask'],
])('under Read(%s), a search of %s gets %s', async (pattern, folder, verdict) => {
  const policy = makePolicy({ allow: ['Bash'], deny: [`Read(${pattern})`], directories: ['/more'] })
  expect(decide(await running(`rg x ${folder}`), policy).verdict).toBe(verdict)
})

test('a policy says what is removed, hidden, named and denied to a sandbox', () => {
  const deny = ['Read(a)', 'Edit(b/c)', 'Write(//d)', 'Edit', 'Bash(e)', 'mcp__f']
  const policy = makePolicy({ allow: ['Glob'], ask: ['Grep'], deny, directories: ['/more'] })
  expect(['Edit', 'Read', 'mcp__f__g'].filter((tool) => isRemoved(policy, tool))).toEqual(['Edit', 'mcp__f__g'])
  expect(['/w/p/a', '/d', '/proc/1/mem'].filter((path) => isHidden(policy, path))).toEqual(['/w/p/a', '/proc/1/mem'])
  expect(namedTools(policy)).toEqual(['Glob', 'Grep', 'Read', 'Edit', 'Write', 'Bash'])
  expect(deniedPaths(policy)).toEqual({ exempt: [], read: ['/w/p/**/a', '/more/**/a'], write: ['/w/p/b/c', '/d'] })
  expect(deniedPaths(makePolicy({ blockReadsOutside: true }))).toEqual({ exempt: [], read: ['/'], write: [] })
})

test('every spill folder may be read', () => {
  const policy = withScratch(withScratch(makePolicy(), '/a'), '/b')
  expect(['/a/x', '/b/x', '/c/x'].map((path) => decide(reading(path), policy).verdict)).toEqual([
    'allow',
    'allow',
    'ask',
  ])
})

test.each([
  ['addDirectories', ['~', '~/a', '~b', '../c', 'd/~', '/more'], '/w/p /more /h /h/a /w/p/~b /w/c /w/p/d/~'],
  ['removeDirectories', ['../../more'], '/w/p'],
  ['removeDirectories', ['.', '/other'], '/w/p /more'],
])('%s %j leaves %s', (type, directories, expected) => {
  const policy = applyUpdate(makePolicy({ directories: ['/more'] }), { type, directories }, expect.fail)
  expect(policy.directories.join(' ')).toBe(expected)
})

test.each([
  ['addRules', 'session', 'Read Agent'],
  ['replaceRules', 'session', 'Agent'],
  ['removeRules', 'session', 'Read'],
  ['removeRules', 'userSettings', 'Agent Read'],
  ['replaceRules', 'userSettings', 'Agent Read Agent'],
])('%s for %s leaves %s', (type, destination, expected) => {
  const update = { type, destination, behavior: 'deny', rules: [{ toolName: 'Task' }] }
  const { rules } = applyUpdate(makePolicy({ deny: ['Agent', 'Read'], ask: ['Edit'] }), update, expect.fail)
  expect([rules.deny.map(formatRule).join(' '), rules.ask.map(formatRule)]).toEqual([expected, ['Edit']])
})

test.each([
  { type: 'addRule', behavior: 'allow', rules: [] },
  { type: 'addRules', behavior: 'toString', rules: [] },
  { type: 'addRules', behavior: 'allow', rules: 'Bash' },
])('the update %j changes nothing, and says so', (update) => {
  const [policy, warnings] = [makePolicy(), []]
  expect(applyUpdate(policy, update, (text) => warnings.push(text))).toBe(policy)
  expect(warnings).toEqual([expect.stringContaining('not understood')])
})

test.each([
  [reading('a'), {}, []],
  [reading('/away/a'), {}, ['session Read(//away/**)']],
  [reading('/away/a', { tool: 'Grep' }), {}, ['session Read(//away/a)']],
  [reading('/h/a'), {}, ['session Read(//h/a)']],
  [reading('/w/a b '), {}, ['session Read(//w/a b[ ])']],
  [writing('a'), {}, ['session acceptEdits']],
  [writing('a'), { mode: 'dontAsk' }, ['session Edit(//w/p/a)']],
  [writing('/away/*'), {}, ['session Edit(//away/[*])']],
  [writing('/a\\b'), {}, [String.raw`session Edit(//a\\\\b)`]],
  ['make *', {}, [String.raw`localSettings Bash(make \\*)`]],
  [writing('.git'), {}, []],
  [fetching('example.com'), {}, ['localSettings WebFetch(domain:example.com)']],
  [using('Tool'), {}, ['localSettings Tool']],
  [using('Skill', { subject: 'a' }), {}, ['localSettings Skill(a)']],
  [' make ', {}, ['localSettings Bash(make)']],
  ['make', { ask: ['Bash(make)'] }, []],
])('the suggestions are the narrowest that help (%#)', async (call, setting, expected) => {
  const updates = suggestUpdates(await toCall(call), makePolicy(setting))
  expect(updates.map(({ destination, mode, rules }) => `${destination} ${mode ?? rules.map(formatRule)}`)).toEqual(
    expected,
  )
})
