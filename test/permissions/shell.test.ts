import { chmodSync, symlinkSync } from 'node:fs'
import { expect, test } from 'vitest'
import { project } from '../support/index.js'
import { expectVerdicts } from './verdicts.js'

/** A project in which `npm`, `git` and `rg` are stand-ins that do nothing. */
function shellProject(files = {}) {
  const p = project({ 'a.txt': 'a\n', 'sub/b.txt': 'b\n', '../away/c.txt': 'c\n', '.git/HEAD': '', ...files })
  for (const name of ['npm', 'git', 'rg']) chmodSync(p.write(`../bin/${name}`, '#!/bin/sh\n'), 0o755)
  p.env.PATH = `${p.path('../bin')}:${p.env.PATH}`
  symlinkSync('../away', p.path('exit'))
  return p
}

test('commands that only read the project run unasked, and only with flags that are known', async () => {
  await expectVerdicts(
    shellProject(),
    {},
    {
      runs: [
        ...[
          'ls -la sub',
          'head -n5 a.txt | sort -r | uniq -c',
          "sed -n '1,3p;$p' a.txt",
          'grep -rn -e /api/ sub 2>/dev/null',
        ],
        ...[
          "find . -name '*.txt' -not -path './sub/*'",
          '[ -f a.txt ] && echo yes',
          "cat <<'E'\n$(x)\nE",
          'wc -l < a.txt',
        ],
        ...['git log --oneline -5 main..HEAD', 'git --no-pager diff --stat', 'git branch -a', 'rg -n a', 'ls \\\n  -l'],
      ],
      asks: [
        ...[
          'sort --outp=made a.txt',
          'sort -ro made a.txt',
          'uniq a.txt made',
          "sed -n 'w made' a.txt",
          'sed -i 1p a.txt',
        ],
        ...[
          'find . -name x -delete',
          'find -L .',
          'grep -R c .',
          'rg --pre true a',
          'printf -v x y',
          'printf %n x',
          'env',
          './ls',
        ],
        ...[
          'git -c a.b=c status',
          'git branch new',
          'git tag v1',
          'git diff --ext-diff',
          'git log --grep -L1,2:a.txt -i',
          'git diff a.txt ../away/c.txt',
        ],
        ...[
          'ls *',
          'echo $TOKEN',
          'ls ~',
          'cat exit/c.txt',
          'cat < ../away/c.txt',
          'grep -f ../away/c.txt a.txt',
          'PATH=1',
          'ls "',
        ],
      ],
    },
  )
})

test('relative paths are judged from every folder that a cd may leave the shell in', async () => {
  await expectVerdicts(
    shellProject(),
    {},
    {
      asks: [
        'cd none; cat ../away/c.txt',
        'cd sub || cat ../away/c.txt',
        'cd exit',
        'cd',
        'cd - && ls',
        'cd sub | cat ../a.txt',
      ],
      runs: ['cd sub && cat ../a.txt && cd .. && ls', 'cd sub', 'cat ../a.txt'],
    },
  )
})

test('git asks in a bare repository that the project carries, even under a rule for it', async () => {
  const p = shellProject({ 'sub/HEAD': '', 'sub/objects/x': '', 'sub/refs/x': '' })
  const options = { allowedTools: ['Bash(git *)'] }
  const { questions } = await expectVerdicts(p, options, { asks: ['cd sub && git status'], runs: ['git status'] })
  expect(questions[0].decisionReason).toContain('bare repository')
  await expectVerdicts(p, options, { runs: ['cd sub'], asks: ['git status'] })
})

test('an allow rule covers its command behind harmless prefixes, and nothing that rides along', async () => {
  const allowedTools = [
    'Bash(npm test:*), Bash(touch *)',
    'Bash(npm run $TASK)',
    'Bash(DEBUG=1 npm start)',
    'Edit(logs/**)',
  ]
  await expectVerdicts(
    shellProject({ 'logs/keep': '' }),
    { allowedTools },
    {
      runs: [
        'CI=1 timeout 5 npm test',
        '"npm"  test',
        'npm test > logs/out 2>&1',
        'npm run $TASK',
        'DEBUG=1 npm start',
        'touch x',
      ],
      asks: [
        'NODE_OPTIONS=-x npm test',
        'npm test > out',
        'npm test $X',
        "'npm test'",
        'npm run $OTHER',
        'touch exit/x',
        'touch .npmrc',
      ],
    },
  )
})

