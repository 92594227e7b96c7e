import { says } from 'agent-kernel/testing'
import { expect, test } from 'vitest'
import { read, summary } from '../loop/support.js'
import { configured } from '../support/project-files.js'

const PNG = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=='
const FILES = { 'a.png': Buffer.from(PNG, 'base64'), 'a.pdf': '%PDF-1.4\n' }

const shown = (request) => request.toolResults.map(({ content }) => content[0].type)

/** A model that gives these replies in turn, to the requests that it does not refuse. */
function refusing(isRefused, failure, replies) {
  const answer = (request) => {
    if (isRefused(request)) return failure
    return request.text.endsWith('</summary>.') ? summary('short') : replies.shift()
  }
  return Array(20).fill(answer)
}

test.for([
  [400, 'The PDF specified is password protected.'],
  [422, 'Nicht lesbar'],
  [404, 'No endpoints found that take this input'],
  [500, 'failed to process inputs'],
])('a document refused with %i "%s" is left out, and the images stay', async ([status, message]) => {
  const p = configured(FILES)
  const hasDocument = (request) => shown(request).includes('document')
  const replies = [read('a.png'), [read('a.pdf'), read('a.png')], says('done'), says('again')]
  const script = refusing(hasDocument, { status, message }, replies)
  const env = { ...p.env, CLAUDE_CODE_MAX_RETRIES: '0' }
  const { model, result } = await p.run(script, { env })
  expect(result.result).toBe('done')
  expect(shown(model.requests.at(-1))).toEqual(['image', 'text', 'image'])
  expect(model.requests.at(-1).text).toContain(message)
  expect(p.warnings()).toContain(message)

  const resumed = await p.run(script, { resume: result.session_id })
  expect(resumed.model.requests.map(shown)).toEqual([['image', 'text', 'image']])
})

test('too many images cost the old ones, not the one just read', async () => {
  const isOver = (request) => shown(request).filter((type) => type === 'image').length > 2
  const replies = [read('a.png'), read('a.png'), read('a.png'), read('a.png'), says('done')]
  const { model } = await configured(FILES).run(refusing(isOver, { status: 400, message: 'Too much' }, replies))
  expect(shown(model.requests.at(-1))).toEqual(['text', 'text', 'image', 'image'])
})

test.for([{}, { autoCompactEnabled: false }])(
  'a document that overflows the window goes, with %j',
  async (settings) => {
    const hasDocument = (request) => shown(request).includes('document')
    const failure = { status: 400, message: 'prompt is too long: 231000 tokens > 200000 maximum' }
    const script = refusing(hasDocument, failure, [read('a.pdf'), says('done')])
    expect((await configured(FILES).run(script, { settings })).result.result).toBe('done')
  },
)

test('a refusal for another cause is reported, and costs no attachment', async () => {
  const p = configured(FILES)
  const failure = { status: 400, message: 'Unknown field' }
  const { result } = await p.run([read('a.png'), read('a.pdf'), ...Array(4).fill(failure)])
  expect(result).toMatchObject({ is_error: true, result: expect.stringContaining('Unknown field') })

  const { request } = await p.start({ resume: result.session_id })
  expect(shown(request)).toEqual(['image', 'document'])
  expect(request.text + p.warnings()).not.toContain('Unknown field')
})
