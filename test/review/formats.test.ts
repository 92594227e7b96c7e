import fc from 'fast-check'
import { fromMarkdown } from 'mdast-util-from-markdown'
import { gfmFromMarkdown } from 'mdast-util-gfm'
import { gfm } from 'micromark-extension-gfm'
import { describe, expect, test } from 'vitest'
import { toMarkdown } from '../../src/review/markdown.js'
import { toSarif } from '../../src/review/sarif.js'
import { scaleRuns } from '../support/stress.js'
import { sampleFinding, sampleReport } from './sample-report.js'

const apart = (title, more) => [sampleFinding({ title, ...more })]
const INCOMPLETE = sampleReport({
  complete: false,
  shortfalls: ['Out of money.'],
  files: { unread: [{ file: 'late.js', reason: 'the budget' }], denied: ['.env'], skipped: ['a.png'] },
  unverified: apart('Lost', { reason: 'no such line' }),
  disproved: apart('Wrong', { reason: 'a guard stops it' }),
  preexisting: apart('Old'),
  known: apart('Seen'),
  dismissed: apart('Waived', { reason: 'on purpose' }),
})

describe('Markdown', () => {
  const flatten = (node) => [node, ...(node.children ?? []).flatMap(flatten)]
  const parse = (text) => flatten(fromMarkdown(text, { extensions: [gfm()], mdastExtensions: [gfmFromMarkdown()] }))
  const render = (more) => parse(toMarkdown(sampleReport({ findings: [sampleFinding(more)] })))
  const values = (nodes, type) => nodes.filter((node) => node.type === type).map(({ value }) => value)

  const PIECES = [
    ...'`*_~\\[]()<>!#@&|$:-+=. \t\r\n\n\0\u202e\u00a0a1',
    ...['``', '```', '\n```', '\n~~~', '\n```suggestion\n', '\n\n', '    ', '`'.repeat(90), '\n---', '\n1. ', '\n> '],
    ...['@maria', '@acme/team', '&#64;x', '#12', 'GH-12', 'acme/shop#1', 'deadbeef', ':tada:', '$x$', '[^1]', '[ ] '],
    ...['http://x.example', 'www.x.example', 'www', 'a@x.example', '[a](b)', '![a](b)', '\n[a]: b', '<http://x>'],
    ...['<img src=x>', '<!-- agent-kernel:summary . -->', '\n|a|\n|-|', '\n::error::x', '##[error]', '[!NOTE]'],
  ]
  const hostile = fc.array(fc.constantFrom(...PIECES), { maxLength: 14 }).map((pieces) => pieces.join(''))
  const words = fc.record({ title: hostile, file: hostile, quote: hostile, problem: hostile, fix: hostile })

  test('nothing that the model or a repository says takes effect', () => {
    const OURS = 'root heading paragraph text strong break inlineCode code blockquote list listItem'.split(' ')
    const count = (nodes) => ['heading', 'list', 'listItem'].map((type) => values(nodes, type).length)
    const write = (more, reason) => {
      const files = { unread: [{ file: `a${more.file}`, reason }] }
      const lists = { findings: [sampleFinding(more)], disproved: [sampleFinding({ ...more, reason })] }
      return toMarkdown(sampleReport({ ...lists, shortfalls: [reason], files, costUsd: null }))
    }
    const skeleton = count(parse(write({}, 'why')))

    const holds = (more, reason) => {
      const markdown = write(more, reason)
      const nodes = parse(markdown)
      expect(nodes.filter(({ type, lang, checked }) => !OURS.includes(type) || lang || checked != null)).toEqual([])
      expect(count(nodes)).toEqual(skeleton)
      // GitHub finds these in the text that is left after parsing.
      expect(values(nodes, 'text').join('\n')).not.toMatch(/[@$]|#\d|\bGH-\d|:\/\/|www\.\w|:tada:|\bdeadbeef\b/)
      expect(nodes.at(-1).value).toBe('. Cost: unknown.')
      expect(markdown).not.toMatch(/^\s*::|##\w{0,20}\[|`{80}/m)
    }
    fc.assert(fc.property(words, hostile, holds), { seed: 1, numRuns: scaleRuns(1000) })
  })

  test('prose loses no character but its backticks', () => {
    const visible = (text) => text.replace(/[\s`\0\u202e]/g, '')
    const holds = (title) => {
      const heading = render({ title }).find(({ depth }) => depth === 3)
      expect(visible(heading.children.map(({ value }) => value).join(''))).toBe(visible(`HIGH:${title}`))
    }
    fc.assert(fc.property(hostile, holds), { seed: 1, numRuns: scaleRuns(500) })
  })

  test('inline code reads as code, and so does a mention', () => {
    const problem = 'If `a[i] < b_c` holds, ask @maria.'
    expect(toMarkdown(sampleReport({ findings: [sampleFinding({ problem })] }))).toContain(
      '\nIf `a[i] < b_c` holds, ask `@maria`.\n',
    )
  })

  test.for(['if (a) {\n\treturn `b`\n\n}', 'a\n  ::std::sort(b)'])('the fix %j keeps its lines', (code) => {
    for (const fix of [code, `Write:\n\`\`\`suggestion\n${code}\n\`\`\`\nThen test it.`])
      expect(values(render({ fix }), 'code')).toEqual(['const b = 2', code])
  })

  test('unread files are named, and what does not count is listed apart', () => {
    const sections = toMarkdown(INCOMPLETE).split('\n### ')
    const expected = [
      /INCOMPLETE REVIEW/,
      /Out of money/,
      /^Unread.*late\.js.*the budget/s,
      /^Unverified.*Lost.*no such line/s,
      /^Disproved.*Wrong.*a guard stops it/s,
      /^Preexisting.*Old/s,
      /^Known.*Seen/s,
      /^Dismissed.*Waived.*on purpose/s,
      /\.env.*a\.png/s,
    ]
    expect(sections).toEqual(expected.map((pattern) => expect.stringMatching(pattern)))
  })
})

describe('SARIF', () => {
  const run = (report) => JSON.parse(JSON.stringify(toSarif(report))).runs[0]

  test('each rule has what GitHub requires, and only the security rule has a score', () => {
    const { rules } = run(sampleReport()).tool.driver
    for (const { shortDescription, fullDescription, help } of rules)
      for (const { text } of [shortDescription, fullDescription, help]) expect(text).toMatch(/^.{1,1024}$/)
    expect(rules.filter(({ properties }) => !properties['problem.severity'])).toMatchObject([
      { id: 'security', properties: { tags: ['security'], 'security-severity': '8.0' } },
    ])
  })

  test("a result has our id and one line, at an address from the repository's root", () => {
    const more = {
      severity: 'MED',
      file: 'a b#1.js',
      endLine: 4,
      quote: '\n  go()\nend',
      problem: '[a](b)',
      fix: 'c\nd',
    }
    const { results, tool, originalUriBaseIds, properties } = run(
      sampleReport({ root: '/repo/apps/web', pathPrefix: 'apps/web/', findings: [sampleFinding(more)] }),
    )
    const physicalLocation = {
      artifactLocation: { uri: 'apps/web/a%20b%231.js', uriBaseId: 'SRCROOT' },
      region: { startLine: 3, startColumn: 1, endLine: 3, endColumn: 7 },
    }
    const message = { text: 'Wrong sum.\n[a] (b)\nFix: c\nd' }
    expect(results).toMatchObject([
      { ruleId: 'correctness', level: 'warning', message, locations: [{ physicalLocation }] },
    ])
    expect(results[0].partialFingerprints).toEqual({ 'agentKernelFindingId/v1': 'f1' })
    expect(tool.driver.rules[results[0].ruleIndex].id).toBe('correctness')
    expect(originalUriBaseIds.SRCROOT.uri).toBe('file:///repo/')
    expect(properties).toMatchObject({ turns: 1, costUsd: 0.25, sessionId: 'session', filesTotal: 1, filesRead: 1 })
  })

  test('deleted code is quoted, at the place where it stood', () => {
    const [result] = run(sampleReport({ findings: [sampleFinding({ deleted: { line: 9, endLine: 9 } })] })).results
    expect(result.message.text).toMatch(/deleted.*line 9.*\nconst b = 2/)
    expect(result.locations[0].physicalLocation.region).toMatchObject({ startLine: 2, endLine: 2, endColumn: 1 })
  })

  test('only a complete review has an empty list of results, and all else is a notification', () => {
    expect(run(sampleReport())).toMatchObject({ results: [], invocations: [{ executionSuccessful: true }] })
    const { results, invocations } = run(INCOMPLETE)
    expect([results, invocations[0].executionSuccessful]).toEqual([undefined, false])
    expect(invocations[0].toolExecutionNotifications.map(({ level, message }) => `${level} ${message.text}`)).toEqual(
      [
        ...['error Out of money', 'error late.js', 'warning .*Lost'],
        ...['Wrong', 'Old', 'Seen', 'Waived', '.env', 'a.png'].map((text) => `note .*${text}`),
      ].map((pattern) => expect.stringMatching(pattern)),
    )
  })
})
