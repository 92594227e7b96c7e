// What each mode and each kind of rule makes of a call, and the reason that it gives.
import { expect, test } from 'vitest'
import { decide } from '../../src/permissions/index.js'
import { fetching, makePolicy, reading, running, testVerdicts, toCall, using, writing } from './decisions.js'

const MODES = ['default', 'acceptEdits', 'plan', 'dontAsk', 'auto', 'bypassPermissions']
const hooked = (hook, call) => ({ ...call, hook })
const together = (...calls) => ({ tool: 'Tool', facts: calls.flatMap(({ facts }) => facts) })

test.each([
  ['allow allow allow allow allow    allow', 'a read', reading('a')],
  ['ask   ask   ask   deny  classify allow', 'a read outside', reading('/away/a')],
  ['deny  deny  deny  deny  deny     deny', "a process's secrets", reading('/proc/12/task/34/environ')],
  ['ask   allow deny  deny  allow    allow', 'a write', writing('a')],
  ['ask   ask   deny  deny  classify allow', 'a write beside the project', writing('/w/p2/a')],
  ['ask   ask   deny  deny  ask      allow', 'a protected write', writing('.git/config')],
  ['ask   ask   ask   deny  classify allow', 'a fetch', fetching('example.com')],
  ['ask   ask   deny  deny  classify allow', 'an action', using('Tool')],
  ['ask   ask   ask   deny  classify allow', 'a read-only action', using('Tool', { readOnly: true })],
  ['allow allow allow allow allow    allow', 'a harmless action', using('Tool', { needs: 'nothing' })],
  ['allow allow allow allow allow    allow', 'a call that touches nothing', together()],
  ['ask   ask   ask   deny  ask      ask', 'a question', hooked('allow', using('Tool', { needs: 'user' }))],
  ['ask   allow deny  deny  allow    allow', 'a read with a write', together(reading('a'), writing('b'))],
  ['allow allow deny  allow allow    allow', "a hook's allow", hooked('allow', writing('a'))],
  ['ask   ask   deny  deny  ask      allow', "a hook's allow, if protected", hooked('allow', writing('.npmrc'))],
  ['ask   ask   ask   deny  ask      ask', "a hook's ask", hooked('ask', reading('a'))],
  ['allow allow allow allow allow    allow', 'a line that reads', 'cat a'],
  ['ask   allow deny  deny  allow    allow', 'a line that writes', 'cat a >b'],
  ['ask   ask   deny  deny  classify allow', 'an unknown program', 'ls; make'],
  ['ask   ask   deny  deny  classify allow', 'a line in doubt', 'echo $A'],
  ['ask   ask   deny  deny  ask      allow', 'git in a bare repository', 'cd bare && git status'],
])('the modes say %s to %s', async (verdicts, _, given) => {
  const call = await toCall(given)
  expect(MODES.map((mode) => decide(call, makePolicy({ mode })).verdict)).toEqual(verdicts.split(/ +/))
})

const rule = (toolName, ruleContent) => ({ source: 'session', toolName, ruleContent })
const byRule = (...parts) => ({ kind: 'rule', rule: rule(...parts) })

test.each([
  [reading('a'), {}, { kind: 'workingDir' }, /working directory/],
  [reading('/b'), {}, { kind: 'workingDir' }, /so reading it/, '/b'],
  [reading('/b'), { blockReadsOutside: true }, { kind: 'workingDir' }, /blocked/, '/b'],
  [reading('/b'), { mode: 'dontAsk' }, { kind: 'mode', mode: 'dontAsk' }, /outside.*dontAsk/, '/b'],
  [reading('/proc/1/mem'), {}, { kind: 'safetyCheck' }, /never opened/, '/proc/1/mem'],
  [reading('/b'), { deny: ['Read(//b)'] }, byRule('Read', '//b'), /forbids reading \/b/, '/b'],
  [writing('a'), {}, { kind: 'other' }, /^Changing/, '/w/p/a'],
  [writing('a'), { allow: ['Edit(a)'] }, byRule('Edit', 'a'), /allows changing/],
  [writing('a'), { mode: 'acceptEdits' }, { kind: 'mode', mode: 'acceptEdits' }, /allows edits/],
  [writing('.git'), {}, { kind: 'safetyCheck' }, /programs run/, '/w/p/.git'],
  [hooked('allow', writing('a')), {}, { kind: 'hook' }, /hook allows/],
  [hooked('ask', writing('a')), {}, { kind: 'hook' }, /hook requires/],
  ['ls', {}, { kind: 'other' }, /only what it may/],
  ['ls; make', {}, { kind: 'other' }, /Running `make` needs/],
  ['x'.repeat(201), {}, { kind: 'other' }, /`x{200}…`/],
  ['ls; make', { allow: ['Bash(make)'] }, byRule('Bash', 'make'), /allows this command/],
  ['ls; make', { deny: ['Bash(make)'] }, byRule('Bash', 'make'), /forbids `make`/],
  ['$A', { deny: ['Bash(make)'] }, { kind: 'safetyCheck' }, /uses a variable.*Bash\(make\)/],
  ['cat $A', { ask: ['Read(a)'] }, { kind: 'safetyCheck' }, /does not name.*Read\(a\)/],
  ['rg a', { ask: ['Read(a)'] }, { kind: 'safetyCheck' }, /Read\(a\).*Use the Grep/, '/w/p'],
  ['rm -r .', {}, { kind: 'safetyCheck' }, /all of/, '/w/p'],
])('the reason is given (%#)', async (call, setting, reason, message, blockedPath?) => {
  const { verdict, advice, ...rest } = decide(await toCall(call), makePolicy(setting))
  expect(rest).toEqual({ reason, message: expect.stringMatching(message), blockedPath })
})

