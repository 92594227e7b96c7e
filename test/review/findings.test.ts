import { calls, says } from 'agent-kernel/testing'
import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { parseClaims } from '../../src/review/claims.js'
import { findQuote } from '../../src/review/quotes.js'
import { checkout, finding, judges, REPORT, read, reports, SOURCE } from './support.js'

const places = (findings) => findings.map(({ severity, file, line }) => `${severity} ${file}:${line}`)

describe('a correction', () => {
  test('adds to the first answer', async () => {
    const odd = { severity: 'LOW', title: 'Odd', problem: 'It misleads.' }
    const replies = [reports(finding(), finding({ ...odd, line: 4 })), reports(finding({ ...odd, line: 3 }))]
    const { report, model, code } = await checkout().reviewAsJson(replies, ['--fail-on', 'high'])
    expect(model.requests[1].text).toContain('"Odd" at src/a.js:4: the file has 3 lines')
    expect([code, places(report.findings), report.unverified]).toEqual([1, ['HIGH src/a.js:2', 'LOW src/a.js:3'], []])
  })

  test('that fails loses nothing, and the file was still reviewed', async () => {
    const replies = [reports(finding(), finding({ severity: 'LOW', line: 4 })), { status: 400 }]
    const { report } = await checkout().reviewAsJson(replies)
    expect(report).toMatchObject({ complete: true, findings: [finding()], unverified: [{ line: 4 }] })
  })

  test('is not a finding that only shares its title, or one that is sent again', async () => {
    const [lost, low] = [finding({ line: 9 }), finding({ severity: 'LOW', line: 1 })]
    const { report, code } = await checkout().reviewAsJson([reports(lost, low), reports(low)])
    expect([code, places(report.findings), places(report.unverified)]).toEqual([
      3,
      ['LOW src/a.js:1'],
      ['HIGH src/a.js:9'],
    ])
  })
})

test('a report with no word of being done stands once the model ends', async () => {
  const { report } = await checkout().reviewAsJson([calls(REPORT, { findings: [finding()] }), says('That is all.')])
  expect(report).toMatchObject({ complete: true, findings: [finding()] })
})

test('near misses are understood, and a bad finding costs only itself', async () => {
  const lines = Array.from({ length: 9 }, (_, index) => `const v${index + 1} = ${index}`)
  const p = checkout({ 'src/a.js': `${lines.join('\n')}\n` })
  const answer = reports(
    finding({ line: 1, severity: 'MEDIUM', fix: null, endLine: null }),
    finding({ line: '2', severity: 'high', category: 'SQL Injection' }),
    finding({ line: 'L3-4', severity: 'Critical' }),
    finding({ line: undefined, file: 'src/a.js:5' }),
    finding({ line: 6, file: 'a.js' }),
    finding({ line: 7, file: 'b/src/a.js', fix: ['one', 'two'] }),
    { Severity: 'low', path: p.path('src/a.js'), start_line: 8, description: 'It is odd. Very.', note: 1 },
    null,
    finding({ severity: 'LOW', line: 'somewhere', title: 'Lost' }),
  )
  const asText = calls(REPORT, {
    findings: JSON.stringify(finding({ line: 9, title: 'Late', problem: 'x' })),
    done: 'true',
  })
  const { report } = await p.reviewAsJson([answer, asText])
  expect(report).toMatchObject({ complete: true, unverified: [{ title: 'Lost' }] })
  expect(report.findings.toSorted((a, b) => a.line - b.line)).toMatchObject([
    { line: 1, severity: 'MED' },
    { line: 2, severity: 'HIGH', category: 'security' },
    { line: 3, endLine: 4, severity: 'HIGH', quote: 'const v3 = 2\nconst v4 = 3' },
    { line: 5, file: 'src/a.js' },
    { line: 6, file: 'src/a.js' },
    { line: 7, file: 'src/a.js', fix: 'one\ntwo' },
    { line: 8, severity: 'LOW', title: 'It is odd.' },
    { line: 9 },
  ])
})

describe('a place', () => {
  const code = 'function a() {\r\n  run(input)\r\n}\r\n\r\nfunction b() {\r\n  run(input)\r\n  close( handle )\r\n}\r\n'

  test.each([
    ['a wrong line', { line: 1, quote: 'close( handle )' }, [7, 7]],
    ['other white space', { line: 70, quote: 'run(input) close(handle)' }, [6, 7]],
    ['numbers copied along', { line: 1, quote: '6\t  run(input)\n7\t  close( handle )' }, [6, 7]],
    ['a part left out', { line: 1, quote: 'function b() {\n  ...\n  finish()' }, [5, 5]],
    ['a first line that is misremembered', { line: 6, quote: 'run(the.input)\nclose( handle )' }, [6, 7]],
    ['code that is there twice', { line: 5, quote: 'run(input)' }, [6, 6]],
  ])('is found by its quote, despite %s', async (_, given, [line, endLine]) => {
    const { report } = await checkout({ 'src/a.js': code }).reviewAsJson([reports(finding(given))])
    expect(report.findings).toMatchObject([{ line, endLine }])
  })

  test('that does not exist is set apart, and any spelling of a real file is kept once', async () => {
    const wide = Buffer.from('\ufeffone\r\ntwo', 'utf16le')
    const p = checkout({ 'src/a.js': SOURCE, 'wide.txt': wide, '~/x': SOURCE, '.env': SOURCE })
    const real = ['./src/a.js', p.path('src/a.js'), 'wide.txt'].map((file) => finding({ file }))
    const unreal = [
      { file: '../home/x' },
      { file: '.env' },
      { file: 'gone.js' },
      { file: 'nul\0' },
      { file: 'src' },
      { line: 0 },
      { quote: 'const made = "up"' },
      { file: 'wide.txt', line: 3 },
    ]
    const answer = reports(...real, ...unreal.map(finding))
    const { report } = await p.reviewAsJson([answer, answer, reports()])
    expect(report).toMatchObject({ complete: true, findings: [finding(), finding({ file: 'wide.txt' })] })
    expect(report.unverified).toMatchObject(unreal)
  })
})

