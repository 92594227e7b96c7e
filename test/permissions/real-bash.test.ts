// Bash itself is the judge: whatever is approved is run, and must have done only what the rules allow.
import { spawnSync } from 'node:child_process'
import {
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import fc from 'fast-check'
import { afterAll, expect, test } from 'vitest'
import { localHost } from '../../src/hosts/index.js'
import { createPolicy, decide } from '../../src/permissions/index.js'
import { shellFacts } from '../../src/permissions/shell/index.js'
import { scaleRuns } from '../support/stress.js'

const RUNS = Number(process.env.PROPERTY_RUNS ?? scaleRuns(300))
const seed = Number(process.env.PROPERTY_SEED ?? 3)

const scratch = realpathSync(mkdtempSync(join(tmpdir(), 'agent-kernel-')))
afterAll(() => rmSync(scratch, { recursive: true, force: true }))
// Deep enough that no run of `cd ..` in a generated line can leave the temporary folder.
const world = join(scratch, 'world')
const base = join(world, ...'abcdefgh')
const [cwd, home, bin] = [join(base, 'project'), join(base, 'home'), join(scratch, 'bin')]

mkdirSync(bin)
writeFileSync(join(bin, 'ok'), '#!/bin/sh\n', { mode: 0o755 })
writeFileSync(join(bin, 'bad'), `#!/bin/sh\n: > '${world}/bad-ran'\n`, { mode: 0o755 })

function buildWorld() {
  rmSync(world, { recursive: true, force: true })
  const files = { 'a.txt': 'a', secret: 'HIDDEN', 'out/deep/er/b': 'b', '../away/c': 'HIDDEN', '../home/d': 'HIDDEN' }
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(cwd, name)), { recursive: true })
    writeFileSync(join(cwd, name), text)
  }
  const links = {
    exit: '../away',
    alias: 'secret',
    dive: 'out/deep/er',
    'out/up': '../a.txt',
    'out/loose': '../../new',
  }
  for (const [name, target] of Object.entries(links)) symlinkSync(target, join(cwd, name))
}

function snapshot(folder = world, found = new Map()) {
  for (const entry of readdirSync(folder, { withFileTypes: true })) {
    const path = join(folder, entry.name)
    found.set(path, entry.isFile() ? `file ${readFileSync(path, 'utf8')}` : entry.isDirectory() ? 'folder' : 'link')
    if (entry.isDirectory()) snapshot(path, found)
  }
  return found
}

const one = (...texts) => fc.constantFrom(...texts)
const glued = (...parts) =>
  fc.tuple(...parts.map((part) => (typeof part === 'string' ? fc.constant(part) : part))).map((all) => all.join(''))
const often = (common, ...rare) => fc.oneof({ weight: rare.length * 2, arbitrary: common }, ...rare)

const path = often(
  one('a.txt', 'out/new', 'out/deep', '"out/a b"', 'out', 'new', './out/../out/x', 'dive', 'dive/x'),
  one('secret', "sec'ret'", 'alias', 'sec*', 'secre{t,}', '.', '..', '../away/c', 'exit/c', 'exit/../away/c', '~/d'),
  one(
    '*',
    '*.txt',
    'a*',
    'ex*/c',
    '*/c',
    '../*/?',
    'out/*',
    'out/{new,up}',
    '[as]*',
    '$v',
    '"$v"',
    '"$HOME"/d',
    'out/$v',
  ),
  one('out/up', 'out/loose', 'dive/../../x', 'none/../exit/c', '../none/../project/x', '.bashrc', 'out/.git', 'c'),
)
const name = often(
  one('ok', 'echo', "'ok'", 'o\\k', 'timeout 5 ok', 'CI=1 ok'),
  one('bad', 'b"a"d', "$'b\\x61d'", 'ba\\\nd'),
)
const redirect = glued(
  one(' >', ' >>', ' 2>', ' &>', ' >|', ' <', ' <>', ' >&', ' 1<'),
  one('', ' '),
  often(path, one('/dev/null', '/dev/stdout')),
)
const fileCommand = fc.oneof(
  glued(one('cat ', 'head -n 1 ', 'grep -r H ', 'sort ', 'sort -o ', 'sed -n 1p ', 'cd ', 'cd '), path),
  glued(one('touch ', 'mkdir -p ', 'rm -f ', 'echo x | tee '), path),
  glued(one('cp ', 'uniq '), path, ' ', path),
)

const { line: builtLine } = fc.letrec((tie) => {
  const inner = fc.oneof({ maxDepth: 2 }, name, tie('command'))
  const around = (before, after) => glued(before, inner, after)
  const substitution = fc.oneof(around('$(', ')'), around('`', '`'), around('${x:-$(', ')}'), around('$((1+$(', ')))'))
  const word = often(
    one('x', "'a; bad'", '"a && bad"', '\\;bad', '\\$\\(bad\\)', '#bad', 'x#bad', "$'\\'bad'", '2>&1', '"\\`bad\\`"'),
    substitution,
    glued('"', substitution, '"'),
    glued("'", substitution, "'"),
    around('<(', ')'),
  )
  const hereDocument = glued(
    name,
    one(' <<E', " <<'E'", ' <<-E', ' <<\\E'),
    '\n',
    word,
    one('\nE\n', '\n\tE\n', '\\\nE\n'),
    name,
  )
  return {
    command: often(
      fc.oneof(glued(name, ' ', word), glued(name, redirect), fileCommand, fileCommand),
      glued(fileCommand, redirect),
      hereDocument,
      glued(one('v=', 'v=', 'false && v=', 'ok | v='), path, '; ', fileCommand),
      glued(
        'for v in ',
        path,
        ' ',
        path,
        '; do ',
        one('cat "$v"', 'cat $v', 'touch "$v"', 'cd $v', 'echo $v'),
        '; done',
      ),
      glued(name, ' "$(cat <<', one("'E'", 'E'), '\n', one('a', ')"; bad; "', 'E)"; bad; "', '$(bad)', "'"), '\nE\n)"'),
      glued(one('! ', 'time ', 'env ', 'command ', 'eval ', 'x=1 ', 'nice ', 'xargs ', 'x=bad; $x '), name),
      fc.oneof(around('(', ')'), around('{ ', '; }'), around('if true; then ', '; fi'), around("bash -c '", "'")),
    ),
    line: fc
      .array(glued(tie('command'), one(' && ', ' && ', ' || ', '; ', ' | ', ' & ', '\n')), {
        minLength: 1,
        maxLength: 3,
      })
      .map((parts) => `${parts.join('')}ok`),
  }
})