test('a question names the ask rule behind it', () => {
  expect(decide(reading('a'), makePolicy({ ask: ['Read'] })).askRule).toEqual(rule('Read'))
})

const PROTECTED = `.git .gitconfig .gitmodules .husky .vscode .idea .npmrc .ripgreprc .claude .claude.json .mcp.json
  .bashrc .bash_profile .profile .zshrc .zshenv .zprofile sub/.GIT/a .ｇit`.split(/\s+/)

testVerdicts(
  'a protected name asks under any allow rule, by either name of a link',
  { allow: ['Write'] },
  {
    ask: [...PROTECTED.map((name) => writing(name)), writing('a', { real: '.git' }), writing('.git', { real: 'a' })],
    allow: [writing('.gitignore'), reading('.git/config')],
  },
)

testVerdicts(
  'a protected name above the project does not count inside it',
  { cwd: '/h/.claude/tree', allow: ['Write'] },
  { allow: [writing('/h/.claude/tree/a')], ask: [writing('/h/.claude/a'), writing('/.git/long/enough/a')] },
)

testVerdicts(
  'only the secrets of a process are never opened',
  { allow: ['Read'] },
  {
    deny: ['/proc/12/environ', '/proc/12/cmdline', '/proc/12/mem'].map((path) => reading(path)),
    allow: ['/proc/12/status', '/proc/12/memo', '/a/proc/12/mem'].map((path) => reading(path)),
  },
)

testVerdicts(
  'added folders are as the project, and spill files may only be read',
  { mode: 'acceptEdits', directories: ['/more'], scratch: ['/a', '/spill'], blockReadsOutside: true },
  { allow: [writing('/more/a'), reading('/spill/a')], ask: [writing('/spill/a')], deny: [reading('/away')] },
)

testVerdicts(
  'a path rule governs its kind of access, and a Read deny rule governs writing too',
  {
    allow: ['Read(//open)'],
    ask: ['Read(a)', 'Edit(b)'],
    deny: ['Read(c)', 'Edit(d)', 'Grep(e)'],
    mode: 'acceptEdits',
  },
  {
    allow: [writing('a'), reading('b'), reading('d'), reading('e'), reading('/open', { tool: 'Grep' })],
    ask: [reading('a'), writing('b'), writing('/open'), reading('/open', { real: '/away' })],
    deny: [writing('c'), writing('d'), reading('e', { tool: 'Grep' }), reading('c', { real: 'z' })],
  },
)

testVerdicts(
  'a WebFetch rule names a host',
  {
    allow: ['WebFetch(domain:*.example.com)', 'WebFetch(Domain:  Bücher.example.)'],
    deny: ['WebFetch(domain:bad.example.com)', 'WebFetch(domain:[2001:db8::1])'],
  },
  {
    allow: ['a.example.com', 'xn--bcher-kva.example'].map(fetching),
    ask: ['example.com', 'a.example.com.test', 'aexample.com'].map(fetching),
    deny: ['bad.example.com', 'BAD.example.com.', '2001:db8::1', '[2001:db8:0::1]'].map(fetching),
  },
)

const skill = (subject) => using('Skill', { subject })

testVerdicts(
  'other rules name a tool, a server or a subject',
  {
    allow: ['mcp__a', 'mcp__bb__*', 'mcp__c__one', 'Skill(x:*)', 'Skill(y)', 'Other(*)', 'Plain', 'mcp__d(*)'],
    deny: ['*__drop', 'Task(z)', 'Skill(*secret*)'],
  },
  {
    allow: [
      ...['mcp__a__x', 'mcp__bb__x', 'mcp__c__one', 'mcp__d__x', 'Other'].map((tool) => using(tool)),
      ...['x', 'x:one', 'y'].map(skill),
    ],
    ask: [
      ...['mcp__ab__x', 'mcp__c__two', 'mcp__c__one__more', 'Plain__x', 'Skill'].map((tool) => using(tool)),
      ...['xy', 'z'].map(skill),
    ],
    deny: [using('mcp__a__drop'), using('Agent', { subject: 'z' }), skill('x:secret')],
  },
)

testVerdicts(
  'in auto mode a rule for all of Bash is set aside, and other rules hold',
  { mode: 'auto', allow: ['Bash', 'Bash(make)', 'Tool'] },
  { allow: ['make', using('Tool')], classify: ['make all'] },
)

testVerdicts(
  'the sandbox approves only lines that run in it',
  { autoAllowSandboxed: true },
  {
    allow: [running('make', { sandboxed: true })],
    ask: ['make', writing('a'), running('make', { sandboxed: true }).then((line) => together(line, writing('a')))],
  },
)

const OTHER_RULES = ['Bash(other)', 'Read(other)', 'Edit(other)', 'WebFetch(domain:other.test)', 'Skill(other)']

test.each([
  ['a read', reading('/away/a')],
  ['a write', writing('a')],
  ['a fetch', fetching('example.com')],
  ['a skill', skill('a')],
  ['a line', 'make >a'],
])('rules about other things, and about whole other tools, change nothing for %s', async (_, given) => {
  const call = await toCall(given)
  const rules = [...OTHER_RULES, ...['Read', 'Edit', 'Glob', 'Bash'].filter((tool) => tool !== call.tool)]
  for (const behavior of ['allow', 'ask', 'deny']) {
    expect(decide(call, makePolicy({ [behavior]: rules }))).toEqual(decide(call, makePolicy()))
  }
})

test('a question about a fetch names the host', () => {
  expect(decide(fetching('example.com'), makePolicy()).message).toMatch(/^Fetching from example.com/)
})
