import { readFileSync } from 'node:fs'
import { resolve } from 'node:path'
import { getSessionInfo, getSubagentMessages, listSessions, listSubagents } from 'agent-kernel'
import { says } from 'agent-kernel/testing'
import { expect } from 'vitest'
import { SESSION_ID } from './samples.mjs'

/** The samples were written by write.mjs with that release. They are never edited or written again. */
export const samplePath = (name) => resolve('test/stored/0.1.0', name)
export const readSample = (name) => readFileSync(samplePath(name), 'utf8')

/** The sample session is listed and read, and its deferred call runs once when it is resumed. */
export async function expectSessionToGoOn(t, where = {}) {
  const at = { dir: t.cwd, env: t.env, ...where }
  expect(await listSessions(at)).toMatchObject([{ sessionId: SESSION_ID, customTitle: 'Stock ✓' }])
  expect(await getSessionInfo(SESSION_ID, at)).toMatchObject({ firstPrompt: 'How many books?' })
  const [subagent] = await listSubagents(SESSION_ID, at)
  expect(JSON.stringify(await getSubagentMessages(SESSION_ID, subagent, at))).toMatch(/Count the books.*Twelve/)

  const options = { ...where, resume: SESSION_ID, allowedTools: ['Bash'] }
  const resumed = await t.run([says('Ordered.')], options, '')
  resumed.model.expectScriptUsedUp()
  expect(resumed.result).toMatchObject({ result: 'Ordered.', session_id: SESSION_ID })

  const { model } = await t.run([says('Bye.')], options, 'Thanks.')
  model.expectScriptUsedUp()
  expect(model.requests[0].text).toMatch(/The shop has twelve books.*Order Dune.*Ordered.*Thanks/s)
  expect(model.requests[0].text).not.toContain('How many books?')
  expect(t.read('orders.txt')).toBe('Dune\n')
}
