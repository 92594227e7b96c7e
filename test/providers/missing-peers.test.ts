import { execFile } from 'node:child_process'
import { cpSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs'
import { dirname, resolve } from 'node:path'
import { promisify } from 'node:util'
import { expect, test } from 'vitest'
import { project } from '../support/index.js'
import { closedAddress, PROTOCOLS } from './servers.js'

const PROGRAM = `import { query } from 'agent-kernel'
for await (const { type, result } of query({ prompt: 'go' })) if (type === 'result') { console.log(result); break }`

/** The built package with its dependencies, and none of its optional peers. */
function installed() {
  const place = project()
  for (const name of ['dist', 'package.json']) cpSync(name, place.path(name), { recursive: true })
  for (const name of Object.keys(JSON.parse(readFileSync('package.json', 'utf8')).dependencies)) {
    const link = place.path(`node_modules/${name}`)
    mkdirSync(dirname(link), { recursive: true })
    symlinkSync(resolve('node_modules', name), link)
  }
  return place
}

test.each([
  ['bedrock', {}, '@aws-sdk/credential-providers @smithy/signature-v4 @smithy/eventstream-codec'],
  ['vertex', { CLAUDE_CODE_SKIP_VERTEX_AUTH: '' }, 'google-auth-library'],
  ['foundry', { ANTHROPIC_FOUNDRY_API_KEY: '', AZURE_CLIENT_SECRET: 'dummy' }, '@azure/identity'],
])('%s without its library gives the command that installs it', async (name, more, packages) => {
  const place = installed()
  const env = { ...place.env, ...PROTOCOLS[name].env(await closedAddress()), ...more }
  const { stdout } = await promisify(execFile)(process.execPath, [place.write('main.mjs', PROGRAM)], {
    cwd: place.cwd,
    env,
  })
  expect(stdout).toContain(`npm install ${packages}`)
})

test.each([
  ['10.1.9', 'but 10.1.9 is installed: npm install "google-auth-library@>=10.2.0"'],
  ['9.15.0', 'but 9.15.0 is installed'],
  ['10.2.0', 'it was loaded'],
  ['10.10.0-beta.1', 'it was loaded'],
])('version %s of a library is checked before it is loaded', async (version, expected) => {
  const place = installed()
  place.write('node_modules/google-auth-library/package.json', JSON.stringify({ version, exports: './main.js' }))
  place.write('node_modules/google-auth-library/main.js', "throw new Error('it was loaded')")
  const env = { ...place.env, ...PROTOCOLS.vertex.env(await closedAddress()), CLAUDE_CODE_SKIP_VERTEX_AUTH: '' }
  const { stdout } = await promisify(execFile)(process.execPath, [place.write('main.mjs', PROGRAM)], {
    cwd: place.cwd,
    env,
  })
  expect(stdout).toContain(expected)
})
