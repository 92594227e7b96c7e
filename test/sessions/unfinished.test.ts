import { query } from 'agent-kernel'
import { calls, says, scriptedModel } from 'agent-kernel/testing'
import { expect, test } from 'vitest'
import { drain, systemMessages } from '../support/index.js'
import { assistant, sessions, user } from './fixtures.js'

const PREFIX = { type: 'agent_kernel_prefix', version: 1, model: 'claude-sonnet-4-6', system: [], tools: [] }

function oldTranscript(stop_reason, fields) {
  const reply = assistant('a', 'p')
  const prefix = { type: 'attachment', uuid: 'p', parentUuid: 'u', attachment: PREFIX }
  return [user('u', null), prefix, { ...reply, message: { ...reply.message, stop_reason }, ...fields }]
}

test.each([
  ['a whole reply of 0.1.0', oldTranscript('end_turn'), '<<a>>'],
  ['a reply of the reference with no stop reason', oldTranscript(null, { version: '2.1.0' }), '<<a>>'],
  ['half a reply of 0.1.0', oldTranscript(null), 'anew'],
  ['a withheld reply', oldTranscript('refusal', { endsReply: true }), 'anew'],
  ['a reply that hit the output limit', oldTranscript('max_tokens', { endsReply: true }), 'anew'],
])('a transcript that ends in %s', async (_, entries, answer) => {
  const t = sessions()
  const { result } = await t.run([says('anew')], { resume: t.plant(entries) }, '')
  expect(result.result).toBe(answer)
})

test('a reply whose last block was recorded before its end is known to be whole', async () => {
  const t = sessions()
  const write = calls('Write', { file_path: 'a.txt', content: 'a' })
  const { init } = await t.run([[write, says('')], says('done')], { permissionMode: 'acceptEdits' })
  const entries = t.entriesOf(init.session_id)
  const resume = t.plant(
    entries.slice(
      0,
      entries.findIndex((entry) => entry.toolUseResult),
    ),
  )
  const { model } = await t.run([says('checked')], { resume }, '')
  expect(model.lastToolResults()).toMatchObject([{ text: expect.stringContaining('may or may not') }])
})

test('a command does not end the turn that was cut off before it', async () => {
  const t = sessions()
  const resume = t.plant(oldTranscript('end_turn', { endsReply: true }))
  await t.run([says('<summary>So far.</summary>')], { resume }, '/compact')
  const block = async ({ stop_hook_active }) => (stop_hook_active ? {} : { decision: 'block', reason: 'Not yet.' })
  const { result } = await t.run([says('fixed')], { resume, hooks: { Stop: [{ hooks: [block] }] } }, '')
  expect(result.result).toBe('fixed')
})

test('a turn that reached maxTurns goes on when it is resumed', async () => {
  const t = sessions()
  const { init } = await t.run([calls('Glob', { pattern: '*' })], { maxTurns: 1 })
  expect((await t.run([says('on')], { resume: init.session_id }, '')).result.result).toBe('on')
})

test('closing a query while a deferred call is asked again leaves it deferred', async () => {
  const t = sessions()
  const writes = ['a', 'b'].map((name) => calls('Write', { file_path: name, content: name }))
  const { init } = await t.run([writes], { canUseTool: async () => ({ behavior: 'defer' }) })
  const resume = init.session_id

  for (const allowed of [undefined, 'a']) {
    async function canUseTool(_, { content }) {
      if (content === allowed) return { behavior: 'allow' }
      void session.return()
      return new Promise(() => {})
    }
    const session = query({ prompt: '', options: { ...t.options, ...scriptedModel().options, resume, canUseTool } })
    await drain(session)
    await session.return()
  }
  expect([t.exists('a'), t.exists('b')]).toEqual([true, false])

  const { model } = await t.run([says('done')], { resume, canUseTool: async () => ({ behavior: 'allow' }) }, '')
  expect(model.lastToolResults()).toMatchObject([{ isError: false }, { isError: false }])
  expect(t.read('b')).toBe('b')
})

test('a background subagent that ended with its query is reported once, with the next prompt', async () => {
  const t = sessions()
  const chat = t.chat([
    calls('Agent', { description: 'Audit', prompt: '<<sub>>', run_in_background: true }),
    says('Started.'),
  ])
  chat.model.script([{ content: says('never'), stallAfter: 1 }], ({ text }) => text.includes('<<sub>>'))
  const resume = (await chat.turn('Audit.')).result.session_id
  await chat.query.return()

  const next = await t.ask('next', { resume })
  expect(next.model.requests[0].text).toContain('(Audit) was lost')
  expect(systemMessages(next.messages, 'task_notification')).toMatchObject([{ status: 'stopped' }])
  expect(systemMessages((await t.ask('last', { resume })).messages, 'task_notification')).toEqual([])
})
