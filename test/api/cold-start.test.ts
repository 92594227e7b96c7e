// A cold start is mostly the parsing of code, so these tests limit what a first query loads.
import { execFile } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'
import { says, scriptedModel } from 'agent-kernel/testing'
import { expect, onTestFinished, test } from 'vitest'
import { project } from '../support/index.js'

const PROGRAM = fileURLToPath(new URL('first-query.mjs', import.meta.url))
const APPLICATIONS = /^src\/(cli|console|presentation|review|service|terminal|testing|worker)\//
const HEAVY_BUILT_INS = /undici|child_process|worker_threads$|zlib|tls|readline$/

async function loadedBy(settingSources: string[]) {
  const t = project()
  const server = await scriptedModel([says('done')]).listen()
  onTestFinished(() => server.close())
  const argv = [PROGRAM, JSON.stringify({ cwd: t.cwd, settingSources })]
  const { stdout } = await promisify(execFile)(process.execPath, argv, { env: { ...t.env, ...server.env } })
  const { result, files, builtIns } = JSON.parse(stdout)
  expect(result).toBe('done')
  const code = Buffer.concat(files.map((url) => readFileSync(new URL(url))))
  // The bundler names the source of each part in a comment.
  const sources = String(code).match(/(?<=^\/\/ )src\/\S+$/gm) ?? []
  return { files, builtIns, code, sources }
}

// Before raising a limit, see whether the new code can be loaded on first use.
test.each([
  { settingSources: [], maxFiles: 3, maxBytes: 580_000 },
  { settingSources: ['user', 'project', 'local'], maxFiles: 5, maxBytes: 700_000 },
])('a first query with the sources $settingSources loads little', async ({ settingSources, maxFiles, maxBytes }) => {
  const { files, builtIns, code, sources } = await loadedBy(settingSources)

  expect(files.length, files.join('\n')).toBeLessThanOrEqual(maxFiles)
  expect(code.length).toBeLessThanOrEqual(maxBytes)
  expect(sources).toContain('src/loop/run-turn.ts')
  expect(sources.filter((source) => APPLICATIONS.test(source))).toEqual([])
  expect(builtIns.filter((name) => HEAVY_BUILT_INS.test(name))).toEqual([])
})
