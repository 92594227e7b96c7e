import { calls } from 'agent-kernel/testing'
import { expect, test } from 'vitest'
import { configured, markdown, marksIn } from '../support/project-files.js'

/** The marks that each read of these files adds. */
async function marksAdded(p, names, more) {
  const { model } = await p.play(
    names.map((name) => calls('Read', { file_path: p.write(name, 'x') })),
    more,
  )
  const marks = model.requests.map(marksIn)
  return marks.map((now, index) => now.slice(marks[index - 1]?.length ?? 0))
}

test.each([
  [[], []],
  [['user'], ['user', 'userRule']],
  [['project'], ['parent', 'root', 'dot', 'rule']],
  [['local'], ['local']],
  [undefined, ['user', 'userRule', 'parent', 'root', 'dot', 'rule', 'local']],
])('the sources %j load %j', async (settingSources, expected) => {
  const p = configured({
    '~/.claude/CLAUDE.md': 'MARK_user',
    '~/.claude/rules/a.md': 'MARK_userRule',
    '../CLAUDE.md': 'MARK_parent',
    'CLAUDE.md': 'MARK_root',
    '.claude/CLAUDE.md': 'MARK_dot',
    '.claude/rules/team/a.MD': 'MARK_rule',
    'CLAUDE.local.md': 'MARK_local',
  })
  expect((await p.start({ settingSources })).marks).toEqual(expected)
})

test('AGENTS.md stands in only for a project that has no CLAUDE.md', async () => {
  const p = configured({ 'AGENTS.md': 'MARK_agents', 'src/AGENTS.md': 'MARK_nested' })
  expect(await marksAdded(p, ['src/a.ts'])).toEqual([['agents'], ['nested']])
  p.write('.claude/CLAUDE.md', 'MARK_claude')
  expect(await marksAdded(p, ['src/a.ts'])).toEqual([['claude'], []])
})

test('an import follows its importer, once, and is not taken from code or comments', async () => {
  const p = configured({
    'CLAUDE.md': [
      'MARK_root Ask @alice, see @docs/a.md, then @docs/my\\ notes.md#top.',
      'Not `see @no.md` nor me@no.md nor @docs',
      '~~~\n```\n@no.md\n<!-- MARK_code -->\n~~~',
      '<!--\nMARK_comment @no.md\n-->',
    ].join('\r\n'),
    'docs/a.md': 'MARK_a @b.md',
    'docs/b.md': 'MARK_b @a.md @../CLAUDE.md',
    'docs/my notes.md': 'MARK_notes',
    'no.md': 'MARK_no',
  })
  expect([(await p.start()).marks, p.warnings()]).toEqual([['root', 'code', 'a', 'b', 'notes'], ''])
})

test('imports go four hops deep', async () => {
  const p = configured({ 'CLAUDE.md': '@1.md' })
  for (let hop = 1; hop <= 6; hop++) p.write(`${hop}.md`, `MARK_${hop} @${hop + 1}.md`)
  expect((await p.start()).marks).toEqual(['1', '2', '3', '4'])
})

test('nested files and rules with paths arrive once, with the first file that they cover', async () => {
  const p = configured({
    '.claude/rules/ts.md': markdown({ paths: '**/*.{ts,tsx}, lib/' }, 'MARK_ts @../../more.md'),
    'more.md': 'MARK_more',
    'src/CLAUDE.md': 'MARK_src',
    'src/deep/CLAUDE.local.md': 'MARK_deep',
    'other/CLAUDE.md': 'MARK_other',
  })
  const added = await marksAdded(p, ['src/a.txt', 'src/deep/b.tsx', 'src/c.ts'])
  expect(added).toEqual([[], ['src'], ['deep', 'ts', 'more'], []])
})

test("the user's rules with paths need no project source, and nested files do", async () => {
  const p = configured({
    '~/.claude/rules/ts.md': markdown({ paths: 'src/**' }, 'MARK_ts'),
    'src/CLAUDE.md': 'MARK_src',
  })
  expect(await marksAdded(p, ['src/a.ts'], { settingSources: ['user'] })).toEqual([[], ['ts']])
})

test('claudeMdExcludes leaves files out by absolute or relative pattern', async () => {
  const p = configured({ '../CLAUDE.md': 'MARK_parent', 'CLAUDE.md': 'MARK_root', 'vendor/x/CLAUDE.md': 'MARK_vendor' })
  const settings = { claudeMdExcludes: [p.path('../CLAUDE.md'), 'vendor/**'], claudeMd: 'MARK_given' }
  expect(await marksAdded(p, ['vendor/x/a.ts'], { settings })).toEqual([['given', 'root'], []])
})

test.each([
  ['x'.repeat(5 * 1024 * 1024), 'it is larger than 1 MiB'],
  [Buffer.from('MARK_wide', 'utf16le'), 'it is not text'],
  ['---\npaths: a\nMARK_open', 'its front matter has no closing ---'],
  [markdown({ paths: `x${'{a,b}'.repeat(40)}` }, 'MARK_bomb'), 'the patterns come to more'],
])('a rule that cannot be used is reported, and its neighbours load (%#)', async (content, reason) => {
  const p = configured({ '.claude/rules/bad.md': content, '.claude/rules/good.md': 'MARK_good' })
  expect((await p.start()).marks).toEqual(['good'])
  expect(p.warnings()).toContain(`bad.md was not loaded: ${reason}`)
})
