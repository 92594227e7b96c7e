// A server that sends too much fails its own call, by the name of the limit, and the query goes on.
import { calls } from 'agent-kernel/testing'
import { describe, expect, test } from 'vitest'
import { project } from '../support/index.js'
import { httpServer, mcpToolsOf, mounted, remote, serve, sseServer, stdio } from './support.js'

const viaStdio = async (spec) => stdio(spec)
const viaJson = async (spec) => remote('http', (await httpServer(spec)).url)
const viaStreams = async (spec) => remote('http', (await httpServer({ ...spec, streams: true })).url)
const viaSse = async (spec) => remote('sse', (await sseServer(spec)).url)

describe.each([
  ['stdio', viaStdio],
  ['HTTP with JSON', viaJson],
  ['HTTP with streams', viaStreams],
  ['SSE', viaSse],
])('over %s', (_, start) => {
  test('a result that is too long, deep, wide or full is refused, and the next call works', async () => {
    const limits = {
      long: '16 MiB',
      deep: '500 deep',
      wide: '25000 fields',
      full: '300000 JSON',
      blocks: '20000 JSON',
      files: '100 images',
    }
    const replies = [...Object.keys(limits).map((how) => calls('mcp__s__excess', { how })), calls('mcp__s__echo')]
    const { results } = await project().play(replies, mounted({ s: await start({ tools: ['excess', 'echo'] }) }))
    expect(results.map(({ text }) => text)).toEqual(
      [...Object.values(limits), 'echo got'].map((words) => expect.stringContaining(words)),
    )
  })
})

test('a server that asks and asks without reading the answers is stopped', async () => {
  const { results } = await project().play([calls('mcp__s__pester')], mounted({ s: stdio({ tools: ['pester'] }) }))
  expect(results[0].text).toContain('more than 100 requests')
})

test('a server may ask any number of times if it waits for the answers', async () => {
  const { results } = await project().play([calls('mcp__s__pings')], mounted({ s: stdio({ tools: ['pings'] }) }))
  expect(results[0].text).toBe('answered')
})

test('an event whose lines never end is refused', async () => {
  const { url } = await serve((_, response) =>
    response.writeHead(200, { 'content-type': 'text/event-stream' }).write(`data: ${'x'.repeat(999)}\n`.repeat(17_000)),
  )
  const options = mounted({ s: remote('http', url) })
  await project().play([], options)
  expect(options.stderr.lines.join()).toContain('16 MiB')
})

test('the pages of a list count together', async () => {
  const options = mounted({ s: await viaJson({ tools: Array(5001).fill('t'), pageSize: 1000 }) })
  await project().play([], options)
  expect(options.stderr.lines.join()).toContain('more than 5000 tools')
})

test('a huge schema costs only its own tool', async () => {
  const huge = { name: 'huge', inputSchema: { type: 'object', description: 'x'.repeat(300_000) } }
  const options = mounted({ s: await viaJson({ tools: [huge, 'echo'] }) })
  const { model } = await project().play([], options)
  expect(mcpToolsOf(model.requests[0])).toEqual(['mcp__s__echo'])
  expect(options.stderr.lines.join()).toContain('262144 characters')
})
