import { execFileSync } from 'node:child_process'
import { expect, test } from 'vitest'
import { read, rows } from './setting.js'

export const PNG = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=='

export function readingTests(project) {
  test('Read numbers lines, and a window keeps the numbers of the file', async () => {
    const p = project({ 'a.txt': `${rows(9)}last`, 'empty.txt': '' })
    const { texts, outputs, failed } = await p.use([
      read('a.txt', { offset: 3, limit: 2 }),
      read('a.txt', { offset: '10' }),
      read('a.txt', { offset: 11 }),
      read('empty.txt'),
    ])
    expect(texts).toEqual([
      '3\trow 3\n4\trow 4',
      '10\tlast',
      expect.stringContaining('10 lines'),
      '(The file is empty.)',
    ])
    const file = { filePath: p.path('a.txt'), content: 'row 3\nrow 4', startLine: 3, numLines: 2, totalLines: 10 }
    expect(outputs[0]).toEqual({ type: 'text', file })
    expect(failed).not.toContain(true)
  })

  test('Read says so when a limit has left out the rest of a file', async () => {
    const p = project({ cut: rows(3), whole: rows(3) })
    const { model } = await p.use([read('cut', { offset: 0, limit: 1 }), read('whole', { limit: 3 })])
    expect(model.requests.at(-1).text.match(/\w+ goes on after line \d/g)).toEqual(['cut goes on after line 1'])
  })

  test('Read shows the same text whatever the mark, encoding and line ends', async () => {
    const marked = '\ufeffé one\r\n合 two\r\n'
    const utf16 = Buffer.from(marked, 'utf16le')
    const files = { plain: 'é one\n合 two\n', marked, le: utf16, be: Buffer.from(utf16).swap16() }
    const { texts } = await project(files).use(Object.keys(files).map((name) => read(name)))
    expect(texts).toEqual(Array(4).fill('1\té one\n2\t合 two\n3\t'))
  })

  test('Read says why a text looks wrong', async () => {
    const p = project({ old: Buffer.from('M\xfcnchen', 'latin1'), wide: Buffer.from('wide', 'utf16le'), mac: 'a\rb\n' })
    const { texts } = await p.use([read('old'), read('wide'), read('mac')])
    expect(texts).toEqual(
      ['not valid UTF-8', 'NUL bytes', 'carriage return'].map((why) => expect.stringContaining(why)),
    )
  })

  test('Read reaches any part of a big file, and says where to go on when it cuts', async () => {
    const p = project({ 'big.txt': rows(300_000).replaceAll('row', 'rÖw🎉'), 'wide.txt': '🎉'.repeat(1_000_000) })
    const { texts, outputs, failed } = await p.use([
      read('big.txt'),
      read('big.txt', { offset: 290_000, limit: 1 }),
      read('big.txt', { offset: 60_000 }),
      read('wide.txt', { allow_large: true }),
    ])
    expect(failed).toEqual([true, false, false, false])
    expect(texts[0]).toMatch(/offset and limit/)
    expect([texts[1], outputs[1].file.totalLines]).toEqual(['290000\trÖw🎉 290000', 300_001])
    const next = 60_000 + outputs[2].file.numLines
    expect(texts[2]).toContain(`${next - 1}\trÖw🎉 ${next - 1}\n(Cut short for size. Go on with offset ${next}.)`)
    expect(texts[2]).not.toContain('\ufffd')
    expect(texts[3]).toMatch(/🎉\n\(Line 1 is too long/)
    for (const text of texts) expect(text.length).toBeLessThanOrEqual(100_000)
  })

  test('Read refuses what is not a file of text, and says what to do', async () => {
    const p = project({ 'folder/a': '', 'lib.SO': 'x', 'fake.png': '<html>', 'fake.pdf': '<html>', 'bad.ipynb': '{' })
    execFileSync('mkfifo', [p.path('pipe')])
    const causes = {
      missing: /does not exist/,
      folder: /directory.*Glob/,
      pipe: /not a regular file/,
      'lib.SO': /binary/,
      'fake.png': /not a PNG/,
      'fake.pdf': /not a PDF/,
      'bad.ipynb': /not valid JSON/,
      'a\0b': /NUL/,
    }
    const { results } = await p.use(Object.keys(causes).map((name) => read(name)))
    expect(results).toMatchObject(
      Object.values(causes).map((cause) => ({ isError: true, text: expect.stringMatching(cause) })),
    )
  })

  test('Read gives images by their content, and refuses one that the API would', async () => {
    const giant = Buffer.from(PNG, 'base64')
    giant.writeUInt32BE(9000, 16)
    const p = project({ 'photo.JPG': Buffer.from(PNG, 'base64'), 'giant.png': giant, 'a.pdf': '%PDF-1.4\n' })
    const { results, outputs } = await p.use([read('photo.JPG'), read('giant.png'), read('a.pdf')])
    expect(results[0].content).toMatchObject([{ type: 'image', source: { media_type: 'image/png', data: PNG } }])
    expect(outputs[0].file.dimensions).toMatchObject({ originalWidth: 1, originalHeight: 1 })
    expect(results[1]).toMatchObject({ isError: true, text: expect.stringContaining('9000x1') })
    expect(results[2].content).toMatchObject([{ type: 'document', source: { data: btoa('%PDF-1.4\n') } }])
  })

  test('Read gives the cells of a notebook with their outputs, a part at a time if it is big', async () => {
    const outputs = [
      { output_type: 'stream', text: ['4', '2\n'] },
      { output_type: 'error', ename: 'KeyError', evalue: 'k', traceback: ['\x1b[31mline 1\x1b[0m'] },
      { output_type: 'display_data', data: { 'image/png': `${PNG}\n` } },
    ]
    const long = Array.from({ length: 30 }, () => ({ cell_type: 'markdown', source: 'x'.repeat(10_000) }))
    const p = project({
      'a.ipynb': { cells: [{ id: 'sum', cell_type: 'code', source: ['a = 1\n', 'a'], outputs }] },
      'long.ipynb': { cells: long },
    })
    const { results, model } = await p.use([read('a.ipynb'), read('long.ipynb'), read('long.ipynb', { offset: 30 })])
    expect(results[0].text).toMatch(/id="sum".*\na = 1\na\n.*42.*KeyError: k\nline 1\n/s)
    expect(results[0].content[1]).toMatchObject({ type: 'image', source: { data: PNG } })
    expect(model.requests.at(-1).text).toMatch(/Read on with offset \d+/)
    expect(results[2].text.match(/cell-\d+/g)).toEqual(['cell-29'])
  })
}
