// No spelling of a path or a command gets past a rule that stops the plain one.
import { symlinkSync } from 'node:fs'
import { expect, test } from 'vitest'
import { localHost } from '../../src/hosts/index.js'
import { decide } from '../../src/permissions/index.js'
import { project } from '../support/index.js'
import { lines, makePolicy, running } from './decisions.js'

/** The lines that run unasked, in a real folder. */
async function listAllowed(list, setting) {
  const names = ['a.md', 'docs/a.md', '.env', '.git/HEAD', 'keys/a.pem', '../away/a.md']
  const p = project(Object.fromEntries(names.map((name) => [name, 'text\n'])))
  symlinkSync('.env', p.path('alias'))
  const place = { cwd: p.cwd, home: p.path('~'), host: localHost() }
  const policy = makePolicy({ ...setting, ...place })
  const allowed = []
  for (const line of list) if (decide(await running(line, place), policy).verdict === 'allow') allowed.push(line)
  return allowed
}

/** Each command, with its `%` standing for the word in each form that the shell expands. */
function respell(commands, word) {
  const [start, last] = [word.slice(0, -1), word.at(-1)]
  return commands.flatMap((command) => {
    const using = (text) => command.replace('%', () => text)
    return [
      ...[word, `"$(echo ${word})"`, `"$(cat <<'E'\n${word}\nE\n)"`].map(using),
      `v=${start}; ${using(`\${v}${last}`)}`,
      `v="$(echo ${word})"; ${using('"$v"')}`,
      `for v in ${word}; do ${using('$v')}; done`,
      `if true; then (${using(word)}); fi`,
      `echo "$(${using(word)})"`,
      `cat <(${using(word)})`,
    ]
  })
}

function respellAsPattern(commands, path) {
  const patterns = ['*', '?', `[${path.at(-1)}]`, `{${path.at(-1)},${path.at(-1)}}`].map(
    (end) => path.slice(0, -1) + end,
  )
  return commands.flatMap((command) =>
    patterns.flatMap((each) => [
      command.replace('%', each),
      `for v in ${each}; do ${command.replace('%', '"$v"')}; done`,
    ]),
  )
}

const respellPath = (commands, path) => [...respell(commands, path), ...respellAsPattern(commands, path)]

const READERS = lines`
  cat %
  cat < %
  grep -f % a.md
  sed -n 1p %
  cp % copy
  jq . %
  timeout 5 cat %
  env cat %`
/** Their words are not always files, so one that is unknown until the line runs is not held against a path rule. */
const POSSIBLE_READERS = ['head a.md -n %', 'wc --files0-from %', 'git blame %', 'git diff -- %', 'git log -p %']
const WRITERS = ['touch %', 'echo a > %', 'rm %', 'tee %', 'cp a.md %', 'sort -o % a.md', 'sed -i s/a/b/ %']
const ALLOW = ['jq', 'wc', 'git', 'sed', 'env'].map((name) => `Bash(${name} *)`)

test.each(['acceptEdits', 'bypassPermissions'])('in %s mode, deny rules hold in every spelling', async (mode) => {
  const setting = { mode, allow: ALLOW, deny: ['Read(.env)', 'Read(*.pem)', 'Edit(docs/**)', 'Bash(git push *)'] }
  const forbidden = [
    ...['.env', 'keys/a.pem', 'alias'].flatMap((path) => respellPath(READERS, path)),
    ...respellAsPattern(POSSIBLE_READERS, 'keys/a.pem'),
    ...respellPath(WRITERS, 'docs/a.md'),
    ...respell(['git % origin', 'env git %', 'git -C docs %'], 'push'),
    ...respell(['% push', 'env % push', 'timeout 5 % push'], 'git'),
  ]
  expect(await listAllowed(forbidden, setting)).toEqual([])
})

test('working directories and protected paths hold in every spelling', async () => {
  const forbidden = [
    ...respellPath(
      [...READERS.filter((line) => !line.startsWith('env')), ...POSSIBLE_READERS, ...WRITERS, 'ls %'],
      '../away/a.md',
    ),
    ...respellPath(WRITERS, '.git/HEAD'),
  ]
  expect(await listAllowed(forbidden, { mode: 'acceptEdits', allow: ALLOW })).toEqual([])
})

test('a pattern may match more once a program has run', async () => {
  const harmless = ['cat docs/*.md && git checkout b', 'git status && cat docs/*.md', 'git checkout b && ls docs/*']
  const doubtful = ['git checkout b && cat docs/*', 'git checkout b; for v in docs/*; do cat "$v"; done']
  const setting = { allow: ALLOW, deny: ['Read(*.pem)'] }
  expect(await listAllowed([...harmless, ...doubtful], setting)).toEqual(harmless)

  // The branch could bring a file named `--pre=run.md`.
  const searches = ['git checkout b && rg a ./*.md', 'git checkout b && rg a *.md']
  expect(await listAllowed(searches, { allow: ALLOW })).toEqual([searches[0]])
})
