// Decisions made directly, without a query, for tables with too many rows to play through one.
import { posix } from 'node:path'
import { expect, test } from 'vitest'
import { createPolicy, decide } from '../../src/permissions/index.js'
import { shellFacts } from '../../src/permissions/shell/index.js'

const FOLDERS = new Set([
  ...['/', '/h', '/away', '/w', '/w/p', '/w/p/.git', '/w/p/sub'],
  ...['/w/p/bare/objects', '/w/p/bare/refs', '/w/p/bare/clone/.git', '/w/p/half/objects', '/w/p/linked/commondir'],
])

/** The project is /w/p, home is /h, and the link /w/p/exit leads to /away. */
export const place = {
  cwd: '/w/p',
  home: '/h',
  host: {
    async realPath(path) {
      if (path.endsWith('/loop')) throw Object.assign(new Error('too many links'), { code: 'ELOOP' })
      if (path.endsWith('/offline')) throw new Error('the host is offline')
      return posix.resolve(path.replace(/^\/w\/p\/exit(?=\/|$)/, '/away'))
    },
    list: async () => [],
    describe: async () => ({ platform: 'darwin' }),
    stat: async (path) => (FOLDERS.has(path) ? { kind: 'folder' } : undefined),
  },
}

export function makePolicy({ allow = [], ask = [], deny = [], ...more } = {}, warn = expect.fail) {
  const rules = Object.entries({ allow, ask, deny }).map(([behavior, rules]) => ({
    behavior,
    rules,
    source: 'session',
    base: '/base',
  }))
  const defaults = { mode: 'default', directories: [], blockReadsOutside: false, blockWritesOutside: false }
  return createPolicy({ ...place, ...defaults, rules, ...more }, warn)
}

const onPath =
  (kind, usualTool) =>
  (name, { real = name, tool = usualTool } = {}) => ({
    tool,
    facts: [{ kind, path: posix.resolve(place.cwd, name), real: posix.resolve(place.cwd, real) }],
  })

export const reading = onPath('read', 'Read')
export const writing = onPath('write', 'Write')
export const fetching = (hostname) => ({ tool: 'WebFetch', facts: [{ kind: 'fetch', hostname }] })
export const using = (tool, more = {}) => ({ tool, facts: [{ kind: 'action', needs: 'approval', ...more }] })
export const running = async (line, more = {}) => ({
  tool: 'Bash',
  facts: await shellFacts(line, { ...place, ...more }),
})

/** A string is a command line. */
export const toCall = (call) => (typeof call === 'string' ? running(call) : call)

/** The rows of an indented block of text. */
export const lines = (...block) =>
  String.raw(...block)
    .trim()
    .split(/\n\s*/)

/** A test that each listed call gets the verdict that it is listed under. */
export function testVerdicts(name, setting, expected) {
  test(name, async () => {
    const policy = makePolicy(setting)
    const wrong = []
    for (const [verdict, calls] of Object.entries(expected)) {
      for (const call of calls) {
        const decision = decide(await toCall(call), policy)
        if (decision.verdict !== verdict) wrong.push(`${JSON.stringify(call)}: ${decision.verdict}, not ${verdict}`)
      }
    }
    expect(wrong).toEqual([])
  })
}
