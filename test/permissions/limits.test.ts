// Rules, patterns and lines of any shape and size get an answer, and one that is past a limit is never a yes.
import { calls } from 'agent-kernel/testing'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { Globs } from '../../src/config/project/glob.js'
import { decide, isHidden } from '../../src/permissions/index.js'
import { project } from '../support/index.js'
import { scaleRuns, stressTest } from '../support/stress.js'
import { makePolicy, reading, running } from './decisions.js'
import { read } from './verdicts.js'

const times = (count, make) => Array.from({ length: count }, (_, index) => make(index))
const quiet = () => {}

test.each([
  ['1,024 characters for one rule', [`Read(${'['.repeat(300_000)})`]],
  ['5,000 rules', times(5001, (index) => `Read(secret${index})`)],
  ['500,000 characters in all', times(6, () => `Bash(${'a'.repeat(90_000)})`)],
])('deny rules past the limit of %s refuse every call, and say why', async (limit, deny) => {
  const p = project({ a: 'a', '.claude/settings.json': JSON.stringify({ permissions: { deny } }) })
  const warnings = []
  const { failed, results } = await p.play([read('a')], {
    settingSources: ['project'],
    permissionMode: 'bypassPermissions',
    stderr: (text) => warnings.push(text),
  })
  expect(failed).toEqual([true])
  for (const text of [results[0].text, warnings.join('\n')]) expect(text).toContain(limit)
})

test('ask rules past a limit ask about everything, and allow rules past one allow nothing more', () => {
  const rules = [`Read(//${'a'.repeat(1024)})`, 'Read(//away/a)']
  expect(decide(reading('a'), makePolicy({ ask: rules }, quiet)).verdict).toBe('ask')
  const policy = makePolicy({ allow: rules }, quiet)
  const verdicts = [`/${'a'.repeat(1024)}`, '/away/a'].map((path) => decide(reading(path), policy).verdict)
  expect(verdicts).toEqual(['ask', 'allow'])
})

test('a call or a search that takes too many steps to check is refused', async () => {
  const name = times(8, () => 'a'.repeat(100)).join('/')
  const disallowedTools = times(2000, (index) => `Read(*${'?'.repeat(50)}b${index})`)
  const { failed, results } = await project({ [name]: 'a' }).play([read(name), calls('Glob', { pattern: '**' })], {
    disallowedTools,
  })
  expect(failed).toEqual([true, true])
  for (const { text } of results) expect(text).toContain('4,000,000 steps')
})

test('hundreds of ordinary rules and a long ordinary line are within the limits', async () => {
  const deny = times(250, (index) => [`Read(**/*.secret${index})`, `Bash(tool${index} *)`]).flat()
  const policy = makePolicy({ deny, allow: times(1000, (index) => `Bash(make part${index} *)`) })
  const line = times(100, (index) => `make part${index * 10} all && cat src/a/file${index}.ts`).join('\n')
  expect(decide(await running(line), policy).verdict).toBe('allow')
})

test('patterns of rules files that take too many steps are given up with one warning', () => {
  const warnings = []
  const matches = new Globs((text) => warnings.push(text)).compile(times(2000, () => `**/*${'?'.repeat(50)}b`))
  const path = times(8, () => 'a'.repeat(100)).join('/')
  expect([matches(path), matches(path)]).toEqual([false, false])
  expect(warnings).toEqual([expect.stringContaining('4,000,000 steps')])
})

const PATTERN_PIECES = [...'ab*?[]{},/\\() .!-~', '**/', '*a', '[a-z]', '{a,b}', '../', '\u0301\u0316', 'é']
const SHELL_PIECES = [
  ...'a \'"`$(){}[]<>|&;\n\\*=#~/!',
  ...['$(', '${', '$((', '<(', '<<E\n', '\nE\n', '<<<', '&&', '[[ ', '../', '{a,b}', '$a', 'a=', '-a ', '*/'],
  ...['cd a;', 'cd ..;', 'cat a ', 'rm a;', 'cp ', 'git ', 'env ', 'eval ', 'sh -c ', 'find -exec ', 'sed ', 'echo '],
  ...['xargs -I a ', 'if ', 'then ', 'for a in a b;do ', ';done', 'case a in ', 'printf %', 'git diff;'],
]

