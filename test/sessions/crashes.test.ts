import { randomUUID } from 'node:crypto'
import { rmSync, statSync } from 'node:fs'
import { getSessionMessages } from 'agent-kernel'
import { calls, says, scriptedModel, thinks } from 'agent-kernel/testing'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { stressTest } from '../support/stress.js'
import { runChild } from './child.js'
import { markersIn, sessions } from './fixtures.js'

const BASH = { allowedTools: ['Bash'] }

test('a transcript cut at any byte resumes into a request that the model accepts, and runs no call again', async () => {
  const t = sessions({ 'a.txt': 'é合🎉\n' })
  const options = { ...BASH, model: 'claude-opus-4-6', systemPrompt: 'Be brief.', tools: ['Read', 'Bash'] }
  const [read, bash] = [calls('Read', { file_path: t.path('a.txt') }), calls('Bash', { command: 'echo >> ran' })]
  const round = (text) => [thinks('hm 🎉'), says(text), read, read, bash]
  const id = randomUUID()
  const chat = t.chat(
    [round('a'), says('b'), round('c'), says('d'), says('<summary>s</summary>'), round('e'), says('f')],
    { ...options, sessionId: id },
  )
  for (const prompt of ['one', 'two', '/compact', 'three']) await chat.turn(prompt)
  await chat.end()
  chat.model.expectScriptUsedUp()
  const whole = t.read(t.fileOf(id), null)
  expect(String(whole)).toContain('compact_boundary')

  const firstMessageEnd = whole.indexOf('\n', whole.indexOf('"type":"user"'))
  const lineEnds = [...whole.keys()].filter((at) => at >= firstMessageEnd && whole[at] === 0x0a)
  const anywhere = fc.sample(fc.noBias(fc.integer({ min: firstMessageEnd, max: whole.length })), {
    seed: 4,
    numRuns: 60,
  })
  for (const cut of [...lineEnds.flatMap((at) => [at, at + 1]), ...anywhere]) {
    const resume = randomUUID()
    t.write(t.fileOf(resume), whole.subarray(0, cut))
    const first = await t.ask('after', { ...options, resume })
    expect(first.result?.result, `cut at ${cut}`).toBe('<<re-after>>')
    first.model.expectScriptUsedUp()
    const second = await t.ask('again', { ...options, resume })
    expect(second.seen, `cut at ${cut}`).toEqual(['after', 're-after', 'again'])
    second.model.expectScriptUsedUp()
  }
  expect(t.read('ran')).toBe('\n\n\n')
}, 300_000)

test.each([1, 2, 3, 4, 7, 11])(
  'after a SIGKILL at message %i all that was yielded resumes, and no call runs twice',
  async (count) => {
    const t = sessions({ ran: '' })
    const rounds = Array.from({ length: 30 }, (_, n) => [
      says(`<<say-${n}>>`),
      calls('Bash', { command: `echo ${n} >> ran` }),
    ])
    let left = count
    const onMessage = ({ message }, child) => message && --left === 0 && child.kill('SIGKILL')
    const { id, messages, code } = await runChild(t, scriptedModel(rounds), {
      prompt: '<<go>>',
      options: BASH,
      onMessage,
    })
    expect(code).toBeNull()

    const { model, result } = await t.ask('after', { ...BASH, resume: id })
    model.expectScriptUsedUp()
    expect(result.result).toBe('<<re-after>>')
    const saved = (await getSessionMessages(id, t.at)).map(({ uuid }) => uuid)
    expect(saved).toEqual(expect.arrayContaining(messages.filter(({ message }) => message).map(({ uuid }) => uuid)))
    const ran = t.read('ran').split('\n').filter(Boolean)
    expect(ran).toEqual(ran.map((_, n) => `${n}`))
    expect(model.requests[0].toolResults.length).toBeGreaterThanOrEqual(ran.length)
  },
)

test('when the disk fills in mid-line the run goes on with one warning, and what was saved resumes', async () => {
  const t = sessions({ 'a.txt': 'a' })
  const { id } = await t.ask('one')
  const fileLimitKb = Math.ceil(statSync(t.fileOf(id)).size / 1024) + 4
  const read = calls('Read', { file_path: t.path('a.txt') })
  const model = scriptedModel([[says('long '.repeat(20_000)), read], read, says('done')])
  const { messages, stderr } = await runChild(t, model, { prompt: '<<two>>', options: { resume: id }, fileLimitKb })
  expect([messages.at(-1).result, stderr.match(/cannot be written.*EFBIG/g).length]).toEqual(['done', 1])
  expect(t.read(t.fileOf(id))).not.toMatch(/\n$/)
  await t.ask('three', { resume: id })
  expect((await t.ask('four', { resume: id })).seen).toEqual(['one', 're-one', 'two', 'three', 're-three', 'four'])
})

test('a home that cannot be written warns once, and gets the whole session when it can', async () => {
  const [t, warnings] = [sessions({ '~/.claude/projects': 'a file in the way' }), []]
  const chat = t.chat([says('<<a>>'), says('<<b>>'), says('<<c>>')], { stderr: (text) => warnings.push(text) })
  await chat.turn('<<one>>')
  await chat.turn('<<two>>')
  rmSync(t.path('~/.claude/projects'))
  const { result } = await chat.turn('<<three>>')
  expect(warnings).toEqual([expect.stringMatching(/cannot be written.*ENOTDIR/)])
  expect(markersIn(await getSessionMessages(result.session_id, t.at))).toEqual(['one', 'a', 'two', 'b', 'three', 'c'])
})

stressTest('more sessions at once than there are descriptors for them are all saved', async () => {
  const [t, copies] = [sessions(), 300]
  const model = scriptedModel(Array(copies).fill(says('<<a>>')))
  const under = ['bash', '-c', 'ulimit -n 1024; exec "$@"', 'bash']
  const { messages, stderr } = await runChild(t, model, { prompt: '<<one>>', copies, under })
  const ids = new Set(messages.map(({ session_id }) => session_id))
  const saved = await Promise.all([...ids].map((id) => getSessionMessages(id, t.at)))
  expect([saved.map(markersIn), stderr]).toEqual([Array(copies).fill(['one', 'a']), ''])
})
