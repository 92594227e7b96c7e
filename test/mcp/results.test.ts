import { readFileSync } from 'node:fs'
import { tool } from 'agent-kernel'
import { calls, says } from 'agent-kernel/testing'
import { describe, expect, test } from 'vitest'
import { z } from 'zod'
import { project } from '../support/index.js'
import { inProcess, mounted, PNG, stdio, text } from './support.js'

const returns = tool('returns', 'Returns', { result: z.any() }, async ({ result }) => result)
const IMAGE = { type: 'image', source: { type: 'base64', media_type: 'image/png', data: PNG } }
const pathIn = (text) => /\/\S+\/\S*\w/.exec(text.slice(text.indexOf(' file ')))[0]

describe.each([
  ['in process', () => inProcess(returns)],
  ['over stdio', () => mounted({ app: stdio({ tools: ['returns'] }) })],
])('results %s', (_, options) => {
  const play = (...results) =>
    project().play(
      results.map((result) => calls('mcp__app__returns', { result })),
      options(),
    )

  test('text, images, resources and structured content reach the model', async () => {
    const content = [
      { type: 'image', data: PNG, mimeType: 'image/jpeg' },
      { type: 'resource', resource: { uri: 'memo://1', text: 'the memo' } },
      { type: 'resource_link', uri: 'memo://2', name: 'second' },
    ]
    const structured = { ...text('in words'), structuredContent: { visitors: 7 } }
    const { results, outputs } = await play(text('plain'), { content }, structured)
    expect(results[1].content[0]).toEqual(IMAGE)
    expect(results.map(({ text }) => text)).toEqual([
      'plain',
      'Resource memo://1:\nthe memo\nResource link: memo://2 - second',
      '{"visitors":7}\nin words',
    ])
    expect([outputs[0], outputs[2]]).toEqual([text('plain').content, structured])
  })

  test('an empty result is a placeholder, and a failed or malformed one an error', async () => {
    const failure = { ...text('no such user'), isError: true }
    const { results, failed } = await play(text(' \n'), { content: [] }, failure, 'words', { content: 'words' })
    expect(failed).toEqual([false, false, true, true, true])
    expect([results[0].text, results[2].text]).toEqual([
      expect.stringContaining('nothing'),
      expect.stringContaining('no such user'),
    ])
  })

  test('data that the API would refuse goes to a file', async () => {
    const data = btoa('<svg/>')
    const blocks = [
      { type: 'audio', data, mimeType: 'audio/wav' },
      { type: 'image', data, mimeType: 'image/png' },
      { type: 'resource', resource: { uri: 'memo://1', blob: data } },
    ]
    let saved
    const readFiles = (request) => {
      saved = request.toolResults.map(({ text }) => readFileSync(pathIn(text), 'utf8'))
      return says('done')
    }
    const replies = blocks.map((block) => calls('mcp__app__returns', { result: { content: [block] } }))
    await project().run([replies, readFiles], options())
    expect(saved).toEqual(['<svg/>', '<svg/>', '<svg/>'])
  })
})

test('half a character, and a value that JSON cannot carry, do not end the run', async () => {
  const half = tool('half', 'Half', {}, async () => text('a🎉'.slice(0, 2)))
  const big = tool('big', 'Big', {}, async () => ({ content: [], structuredContent: { n: 1n } }))
  const { results } = await project().play([calls('mcp__app__half'), calls('mcp__app__big')], inProcess(half, big))
  expect(results).toMatchObject([{ text: 'a\ufffd' }, { isError: true }])
})

test('a result of megabytes arrives whole, and is kept out of the context', async () => {
  const options = mounted({ app: stdio({ tools: ['large'] }) })
  const { results, outputs } = await project().play([calls('mcp__app__large', { length: 6_000_000 })], options)
  expect(results[0].text.length).toBeLessThan(100_000)
  expect(outputs[0][0].text === 'é'.repeat(6_000_000)).toBe(true)
})

test.each([['hidden'], [text('hidden')], [text('hidden').content]])(
  'a hook may replace the output with %j',
  async (output) => {
    const replace = async () => ({ hookSpecificOutput: { hookEventName: 'PostToolUse', updatedMCPToolOutput: output } })
    const options = { ...inProcess(returns), hooks: { PostToolUse: [{ hooks: [replace] }] } }
    const { results } = await project().play([calls('mcp__app__returns', { result: text('secret') })], options)
    expect(results[0].text).toBe('hidden')
  },
)
