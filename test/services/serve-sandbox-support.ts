import { spawnSync } from 'node:child_process'
import { once } from 'node:events'
import { readdirSync, readFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { toFile } from '@anthropic-ai/sdk'
import { calls, says } from 'agent-kernel/testing'
import { onTestFinished } from 'vitest'
import { CLI, collect, message, startService, TOOLSET } from '../serve/support.js'

const NOBODY = 65_534
const canBeNobody = () =>
  process.getuid() === 0 && spawnSync(process.execPath, [CLI, '--version'], { uid: NOBODY, gid: NOBODY }).status === 0

/** The sandbox is built differently for root, so root tests both ways, if another user can read the checkout. */
export const USERS = [{ user: 'this user' }, ...(canBeNobody() ? [{ user: 'nobody', uid: NOBODY }] : [])]

export const bash = (command) => calls('Bash', { command })
export const limited = (fields) => ({ type: 'cloud', networking: { type: 'limited', ...fields } })

export async function startOwnService(options) {
  const service = await startService(options)
  onTestFinished(service.close)
  return service
}

/** A session with the toolset. Each of `turns` lists a turn's steps: commands, or other calls. */
export async function toolSession(service, turns, params) {
  const replies = turns.flatMap((steps) => [
    ...steps.map((step) => (typeof step === 'string' ? bash(step) : step)),
    says('Done.'),
  ])
  const session = await service.session(replies, { agent: { tools: [TOOLSET] }, ...params })
  /** Resolves to the texts of the next turn's results. */
  async function play() {
    const results = (await session.turn(message('Go'))).filter(({ type }) => type === 'agent.tool_result')
    return results.map(({ content }) =>
      content
        .map(({ text }) => text)
        .join('')
        .trim(),
    )
  }
  return { ...session, play }
}

export const runSteps = async (service, steps, params) => (await toolSession(service, [steps], params)).play()

export async function mount({ server }, content, mount_path) {
  const { id } = await server.api.files.upload({ file: await toFile(Buffer.from(content), 'upload') })
  return [{ type: 'file', file_id: id, mount_path }]
}

/** The contents of a session's files, by name. */
export async function downloadAll({ server: { api } }, id) {
  const files = await collect(api.files.list({ scope_id: id }))
  const read = async (file) => [file.filename, await (await api.files.download(file.id)).text()]
  return Object.fromEntries(await Promise.all(files.map(read)))
}

export function findProcesses(words) {
  return readdirSync('/proc').filter((pid) => {
    try {
      return readFileSync(`/proc/${pid}/cmdline`, 'utf8').includes(words)
    } catch {
      return false
    }
  })
}

/** On a loopback address that a sandbox does not take for its own, so that its requests go to the proxy. */
export async function startSite(answer = (request) => `${request.method} ${request.url}`) {
  const hits = []
  const server = createServer(async (request, response) => {
    hits.push(request.headers.host)
    response.end(Buffer.concat([Buffer.from(answer(request)), ...(await request.toArray())]))
  })
  await once(server.listen(0, '127.0.0.2'), 'listening')
  onTestFinished(() => void server.close())
  const host = `127.0.0.2:${server.address().port}`
  return { host, url: `http://${host}`, hits }
}