test('an id outlasts moved lines and new wording, and tells equal lines and categories apart', async () => {
  const p = checkout({ 'src/a.js': 'run(input)\nother()\nrun(input)\n' })
  const idsOf = async (...given) =>
    (await p.reviewAsJson([reports(...given.map(finding))])).report.findings.map(({ id }) => id)
  const twin = { line: 1, title: 'Another', problem: 'Quite another.' }
  const before = await idsOf({ line: 1 }, { line: 1, category: 'security' }, twin, { line: 3 })
  expect(new Set(before).size).toBe(4)

  p.write('src/a.js', '// New.\n\n    run(input)\nother()\nrun(input)\n')
  const reworded = { title: 'New words', problem: 'New words.', severity: 'MED' }
  const after = await idsOf({ ...reworded, line: 3, quote: 'run(input)\nother()' }, { ...reworded, line: 5 })
  expect(after).toEqual([before[0], before[3]])
})

describe('the second look', () => {
  const two = reports(finding({ uncertain: true }), finding({ severity: 'MED', line: 3 }))
  const withCheck = (replies, level, args = []) =>
    checkout().reviewAsJson([two, ...replies], ['--verify', level, '--fail-on', 'high', '--no-subagents', ...args])

  test('has a fresh context, and what it disproves is listed apart', async () => {
    const { report, code, model } = await withCheck([read(), judges('refuted', 'The caller checks it.')], 'high')
    model.expectScriptUsedUp()
    expect(model.requests[1].toolResults).toEqual([])
    expect(model.requests[1].text).toMatch(/> It breaks\..*\n2\tconst b = 2/s)
    expect([code, report]).toMatchObject([
      0,
      { findings: [{ severity: 'MED' }], disproved: [{ severity: 'HIGH', reason: 'The caller checks it.' }] },
    ])
  })

  test('settles a doubt, and can be given to every finding', async () => {
    const { report } = await withCheck([judges('confirmed'), judges('unsure')], 'all')
    expect(report.findings.map(({ secondLook, uncertain }) => [secondLook, uncertain])).toEqual([
      ['confirmed', undefined],
      ['unsure', undefined],
    ])
  })

  test.each([
    ['is refused', [{ status: 400 }]],
    ['answers in prose', [says('It is wrong.'), says('Wrong, I said.')]],
    ['gives no reason', [judges('refuted', ' ')]],
  ])('leaves the finding if it %s', async (_, replies) => {
    const { report, code } = await withCheck(replies, 'high')
    expect([code, report.disproved, report.findings[0]]).toMatchObject([1, [], { uncertain: true }])
  })

  test('leaves the finding if it cannot be paid for', async () => {
    const dear = { content: reports(finding()), usage: { output_tokens: 133_000 } }
    const { report, code, model } = await checkout().reviewAsJson([dear], ['--verify', 'high', '--fail-on', 'high'])
    expect([code, model.requests.length, report.findings]).toMatchObject([1, 1, [{ secondLook: 'failed' }]])
  })
})

test('any JSON is taken for claims or refused, and never throws', () => {
  const fields = Object.fromEntries(Object.keys(finding({ quote: '', fix: '' })).map((key) => [key, fc.jsonValue()]))
  const holds = (given) => {
    for (const { claim } of parseClaims(given) ?? []) {
      expect(['HIGH', 'MED', 'LOW']).toContain(claim.severity)
      expect(claim.endLine).toBeGreaterThanOrEqual(claim.line)
    }
  }
  fc.assert(fc.property(fc.oneof(fc.jsonValue(), fc.array(fc.record(fields))), holds), { seed: 1 })
})

test('any lines of a file are found in it', () => {
  const holds = (texts, start, count) => {
    const from = start % texts.length
    const quoted = texts.slice(from, from + count)
    const lines = texts.map((text, index) => ({ number: index + 1, text }))
    const { ranges, isWhole } = findQuote(quoted.join('\n'), lines)
    expect([isWhole, ranges.map(({ line }) => line)]).toEqual([true, expect.arrayContaining([from + 1])])
  }
  const texts = fc.array(fc.stringMatching(/^ {0,2}[ab(][ab( ]{0,3}$/), { minLength: 1 })
  fc.assert(fc.property(texts, fc.nat(), fc.integer({ min: 1, max: 4 }), holds), { seed: 1, numRuns: 500 })
})
