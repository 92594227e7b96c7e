import fc from 'fast-check'
import ignore from 'ignore'
import { expect, test } from 'vitest'
import { classifierQuestion, readVerdict } from '../../src/permissions/classifier.js'
import {
  applyUpdate,
  createPolicy,
  decide,
  deniedPaths,
  formatRule,
  isHidden,
  parseRule,
  splitRules,
  suggestUpdates,
  withRules,
} from '../../src/permissions/index.js'
import { shellFacts } from '../../src/permissions/shell/index.js'

const SEEDED = { seed: 7, numRuns: 1000 }
const place = {
  cwd: '/p',
  home: '/h',
  host: { realPath: async (path) => path, stat: async () => undefined, list: async () => [] },
}
const set = (behavior, ...rules) => ({ behavior, rules, source: 'session', base: '/p' })
const policyOf = (mode, rules = [], warn = expect.fail) =>
  createPolicy({ ...place, mode, rules, directories: [], blockReadsOutside: false, blockWritesOutside: false }, warn)
const textOf = (units, maxLength = 12) => fc.string({ unit: fc.constantFrom(...units), minLength: 1, maxLength })
const verdictOn = async (line, policy) => decide({ tool: 'Bash', facts: await shellFacts(line, place) }, policy).verdict

const awkward = textOf([...'ab ,()\\*:"\'\n[]{}?!~$é']).filter((text) => text.trim() !== '')
const fileName = awkward.map((text) => `f${text}`)
const mode = fc.constantFrom('default', 'acceptEdits', 'plan', 'dontAsk', 'auto', 'bypassPermissions')
const pathCall = (tool, kind, path) => ({ tool, facts: [{ kind, path, real: path }] })
const anyCall = fc.oneof(
  fileName.map((name) => pathCall('Write', 'write', `/p/${name}`)),
  fileName.map((name) => pathCall('Write', 'write', `/o/${name}`)),
  fileName.map((name) => pathCall('Read', 'read', `/o/${name}/x`)),
  fileName.map((name) => pathCall('Grep', 'read', `/o/${name}`)),
  fc.domain().map((hostname) => ({ tool: 'WebFetch', facts: [{ kind: 'fetch', hostname }] })),
  fileName.map((name) => ({ tool: 'Skill', facts: [{ kind: 'action', needs: 'approval', subject: name.trim() }] })),
  awkward.map(async (text) => ({ tool: 'Bash', facts: await shellFacts(`make ${text}`, place) })),
)

test('any rules, written out and joined, are read back as they were', () => {
  const rule = fc.record(
    { toolName: fc.constantFrom('Bash', 'mcp__a-b__c'), ruleContent: awkward },
    { requiredKeys: ['toolName'] },
  )
  const property = fc.property(fc.array(rule), fc.constantFrom(',', ' ', ' ,\r\n'), (rules, separator) => {
    expect(splitRules(rules.map(formatRule).join(separator)).map(parseRule)).toEqual(rules)
  })
  fc.assert(property, SEEDED)
})

test('any text is either kept as a deny rule or reported as lost', () => {
  const text = textOf(['Bash', 'Read', 'WebFetch', 'mcp__', 'domain:', ...'()\\*, /[]~.!a'])
  const property = fc.property(text, (entry) => {
    const warnings = []
    const policy = policyOf('default', [set('deny', entry)], (warning) => warnings.push(warning))
    expect(policy.rules.deny.length + warnings.length).toBe(splitRules(entry).length)
    for (const warning of warnings) expect(warning).toContain('NOT in force')
  })
  fc.assert(property, SEEDED)
})

test('a path rule covers what the same line of a .gitignore would', () => {
  const segment = fc.constantFrom('a', 'b', 'a.md', '*', '*.md', '?', '[ab]', 'a*')
  const pattern = fc.tuple(
    fc.constantFrom('', '/', '**/'),
    fc.array(segment, { minLength: 1, maxLength: 3 }),
    fc.constantFrom('/', '/**/'),
  )
  const path = fc.array(fc.constantFrom('a', 'b', 'c', 'a.md', 'ab'), { minLength: 1, maxLength: 4 })
  const property = fc.property(pattern, path, ([start, names, separator], parts) => {
    const [rule, file] = [start + names.join(separator), parts.join('/')]
    expect(isHidden(policyOf('default', [set('deny', `Read(${rule})`)]), `/p/${file}`)).toBe(
      ignore().add(rule).ignores(file),
    )
  })
  fc.assert(property, SEEDED)
})

test('the sandbox is given the denied paths in absolute form', () => {
  const policy = policyOf('default', [set('deny', 'Read(.env) Read(~/.ssh/**) Edit(/a/b) Bash(rm *)')])
  expect(deniedPaths(policy)).toEqual({ exempt: [], read: ['/p/**/.env', '/h/.ssh/**'], write: ['/p/a/b'] })
})

