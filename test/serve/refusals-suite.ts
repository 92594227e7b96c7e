// What the service does not take. `get()` gives the service that the tests share.
import { readdirSync } from 'node:fs'
import { request } from 'node:http'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { until } from '../support/index.js'
import { KEY, TOOLSET } from './support.js'

const AGENT = { name: 'A', model: 'claude-sonnet-4-6' }
const custom = (name) => ({ type: 'custom', name, description: 'd', input_schema: { type: 'object' } })
const cloud = (config) => ({ name: 'E', config: { type: 'cloud', ...config } })

export function refusalsSuite(get) {
  async function call(path, body, headers = { 'x-api-key': KEY }) {
    const isRaw = body === undefined || typeof body === 'string' || body instanceof FormData
    const init = { method: body === undefined ? 'GET' : 'POST', headers, body: isRaw ? body : JSON.stringify(body) }
    const response = await fetch(`${get().server.url}/v1/${path}`, init)
    const json = await response.json()
    if (!response.ok) expect(json).toMatchObject({ type: 'error', request_id: response.headers.get('request-id') })
    return { status: response.status, ...json, ...json.error }
  }
  const refusal = (words) => ({ status: 400, type: 'invalid_request_error', message: expect.stringContaining(words) })

  test.each([
    ['agents', { ...AGENT, skills: [{ type: 'anthropic', skill_id: 'pdf' }] }, 'skills is not supported'],
    ['agents', { ...AGENT, multiagent: { type: 'coordinator', agents: [] } }, 'multiagent is not supported'],
    ['agents', { ...AGENT, model: { id: 'm', speed: 'fast' } }, 'model.speed is not supported'],
    ['agents', { ...AGENT, sytem: 'x' }, 'sytem is not supported'],
    ['agents', { model: 'm' }, 'name is required'],
    ['agents', { ...AGENT, system: 'x'.repeat(100_001) }, 'system has more than 100000 characters'],
    [
      'agents',
      { ...AGENT, tools: [{ ...TOOLSET, default_config: { permission_policy: { type: 'auto' } } }] },
      '"auto"',
    ],
    ['agents', { ...AGENT, tools: [custom('a'), custom('a')] }, 'tools has a twice'],
    ['agents', { ...AGENT, tools: [TOOLSET, custom('Bash')] }, 'Bash needs another name'],
    ['agents', { ...AGENT, mcp_servers: [{ type: 'url', name: 's', url: 'https://a.test' }] }, 'needs an mcp_toolset'],
    ['agents', '{"name": ', 'not JSON'],
    ['agents', '['.repeat(5000), 'nested more than'],
    ['agents?limit=101', undefined, 'limit must be from 1 to 100'],
    ['agents?page=nonsense', undefined, 'page is not a cursor'],
    ['sessions?deployment_id=d', undefined, 'deployment_id is not supported'],
    ['sessions?agent_id=%00', undefined, 'agent_id must be an id'],
    ['environments', { name: 'E', config: { type: 'self_hosted' } }, '"self_hosted"'],
    ['environments', cloud({ packages: { pip: ['--index-url=x'] } }), "must be a package's name"],
    ['environments', cloud({ networking: { type: 'limited' }, packages: { pip: ['a'] } }), 'allow_package_managers'],
    ['vaults', undefined, 'vaults API is not supported'],
    ['sessions/sesn_1/threads', undefined, 'threads API is not supported'],
    ['environments/env_1/work/poll', undefined, 'work API is not supported'],
    ['files', {}, 'multipart/form-data'],
  ])('%s, case %#, is refused by name', async (path, body, words) => {
    expect(await call(path, body)).toMatchObject(refusal(words))
  })

  test('what a session cannot have is refused by name', async () => {
    const { id, agent, environment } = await get().session([])
    const form = new FormData()
    form.set('file', new Blob(['x']), 'a.txt')
    const file_id = (await call('files', form)).id
    const mounts = (...paths) => ({ resources: paths.map((mount_path) => ({ type: 'file', file_id, mount_path })) })
    for (const [fields, words] of [
      [{ vault_ids: ['vlt_1'] }, 'vault_ids'],
      [{ async_tools: { type: 'enabled' } }, 'async_tools'],
      [{ resources: [{ type: 'github_repository', url: 'https://a.test' }] }, 'github_repository'],
      [mounts('a/../../b'), 'no ".."'],
      [mounts('a', '/a/b'), 'collides'],
    ]) {
      expect(await call('sessions', { agent: agent.id, environment_id: environment.id, ...fields })).toMatchObject(
        refusal(words),
      )
    }
    for (const type of ['user.define_outcome', 'system.message', 'user.tool_result']) {
      expect(await call(`sessions/${id}/events`, { events: [{ type }] })).toMatchObject(refusal(type))
    }
  })

  test('a key is needed in either header, and names its workspace', async () => {
    const statusWith = async (headers) => (await call('agents?beta=true', undefined, headers)).status
    expect([await statusWith({}), await statusWith({ 'x-api-key': `${KEY}x` })]).toEqual([401, 401])
    expect(await statusWith({ authorization: `Bearer ${KEY}`, 'anthropic-workspace-id': 'default' })).toBe(200)
    expect(await statusWith({ 'x-api-key': KEY, 'anthropic-workspace-id': 'other' })).toBe(403)
    expect([(await call('agents/%00')).type, (await call('nothing')).status]).toEqual(['not_found_error', 404])
  })

  test('a body past the limit is refused, and odd text is kept as it is', async () => {
    expect(await call('agents', ' '.repeat(33 * 2 ** 20))).toMatchObject({ status: 413, type: 'request_too_large' })
    const name = "\0'; DROP TABLE x; -- $1 😀"
    const { id } = await call('agents', `\uFEFF${JSON.stringify({ ...AGENT, name })}`)
    expect((await call(`agents/${id}`)).name).toBe(name)
  })

  test('an upload that is cut off, or asks for more than a file, leaves nothing', async () => {
    const stored = () => readdirSync(join(get().data, 'files'), { recursive: true }).length
    const before = stored()
    const form = new FormData()
    form.set('file', new Blob(['x']), 'a.txt')
    form.set('expires_in_seconds', '3600')
    expect(await call('files', form)).toMatchObject(refusal('expires_in_seconds is not supported'))

    const headers = { 'x-api-key': KEY, 'content-type': 'multipart/form-data; boundary=B' }
    const start = `--B\r\ncontent-disposition: form-data; name="file"; filename="a"\r\n\r\n${'x'.repeat(100_000)}`
    expect(await call('files', start, headers)).toMatchObject({ status: 400 })
    const sending = request(`${get().server.url}/v1/files`, { method: 'POST', headers }).on('error', () => {})
    sending.write(start)
    await until(() => stored() > before)
    sending.destroy()
    await until(() => stored() === before)
  })
}
