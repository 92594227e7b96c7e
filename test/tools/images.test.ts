import { randomBytes } from 'node:crypto'
import { crc32, deflateSync, inflateSync } from 'node:zlib'
import { createSdkMcpServer, tool } from 'agent-kernel'
import { calls, says } from 'agent-kernel/testing'
import { imageMeta } from 'image-meta'
import { expect, test } from 'vitest'
import { read } from '../loop/support.js'
import { project } from '../support/index.js'

/** An RGB image, of one grey unless `fill` says otherwise. */
function png(width, height, fill = (size) => Buffer.alloc(size, 90)) {
  const number = (value) => Buffer.from(value.toString(16).padStart(8, '0'), 'hex')
  const chunk = (type, data) => {
    const body = Buffer.concat([Buffer.from(type), data])
    return Buffer.concat([number(data.length), body, number(crc32(body))])
  }
  const rows = Array.from({ length: height }, () => Buffer.concat([Buffer.of(0), fill(width * 3)]))
  return Buffer.concat([
    Buffer.from('89504e470d0a1a0a', 'hex'),
    chunk('IHDR', Buffer.concat([number(width), number(height), Buffer.of(8, 2, 0, 0, 0)])),
    chunk('IDAT', deflateSync(Buffer.concat(rows), { level: 1 })),
    chunk('IEND', Buffer.alloc(0)),
  ])
}

const bytesOf = (block) => Buffer.from(block.source.data, 'base64')

test('Read scales a tall image down, averages its pixels, and says so', async () => {
  const stripes = (size) => Buffer.alloc(size, Buffer.of(0, 0, 0, 200, 100, 50))
  const { results, outputs } = await project({ 'a.png': png(2, 4000, stripes) }).play([read('a.png')])
  const bytes = bytesOf(results[0].content[0])
  expect(imageMeta(bytes)).toMatchObject({ type: 'png', width: 1, height: 2000 })
  const start = bytes.indexOf('IDAT') + 4
  const rows = inflateSync(bytes.subarray(start, start + bytes.readUInt32BE(start - 8)))
  expect([...rows.subarray(1, 5)]).toEqual([100, 50, 25, 255])
  expect(results[0].text).toContain('2x4000 pixels is shown at 1x2000')
  expect(outputs[0].file.dimensions).toMatchObject({ originalHeight: 4000, displayHeight: 2000 })
})

test('an image of too many bytes becomes a JPEG', async () => {
  const { results } = await project({ 'a.png': png(1200, 1100, randomBytes) }).play([read('a.png')])
  expect(results[0].content).toMatchObject([{ source: { media_type: 'image/jpeg' } }])
  const bytes = bytesOf(results[0].content[0])
  expect(imageMeta(bytes)).toMatchObject({ type: 'jpg', width: 1200, height: 1100 })
  expect(bytes.length).toBeLessThan(3.75 * 2 ** 20)
})

test('one that claims too many pixels is refused undecoded', async () => {
  const giant = png(1, 1)
  giant.writeUInt32BE(60_000, 16)
  giant.writeUInt32BE(60_000, 20)
  const { results } = await project({ 'a.png': giant }).play([read('a.png')])
  expect(results[0]).toMatchObject({ isError: true, text: expect.stringContaining('25 megapixels') })
})

test('the images of a prompt and of an MCP tool are scaled down too', async () => {
  const data = png(9000, 90).toString('base64')
  const shot = tool('shot', 'Takes one', {}, async () => ({
    content: [{ type: 'image', data, mimeType: 'image/png' }],
  }))
  const chat = project().chat([calls('mcp__screen__shot'), says('done')], {
    mcpServers: { screen: createSdkMcpServer({ name: 'screen', tools: [shot] }) },
    allowedTools: ['mcp__screen__shot'],
  })
  await chat.turn([{ type: 'image', source: { type: 'base64', media_type: 'image/png', data } }])
  const { body, toolResults, text } = chat.model.requests[1]
  for (const block of [body.messages[0].content.at(-1), toolResults[0].content[0]]) {
    expect(imageMeta(bytesOf(block))).toMatchObject({ width: 2000, height: 20 })
  }
  expect(text.match(/9000x90 pixels is shown at 2000x20/g)).toHaveLength(2)
})
