import { says } from 'agent-kernel/testing'
import { expect, test, vi } from 'vitest'
import { answers, hooksOf, never, stuck, write } from '../loop/support.js'
import { project } from '../support/index.js'

const FAULTS = {
  throws: () => Promise.reject(new Error('a bug')),
  'returns nothing': () => {},
  'misspells its decision': answers({ permissionDecision: 'block' }),
  'misspells its field': answers({ permission_decision: 'deny' }),
  'misplaces its decision': async () => ({ permissionDecision: 'deny' }),
  'denies in the older form': async () => ({ decision: 'deny' }),
  'misspells its consent': async () => ({ decision: 'allow' }),
  'times out': never,
}

test.for([
  ['PreToolUse', 'throws', undefined, true, /a bug/],
  ['PreToolUse', 'throws', 'block', false, /a bug/],
  ['PreToolUse', 'returns nothing', undefined, true, /^$/],
  ['PreToolUse', 'returns nothing', 'block', false, /returned nothing/],
  ['PreToolUse', 'misspells its decision', undefined, false, /"block", not one of allow, deny/],
  ['PreToolUse', 'misspells its decision', 'continue', true, /"block", not one of allow, deny/],
  ['PreToolUse', 'misspells its field', undefined, false, /permission_decision must be named/],
  ['PreToolUse', 'misplaces its decision', undefined, false, /must be named hookSpecificOutput.permissionDecision/],
  ['PreToolUse', 'misspells its consent', undefined, true, /"allow", not one of approve, block/],
  ['UserPromptSubmit', 'denies in the older form', undefined, false, /"deny", not one of approve, block/],
  ['PreToolUse', 'misspells its decision', 'block', false, /"block", not one of allow, deny/],
  ['PreToolUse', 'times out', undefined, false, /no answer in 0.01 s/],
  ['UserPromptSubmit', 'throws', undefined, true, /a bug/],
  ['UserPromptSubmit', 'throws', 'block', false, /a bug/],
  ['UserPromptSubmit', 'times out', undefined, false, /no answer/],
  ['PostToolUse', 'times out', 'block', true, /no answer/],
  ['Stop', 'throws', 'block', true, /a bug/],
  ['SessionEnd', 'times out', undefined, true, /no answer/],
])('when %s %s, with onFailure %s, the work goes on: %s', async ([event, fault, onFailure, goesOn, warned]) => {
  const [p, stderr] = [project(), vi.fn()]
  const hooks = hooksOf({ [event]: FAULTS[fault] }, { onFailure, timeout: 0.01 })
  const { error } = await p.run([write('a'), says('done')], { hooks, stderr, permissionMode: 'acceptEdits' })
  expect([error, p.exists('a')]).toEqual([undefined, goesOn])
  expect(stderr.mock.calls.join('')).toMatch(warned)
})

test.for([
  'InstructionsLoaded',
  'SessionStart',
  'UserPromptSubmit',
  'PermissionDenied',
  'PostToolBatch',
  'PostModelSwitch',
  'StopFailure',
])('an abort does not wait for a %s hook, whose signal aborts', async (event) => {
  const [hook, abortController] = [stuck(), new AbortController()]
  const running = project({ 'CLAUDE.md': 'Be brief.' }).run([write('a'), { status: 404 }, { status: 400 }], {
    hooks: hooksOf({ [event]: hook }),
    settingSources: ['project'],
    fallbackModel: 'haiku',
    abortController,
  })
  const [, , { signal }] = await hook.reached
  abortController.abort()
  expect([(await running).error.code, signal.aborted]).toEqual(['aborted', true])
})