/** A text that repeats two parts, so that nesting and runs can be made to any length. */
function growingText(pieces) {
  const part = fc.string({ unit: fc.constantFrom(...pieces), maxLength: 3 })
  return fc.tuple(part, part, part, part)
}

function grow([start, open, middle, close], length) {
  const count = Math.floor(length / Math.max(1, open.length + close.length))
  return start + open.repeat(count) + middle + close.repeat(count)
}

const DEEP_PATH = `/w/p/${times(15, () => 'a'.repeat(250)).join('/')}`
const linePolicy = makePolicy({ allow: ['Bash(a *)'], deny: ['Bash(rm -rf *)', 'Bash(* --force *)', 'Read(*.pem)'] })

/** Each gives its input at `scale` times the greatest size that the limits admit. */
const SUBJECTS = {
  rules: {
    input: fc.tuple(
      fc.constantFrom('Read(', 'Bash(', 'WebFetch(domain:', 'Skill(', ''),
      growingText(PATTERN_PIECES),
      fc.constantFrom(1, 500, 5000),
    ),
    async run([tool, parts, count], scale) {
      const rules = times(
        Math.ceil(count * scale),
        () => `${tool}${grow(parts, (480_000 * (count === 1 ? scale : 1)) / count - 16)})`,
      )
      const policy = makePolicy({ deny: rules, ask: rules }, quiet)
      decide(reading(DEEP_PATH), policy)
      decide(await running(`a ${'a'.repeat(4000)}; cat ${DEEP_PATH}`), policy)
      try {
        isHidden(policy, DEEP_PATH)
      } catch (error) {
        expect(error.message).toContain('limit')
      }
    },
  },
  globs: {
    input: fc.tuple(growingText(PATTERN_PIECES), fc.constantFrom(1, 2000)),
    async run([parts, count], scale) {
      try {
        new Globs().compile(times(count, () => grow(parts, (250_000 * scale) / count)))(DEEP_PATH)
      } catch (error) {
        expect(error.message).toContain('more than 262144 characters')
      }
    },
  },
  lines: {
    input: fc.tuple(growingText(SHELL_PIECES), fc.constantFrom(2000, 10_000, 99_000)),
    run: async ([parts, length], scale) => void decide(await running(grow(parts, length * scale)), linePolicy),
  },
}

const seed = Number(process.env.PROPERTY_SEED ?? 11)

test.each(Object.keys(SUBJECTS))('%s of any shape get an answer', async (name) => {
  const { input, run } = SUBJECTS[name]
  await fc.assert(
    fc.asyncProperty(input, (given) => run(given, 0.01)),
    { seed, numRuns: scaleRuns(500) },
  )
})

/** The CPU time of some work, in all and in its longest stretch without a turn of the event loop. */
async function measureCpu(work) {
  const now = () => process.cpuUsage().user / 1000
  const start = now()
  let [last, stall, isRunning] = [start, 0, true]
  const beat = () => {
    stall = Math.max(stall, now() - last)
    last = now()
    if (isRunning) setImmediate(beat)
  }
  setImmediate(beat)
  await work()
  isRunning = false
  beat()
  return { total: last - start, stall }
}

stressTest.each(Object.keys(SUBJECTS))(
  '%s cost no more than their size, and never hold the event loop for 200 ms',
  async (name) => {
    const { input, run } = SUBJECTS[name]
    const faults = []
    for (const given of fc.sample(input, { seed, numRuns: Number(process.env.PROPERTY_RUNS ?? 200) })) {
      const isSound = async () => {
        const small = await measureCpu(() => run(given, 0.25))
        const full = await measureCpu(() => run(given, 1))
        return full.stall < 200 && full.total < 100 + small.total * 8
      }
      // The collector and the compiler add to some runs, so a fault must show three times.
      if (!((await isSound()) || (await isSound()) || (await isSound()))) faults.push(JSON.stringify(given))
    }
    expect(faults).toEqual([])
  },
  600_000,
)