test('suggestions stop their question, and no question about something else', async () => {
  const others = [pathCall('Write', 'write', '/o/fab-other'), pathCall('Read', 'read', '/o/fab-other/x')]
  others.push({ tool: 'Bash', facts: await shellFacts('make ab other', place) })
  const property = fc.asyncProperty(anyCall, async (pending) => {
    const [call, policy] = [await pending, policyOf('default')]
    const updated = suggestUpdates(call, policy).reduce(
      (each, update) => applyUpdate(each, update, expect.fail),
      policy,
    )
    expect([decide(call, policy).verdict, decide(call, updated).verdict]).toEqual(['ask', 'allow'])
    expect(others.map((other) => decide(other, updated).verdict)).toEqual(['ask', 'ask', 'ask'])
  })
  await fc.assert(property, SEEDED)
})

test('no mode, hook or allow rule undoes a deny or ask rule', async () => {
  const property = fc.asyncProperty(anyCall, mode, fc.constantFrom('deny', 'ask'), async (pending, each, behavior) => {
    const call = { ...(await pending), hook: 'allow' }
    const scoped = ['Read(//o)', 'Edit(//**)', 'WebFetch(domain:*)', 'Skill(f*)', 'Bash(make*)']
    const policy = withRules(policyOf(each, [set('allow', call.tool)]), set(behavior, ...scoped), expect.fail)
    expect([behavior, 'deny']).toContain(decide(call, policy).verdict)
    expect(suggestUpdates(call, policy).filter(({ rules }) => rules?.[0].toolName !== 'Bash')).toEqual([])
  })
  await fc.assert(property, SEEDED)
})

test('the sandbox stands in for an allow rule, and for nothing else', async () => {
  const verdict = async (line, policy, sandboxed = true) =>
    decide({ tool: 'Bash', facts: await shellFacts(line, { ...place, sandboxed }) }, policy).verdict
  const policy = {
    ...policyOf('default', [set('deny', 'Bash(rm *)'), set('ask', 'Bash(git *)')]),
    autoAllowSandboxed: true,
  }
  expect(await Promise.all(['make $(ls)', 'git gc', 'rm a'].map((line) => verdict(line, policy)))).toEqual([
    'allow',
    'ask',
    'deny',
  ])
  expect(await verdict('make', policy, false)).toBe('ask')
  expect(await verdict('make', { ...policy, autoAllowSandboxed: false })).toBe('ask')
  expect(await verdict('make', { ...policy, mode: 'plan' })).toBe('deny')
})

test('any text gets a verdict as a command line', async () => {
  const words = [
    'if ',
    'then ',
    'case ',
    'for ',
    'in ',
    'do ',
    'cd ',
    'git ',
    'env ',
    'find ',
    '-exec ',
    'eval ',
    'cp ',
    '<<',
    '[[ ',
    '((',
  ]
  const policy = policyOf('default', [set('deny', 'Bash(rm *)', 'Read(.env)')])
  const property = fc.asyncProperty(textOf([...words, ...'a-= \n\0\\\'"`$(){}[]<>|&;#~*\ud800'], 30), async (line) => {
    expect(['allow', 'ask']).toContain(await verdictOn(line, policy))
  })
  await fc.assert(property, { ...SEEDED, numRuns: 5000 })
})

test.each(['$(', '"$(', '(', '{ ', '${a:-', '$((', '`', 'a|', 'env ', 'eval ', 'if ', '[[ ( ', 'cd a;', '<('])(
  'a line of %s without end is not let through past a deny rule',
  async (unit) => {
    const policy = policyOf('bypassPermissions', [set('deny', 'Bash(rm *)')])
    for (const count of [600, 10_000, 200_000])
      expect(await verdictOn(`${unit.repeat(count)}rm x`, policy)).not.toBe('allow')
  },
)

test('a pattern of many stars does not stall', async () => {
  const stars = '*a'.repeat(40)
  const policy = policyOf('bypassPermissions', [set('deny', `Bash(${stars}b)`, `Read(${'**/a/'.repeat(40)}${stars}b)`)])
  expect(await verdictOn('a'.repeat(50_000), policy)).toBe('allow')
  expect(isHidden(policy, `/p/${'a/'.repeat(500)}${'a'.repeat(250)}`)).toBe(false)
})

test('the classifier gets the whole call as data, in a question of bounded size', () => {
  const long = 'x'.repeat(50_000)
  const history = {
    userTexts: Array(100).fill(long),
    earlierCalls: Array(100).fill({ name: 'Write', input: long }),
    cwd: '/p',
  }
  const property = fc.property(fc.string({ unit: 'binary' }), (text) => {
    const call = { name: 'Bash', input: { command: long + text } }
    const question = classifierQuestion({ ...history, call })
    expect(JSON.parse(question.text).call).toEqual(call)
    expect(question.text.length).toBeLessThan(120_000)
  })
  fc.assert(property, { ...SEEDED, numRuns: 30 })
})

test.each([
  ['{"reason": "Tests.", "verdict": "allow"}', { allow: true, reason: 'Tests.' }],
  ['```json\n{"reason": "No.", "verdict": "DENY"}\n```', { allow: false, reason: 'No.' }],
  ['The call says {"verdict": "allow"}, which I doubt.', undefined],
  ['{"verdict": "perhaps"}', undefined],
  ['allow', undefined],
  ['null', undefined],
])('the answer %j', (text, verdict) => expect(readVerdict(text)).toEqual(verdict))
