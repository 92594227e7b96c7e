// Starts the real program, and drives it with the official client.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { chownSync, mkdtempSync, realpathSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join, resolve } from 'node:path'
import { createInterface } from 'node:readline'
import Anthropic from '@anthropic-ai/sdk'
import { scriptedModel } from 'agent-kernel/testing'
import { onTestFinished } from 'vitest'
import { listenPaced } from '../../scripts/chaos/paced-model.mjs'

export const KEY = 'a-key-for-the-tests'
export const CLI = resolve('dist/cli.js')
export const TOOLSET = { type: 'agent_toolset_20260401' }

export const text = (words) => [{ type: 'text', text: words }]
export const message = (words) => ({ type: 'user.message', content: text(words) })
export const typesOf = (events) => events.map(({ type }) => type)

export async function collect(items) {
  const all = []
  for await (const item of items) all.push(item)
  return all
}

/** One process of `agent-kernel serve`. It rejects with the log if that does not come up. */
export async function spawnServer(args, env, { uid, stdio } = {}) {
  const child = spawn(process.execPath, [CLI, 'serve', '--port', '0', ...args], { env, uid, gid: uid, stdio })
  const closed = once(child, 'close')
  const server = { child, url: '', stdout: '', log: '' }
  child.stderr.on('data', (chunk) => (server.log += chunk))
  for await (const line of createInterface({ input: child.stdout })) {
    server.stdout += `${line}\n`
    server.url = /http:\S+/.exec(line)?.[0]
    if (server.url) break
  }
  if (!server.url) throw new Error(await closed.then(() => server.log))
  child.stdout.resume()
  /** Resolves to the exit code. */
  const stop = (signal = 'SIGTERM') => (child.kill(signal) || true) && closed.then(([code]) => code)
  return Object.assign(server, { stop })
}

/** A data folder, a scripted model and a server. Tests may share one: each session has a script of its own. */
export async function startService({ args = ['--no-sandbox'], env: more = {}, uid, stdio } = {}) {
  const scratch = realpathSync(mkdtempSync(join(tmpdir(), 'agent-kernel-')))
  if (uid) chownSync(scratch, uid, uid)
  const data = join(scratch, 'data')
  const model = scriptedModel([])
  /** By a text, what the model waits for before it sends that. */
  const holds = new Map()
  const modelServer = await listenPaced(model, ({ delta }) => holds.get(delta?.text))
  const env = { PATH: process.env.PATH, HOME: scratch, AGENT_KERNEL_SERVE_KEY: KEY, ...modelServer.env, ...more }
  const servers = []

  /** A further server on the same data. */
  async function start(extra = []) {
    const server = await spawnServer(['--data', data, ...args, ...extra], env, { uid, stdio })
    servers.push(server)
    const connect = (apiKey = KEY) => new Anthropic({ baseURL: server.url, apiKey, maxRetries: 0 }).beta
    return Object.assign(server, { connect, api: connect() })
  }

  async function close() {
    await Promise.all(servers.map((server) => server.stop('SIGKILL')))
    await modelServer.close()
    rmSync(scratch, { recursive: true, force: true, maxRetries: 3 })
  }

  const service = {
    data,
    env,
    model,
    holds,
    start,
    close,
    server: await start().catch((e) => close().then(() => Promise.reject(e))),
  }
  let scripts = 0

  /** A session with an open stream, whose agent the model answers with `replies`. */
  async function session(replies, { agent: fields = {}, config, previews, ...params } = {}) {
    const { api } = service.server
    const system = `Script ${++scripts}.`
    const requests = model.script(replies, (request) => JSON.stringify(request.body.system).includes(system))
    const agent = await api.agents.create({ name: 'Tester', model: 'claude-sonnet-4-6', system, ...fields })
    const environment = await api.environments.create({ name: 'Tests', config })
    const created = await api.sessions.create({ agent: agent.id, environment_id: environment.id, ...params })
    return { agent, environment, created, requests, ...(await attach(api, created.id, previews)) }
  }
  return Object.assign(service, { session })
}

/** Opens a session's stream. `seen` has all that has been read from it. */
export async function attach(api, id, previews) {
  const stream = await api.sessions.events.stream(id, { event_deltas: previews })
  onTestFinished(() => stream.controller.abort())
  const events = stream[Symbol.asyncIterator]()
  const seen = []

  /** Reads up to and including the next event of a type. */
  async function readUntil(type = 'session.status_idle') {
    const start = seen.length
    while (seen.length === start || seen.at(-1).type !== type) {
      const { value, done } = await events.next()
      if (done) throw new Error(`The stream ended before ${type}, after: ${typesOf(seen.slice(start))}`)
      seen.push(value)
    }
    return seen.slice(start)
  }
  const send = async (...batch) => (await api.sessions.events.send(id, { events: batch })).data
  return {
    ...{ id, events, seen, readUntil, send },
    turn: (...batch) => send(...batch).then(() => readUntil()),
    get: () => api.sessions.retrieve(id),
    history: (query) => collect(api.sessions.events.list(id, query)),
  }
}
