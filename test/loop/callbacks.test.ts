import { calls, scriptedModel } from 'agent-kernel/testing'
import { expect, test } from 'vitest'
import { project } from '../support/index.js'

test('a stderr callback that rejects is ignored', async () => {
  const lines = []
  // Vitest fails the run on a rejection that nobody handles.
  async function stderr(line) {
    lines.push(line)
    throw new Error('the log service is down')
  }
  const { messages } = await project().play([], { stderr, debug: true })
  expect([messages.at(-1).result, lines.length > 0]).toEqual(['done', true])
})

test('a callback may throw what cannot be turned into text', async () => {
  const canUseTool = () => Promise.reject(Object.create(null))
  const replies = [calls('Write', { file_path: 'a', content: '' })]
  const { results } = await project().play(replies, { canUseTool, stderr() {} })
  expect(results[0].text).toMatch(/could not be approved/)
})

test('a query ends when it is aborted, even if its provider never settles', async () => {
  const abortController = new AbortController()
  const { provider } = scriptedModel([]).options
  const stream = () => new Promise(() => abortController.abort())
  const { error } = await project().run([], { abortController, provider: { ...provider, stream } })
  expect(error.name).toBe('AbortError')
})
