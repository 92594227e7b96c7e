import fc from 'fast-check'
import { expect, test } from 'vitest'
import { scaleRuns } from '../support/stress.js'
import { edit, projectsOn, read } from './suites/setting.js'

const SEED = 20_261
const FILES = scaleRuns(200)

/** Scripts, marks, look-alikes, and what a replacement pattern or a trimming editor would act on. */
const PIECES = [
  ...['a', 'word', ' ', '  ', '\t', '$&', '$1', '\\n', '"', '“', "'", '’', '\0', '\f', '\x85', '\xa0', '\u2028'],
  ...['é', 'e\u0301', 'ß', 'İ', '合同', 'שלום', 'مرحبا', 'हिन्दी', '🎉', '👩‍👩‍👧', '\u200f', '\ufeff', '\ufffd'],
]
const ENCODINGS = {
  plain: (text) => Buffer.from(text),
  marked: (text) => Buffer.from(`\ufeff${text}`),
  'utf-16le': (text) => Buffer.from(`\ufeff${text}`, 'utf16le'),
  'utf-16be': (text) => Buffer.from(`\ufeff${text}`, 'utf16le').swap16(),
}

const textWith = (...lineEnds) =>
  fc.array(fc.oneof(fc.constantFrom(...PIECES), fc.constantFrom(...lineEnds)), { maxLength: 12 }).map((p) => p.join(''))
const anyText = textWith('\n', '\r\n', '\r')
const asShown = (text) => text.replaceAll('\r\n', '\n')

/** Plays a Read and an Edit of each file in one query, and gives the files as they are then. */
async function edited(cases) {
  const p = projectsOn()(Object.fromEntries(cases.map(({ bytes }, index) => [`${index}`, bytes])))
  const { failed } = await p.use([
    cases.map((_, index) => read(`${index}`)),
    cases.map(({ from, to, all }, index) => edit(`${index}`, from, to, { replace_all: all ?? false })),
  ])
  return cases.map((given, index) => ({
    ...given,
    after: p.read(`${index}`, null),
    failed: failed[cases.length + index],
  }))
}

test('Edit changes no byte outside its matches, whatever the line ends, marks and scripts', async () => {
  const file = fc.record({
    encoding: fc.constantFrom(...Object.keys(ENCODINGS)),
    around: fc.array(anyText, { minLength: 2, maxLength: 4 }),
    old: textWith('\n', '\r\n'),
    replacement: textWith('\n'),
  })
  const cases = fc.sample(file, { seed: SEED, numRuns: FILES }).map(({ encoding, around, old, replacement }) => ({
    encoding,
    around,
    bytes: ENCODINGS[encoding](around.join(`<${old}>`)),
    from: `<${asShown(old)}>`,
    to: `[${replacement}]`,
    all: around.length > 2,
  }))

  for (const { encoding, around, to, after, failed } of await edited(cases)) {
    const text = new TextDecoder(encoding.startsWith('utf') ? encoding : 'utf-8').decode(after)
    const inserted = text.match(/\[[^\]]*\]/g) ?? []
    expect([failed, inserted.map(asShown)]).toEqual([false, around.slice(1).map(() => to)])
    const expected = around.map((part, index) => part + (inserted[index] ?? '')).join('')
    expect(after).toEqual(ENCODINGS[encoding](expected))
  }
})

test('Edit gives new lines the ends that the whole file has, also where a match starts or stops at one', async () => {
  const file = fc.record({
    lineEnd: fc.constantFrom('\n', '\r\n'),
    parts: fc.tuple(textWith('\n'), textWith('\n'), textWith('\n'), textWith('\n')),
    replacement: textWith('\n'),
  })
  const cases = fc.sample(file, { seed: SEED, numRuns: FILES }).map(({ lineEnd, parts, replacement }) => {
    const [before, start, end, rest] = parts
    const saved = (middle) => Buffer.from(`first\n${before}${middle}${rest}`.replaceAll('\n', lineEnd))
    const from = `${start}@${end}`
    return { bytes: saved(from), from, to: replacement, expected: saved(replacement) }
  })

  for (const { after, expected } of await edited(cases)) expect(after).toEqual(expected)
})

test('Edit finds in repetitive text what replaceAll does', async () => {
  const letters = (minLength, maxLength) => fc.string({ unit: fc.constantFrom('a', 'b'), minLength, maxLength })
  const cases = fc
    .sample(fc.tuple(letters(20, 40), letters(1, 6)), { seed: SEED, numRuns: FILES })
    .map(([bytes, from]) => ({ bytes, from, to: '_', all: true }))

  for (const { bytes, from, after } of await edited(cases)) expect(`${after}`).toBe(bytes.replaceAll(from, '_'))
})

test('Edit of arbitrary bytes changes its match alone, or is refused and changes nothing', async () => {
  const noise = fc.oneof(fc.uint8Array({ maxLength: 3 }), anyText.map(ENCODINGS.plain))
  const cases = fc.sample(fc.tuple(noise, noise), { seed: SEED, numRuns: FILES }).map(([before, rest]) => {
    const saved = (middle) => Buffer.concat([before, Buffer.from(middle), rest])
    return { bytes: saved('<old>'), from: '<old>', to: '<new>', expected: saved('<new>') }
  })

  const outcomes = await edited(cases)
  for (const { bytes, after, expected, failed } of outcomes) expect(after).toEqual(failed ? bytes : expected)
  expect(new Set(outcomes.map(({ failed }) => failed)).size).toBe(2)
})