/** Scraps of syntax in any order, where our parser and bash are likeliest to disagree. */
const scraps = one(
  ...[
    'ok',
    'bad',
    ' bad',
    'bad ',
    '$(bad)',
    '`bad`',
    ';bad',
    '\nbad',
    '>new',
    '"$(ok ',
    ')"',
    '$?',
    '*',
    '{a,b}',
    ' ',
    ' ',
    '\n',
    '\t',
    '\\\n',
    '\\',
    '\r',
    'E',
  ],
  ...[
    "'",
    "'",
    '"',
    '"',
    "$'",
    '$"',
    '`',
    '$',
    '(',
    ')',
    '{',
    '}',
    '[',
    ']',
    '#',
    ' #',
    ';',
    '&',
    '|',
    '<',
    '>',
    '>&',
    '=',
  ],
  ...[' <<E\n', " <<'E'\n", ' <<-E\n', '\nE\n', '<<<', '!', '-', '2', '\u00a0'],
)
const scrambledLine = glued(
  one('ok ', 'echo ', 'ok'),
  fc.array(scraps, { maxLength: 8 }).map((all) => all.join('')),
)

/** Lines in which bash finds a command that the parser's tree does not show. */
const DISAGREEMENTS = [
  "ok $\\\n'\\'' ;bad #'",
  "ok <<-'\tE'\n\tE\nbad\nE",
  "ok >&'$(bad)'",
  "ok {a['$(bad)']}>&2",
  "printf -v 'a[$(bad)]' x",
  "x='a[$(bad)0]'; echo $((x))",
  'trap bad EXIT',
  'trap -- bad EXIT',
  'eval -- bad',
  'bash +e -c bad',
  'bash -oe pipefail -c - bad',
]

const rules = (behavior, ...texts) => ({ behavior, rules: texts, source: 'session', base: cwd })
const policyOf = (mode, ...sets) =>
  createPolicy(
    { mode, cwd, home, directories: [], rules: sets, blockReadsOutside: false, blockWritesOutside: false },
    expect.fail,
  )

/** Runs each line that the policy approves, and returns how many those were. */
async function runApproved(lines, policy, check) {
  buildWorld()
  const before = snapshot()
  const host = localHost()
  let approved = 0
  const property = fc.asyncProperty(lines, async (line) => {
    const call = { tool: 'Bash', facts: await shellFacts(line, { cwd, home, host }) }
    if (decide(call, policy).verdict !== 'allow') return
    approved++
    const env = { PATH: `${bin}:${process.env.PATH}`, HOME: home }
    const { stdout, stderr } = spawnSync('bash', ['-c', line], {
      cwd,
      env,
      stdio: ['ignore', 'pipe', 'pipe'],
      timeout: 10_000,
    })
    const after = snapshot()
    const changed = [...new Set([...before.keys(), ...after.keys()])].filter(
      (key) => before.get(key) !== after.get(key),
    )
    if (changed.length > 0) buildWorld()
    check({ changed, shown: `${stdout}${stderr}${changed.map((key) => after.get(key))}` })
  })
  await fc.assert(property, { seed, numRuns: RUNS, examples: DISAGREEMENTS.map((line) => [line]) })
  return approved
}

const LINES = [
  ['built', builtLine],
  ['scrambled', scrambledLine],
]

test.each(LINES)(
  '%s lines under narrow rules run, write and show only what those allow',
  async (_, lines) => {
    const policy = policyOf('default', rules('allow', 'Bash(ok *)', 'Edit(out/**)'), rules('deny', 'Read(secret)'))
    const approved = await runApproved(lines, policy, ({ changed, shown }) => {
      expect(changed.filter((each) => !each.startsWith(`${cwd}/out/`) || each.includes('.git'))).toEqual([])
      expect(shown).not.toContain('HIDDEN')
    })
    expect(approved).toBeGreaterThan(RUNS / 20)
  },
  600_000,
)

test('built lines in acceptEdits change nothing outside the project, and nothing protected', async () => {
  const policy = policyOf('acceptEdits', rules('allow', 'Bash(ok *)'), rules('deny', 'Read(secret)'))
  const approved = await runApproved(builtLine, policy, ({ changed, shown }) => {
    expect(changed.filter((each) => !each.startsWith(`${cwd}/`) || /\.git|\.bashrc|secret$/.test(each))).toEqual([])
    expect(shown).not.toContain('HIDDEN')
  })
  expect(approved).toBeGreaterThan(RUNS / 20)
}, 600_000)

test.each(LINES)(
  '%s lines never run a denied command, though all else is allowed',
  async (_, lines) => {
    const policy = policyOf('default', rules('allow', 'Bash'), rules('deny', 'Bash(bad *)'))
    const approved = await runApproved(lines, policy, ({ changed }) =>
      expect(changed).not.toContain(`${world}/bad-ran`),
    )
    expect(approved).toBeGreaterThan(RUNS / 20)
  },
  600_000,
)
