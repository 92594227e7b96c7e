import { symlinkSync } from 'node:fs'
import { calls, says } from 'agent-kernel/testing'
import { expect, test } from 'vitest'
import { project } from '../support/index.js'
import { bash, expectVerdicts, read, write } from './verdicts.js'

test('an allow rule for a path holds for where the path leads', async () => {
  const p = project({ 'src/keep': '', '../away/keep': '' })
  symlinkSync('../../away', p.path('src/exit'))
  await expectVerdicts(
    p,
    { allowedTools: ['Edit(src/**) Edit(*.md)', 'Edit(~/notes)', 'Edit(app/[id]/**)'] },
    {
      runs: ['src/a/b.ts', 'docs/a.md', p.path('~/notes/a'), 'app/[id]/page.tsx'].map(write),
      asks: ['lib/src/a.ts', 'SRC/a.ts', 'src/../a.ts', 'src/exit/a.ts', '../away/a.md'].map(write),
    },
  )
})

test('a deny rule for a path holds in any letter case, at any depth and in every working directory', async () => {
  const names = ['.env', 'a/.ENV', '../extra/.env', 'a/keys/k']
  const p = project(Object.fromEntries([...names, '.env.example'].map((name) => [name, 'HIDDEN'])))
  symlinkSync('.env', p.path('alias'))
  const options = { permissionMode: 'bypassPermissions', additionalDirectories: [p.path('../extra')] }
  const { results } = await expectVerdicts(
    p,
    { ...options, disallowedTools: ['Read(./.env)', 'Read(keys/**)', 'Write(b)'] },
    {
      runs: [calls('Grep', { pattern: 'HIDDEN' }), read('.env.example')],
      denied: [...names.map(read), read('alias'), write('new/.env'), write('b')],
    },
  )
  expect(results[0].text).not.toMatch(/\.ENV|keys/)
  expect(results[2].text).toContain('Read(./.env)')
})

test('the blocks on reading and writing outside hold in bypassPermissions', async () => {
  const p = project({ a: 'a', '../away/b': 'b' })
  const permissions = { blockReadsOutsideWorkingDirectories: true, blockWritesOutsideWorkingDirectories: true }
  await expectVerdicts(
    p,
    { permissionMode: 'bypassPermissions', settings: { permissions } },
    {
      runs: [read('a'), write('c'), 'cat a > /dev/null'],
      denied: [read('../away/b'), write('../away/c'), 'cat ../away/b', 'echo > ../away/c', 'ls ..'],
      asks: ['f=$(echo ../away/b); cat $f'],
    },
  )
})

test.runIf(process.platform === 'linux')('the environment of a process cannot be read as a file', async () => {
  await expectVerdicts(project(), { allowedTools: ['Read'] }, { denied: [read('/proc/self/environ')] })
})

test('a rule that cannot work is skipped with a warning, and the rest hold', async () => {
  const warnings = []
  const permissions = {
    deny: ['Bash(touch a', 'Read(*.{pem,key})', 'Read(cl\ufffds)', 'Bash(touch b)'],
    allow: ['Write(c)', 'Bash (mkdir d)'],
  }
  await expectVerdicts(
    project(),
    { settings: { permissions }, stderr: (text) => warnings.push(text) },
    {
      asks: ['touch a', write('c')],
      denied: ['touch b'],
      runs: ['mkdir d'],
    },
  )
  expect(warnings.join('\n').match(/NOT in force/g)).toHaveLength(3)
  expect(warnings.join('\n')).toContain('Edit(c)')
})

test('a rule may use the name that a tool once had', async () => {
  const { init } = await project().play([], { disallowedTools: ['Task'] })
  expect(init.tools.filter((name) => ['Agent', 'Task', 'Read'].includes(name))).toEqual(['Read'])
})

test('plan mode refuses changes unasked, whatever allows or asks about them', async () => {
  const permissions = { allow: ['Bash', 'Write'], ask: ['Edit(b)'] }
  await expectVerdicts(
    project({ a: 'a', '../c': 'c' }),
    { permissionMode: 'plan', settings: { permissions } },
    {
      runs: [read('a'), 'cat a'],
      denied: [write('b'), 'touch b', 'echo > b', 'echo $(touch b)', 'sh -c true'],
      asks: [read('../c')],
    },
  )
})

test('taking the suggestions stops the same question, and not a wider one', async () => {
  const p = project({ '../lib/a': 'a', '../lib/b': 'b', '~/c': 'c', '~/d': 'd' })
  const asked = []
  const canUseTool = async (_name, input, { suggestions }) => {
    asked.push(input.command ?? input.file_path)
    return { behavior: 'allow', updatedPermissions: suggestions }
  }
  const lines = ['echo $(echo "(a)") *', 'echo $(echo "(a)") b']
  const reads = ['../lib/a', '../lib/b', '~/c', '~/c', '~/d'].map((name) => read(p.path(name)))
  await p.play([...[lines[0], ...lines].map(bash), ...reads, write('e'), write('f')], {
    canUseTool,
    settingSources: ['local'],
  })
  expect(asked).toEqual([...lines, ...['../lib/a', '~/c', '~/d', 'e'].map(p.path)])
  await expectVerdicts(p, { settingSources: ['local'] }, { runs: [lines[0]], asks: ['echo $(echo "(a)") c'] })
})

test('an update removes and replaces only the rules of its own destination', async () => {
  const update = (type, ruleContent) => ({
    type,
    behavior: 'allow',
    destination: 'session',
    rules: [{ toolName: 'Bash', ruleContent }],
  })
  const updates = [update('addRules', 'touch a'), update('replaceRules', 'touch b'), update('removeRules', 'touch b')]
  const asked = []
  const canUseTool = async (_name, { command }) => {
    asked.push(command)
    return { behavior: 'allow', updatedPermissions: command === 'touch next' ? [updates.shift()] : [] }
  }
  const names = ['next', 'a', 'next', 'a', 'b', 'next', 'b', 'c']
  await project().play(
    names.map((name) => bash(`touch ${name}`)),
    { canUseTool, allowedTools: ['Bash(touch c)'] },
  )
  expect(asked).toEqual(['next', 'next', 'a', 'next', 'b'].map((name) => `touch ${name}`))
})

test('auto mode runs what the classifier allows, and shows it no tool result', async () => {
  const p = project({ a: 'text from a file' })
  const verdict = (value) => says(JSON.stringify({ reason: `So: ${value}.`, verdict: value }))
  const replies = [read('a'), bash("sh -c 'touch b'"), verdict('allow'), bash("sh -c 'touch c'"), verdict('deny')]
  const { failed, results, model } = await p.play(replies, { permissionMode: 'auto', allowedTools: ['Bash'] })
  expect([failed, p.exists('b'), p.exists('c')]).toEqual([[false, false, true], true, false])
  expect(results[2].text).toContain('So: deny.')
  const question = JSON.stringify(model.requests[2].body)
  expect(question).toContain('touch b')
  expect(question).not.toContain('text from a file')
})