test('a deny rule sees through wrappers, and a line that could hide its command asks', async () => {
  const p = shellProject()
  const options = { permissionMode: 'bypassPermissions', disallowedTools: ['Bash(touch *)', 'Bash(git push:*)'] }
  await expectVerdicts(p, options, {
    denied: [
      ...['/usr/bin/touch x', 'env -u A B=1 nice touch x', 'echo x | xargs -n 1 touch', 'find . -exec touch x \\;'],
      ...["sh -ec 'touch x'", 'eval touch x', 'cat <<E\n`touch x`\nE', 'git -C sub push', 'touch x; ('],
    ],
    asks: ['c=touch; $c x', 'git $(echo push)', 'eval "$X"', 'echo )', `echo ${'x'.repeat(100_000)}`],
    runs: ['command -v touch', 'git log $X', 'for f in *; do echo "$f"; done'],
  })
  expect(p.exists('x')).toBe(false)
})

test('a deeply nested line asks, whatever it nests', async () => {
  const pairs = ['$( )', '( )', '"$( )"', '${x:- }', '$(( ))', '<( )', 'f() ', 'eval\t ', 'if\t ']
  const asks = pairs.map((pair) =>
    pair
      .split(' ')
      .map((part) => part.repeat(10_000))
      .join('echo'),
  )
  const options = { allowedTools: ['Bash'], disallowedTools: ['Bash(touch *)'] }
  await expectVerdicts(shellProject(), options, { asks })
})

test('a rule that was pasted with a no-break space holds', async () => {
  const options = { allowedTools: ['Bash'], disallowedTools: ['Bash(touch\u00a0*)'] }
  await expectVerdicts(shellProject(), options, { denied: ['touch x'] })
})

test('without a deny rule, allowing Bash allows what cannot be understood', async () => {
  await expectVerdicts(shellProject(), { allowedTools: ['Bash'] }, { runs: ['c=echo; $c x', 'echo )', 'cat *.txt'] })
})

test('a Read deny rule holds for the readers of the shell', async () => {
  const p = shellProject({ 'sub/key.pem': 'HIDDEN', 'open/d.txt': 'd' })
  const disallowedTools = ['Read(sub/*.pem)']
  const { told } = await expectVerdicts(
    p,
    { allowedTools: ['Bash'], disallowedTools },
    {
      denied: [
        'cat sub/*',
        'cd sub && head key.pem',
        'base64 sub/key.pem',
        'cp sub/key.pem x',
        'cat < sub/key.pem',
        'git show HEAD:sub/key.pem',
      ],
      asks: ['grep -r H .', 'find sub -type f | xargs cat', 'find sub -exec cat {} +'],
      runs: ['grep -r d open', 'ls sub/*', 'git diff'],
    },
  )
  expect(told).not.toContain('HIDDEN')
  await expectVerdicts(
    p,
    { disallowedTools },
    { asks: ['git diff', 'git log -p'], runs: ['git diff --stat', 'git log'] },
  )
})

test('acceptEdits covers plain file commands, by where they really land', async () => {
  const p = shellProject({ 'sub/x.json': '{}', 'sub/.mcp.json': '{}' })
  symlinkSync('../project/a.txt', p.path('../away/back'))
  await expectVerdicts(
    p,
    { permissionMode: 'acceptEdits' },
    {
      runs: ['mkdir -p x/y && cp a.txt x/y && rm -r x', 'echo a | tee out >> log', 'cp sub/x.json .'],
      asks: [
        'cp sub/.mcp.json .',
        'cp a.txt exit',
        'rm ../away/back',
        'rm -rf .',
        'rm -r .GIT',
        'mkdir -p ../made/../project/x',
        'cp -r sub copy',
        'mv a.txt b',
      ],
    },
  )
})
