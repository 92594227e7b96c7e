import { expect, test } from 'vitest'
import { bash, configured } from '../support/project-files.js'

function underPolicy(files) {
  const p = configured(Object.fromEntries(Object.entries(files).map(([name, data]) => [`~/policy/${name}`, data])))
  Object.assign(p.options, { settingSources: [], env: { ...p.env, AGENT_KERNEL_POLICY_DIR: p.path('~/policy') } })
  return p
}

test('policy files hold with no setting source, and against the managedSettings option', async () => {
  const guard = { PreToolUse: [{ hooks: [{ type: 'command', command: '! grep -q hooked || exit 2' }] }] }
  const p = underPolicy({
    'managed-settings.json': { permissions: { allow: ['Bash(touch *)'] }, allowManagedPermissionRulesOnly: true },
    'managed-settings.d/10-deny.json': { permissions: { deny: ['Bash(touch denied)'] }, hooks: guard },
    'managed-settings.d/.swap.json': '{',
  })
  const managedSettings = {
    permissions: { allow: ['Bash'] },
    allowManagedPermissionRulesOnly: false,
    disableAllHooks: true,
  }
  const { failed } = await p.play(['touch denied', 'touch hooked', 'mkdir a', 'touch fine'].map(bash), {
    managedSettings,
  })
  expect(failed).toEqual([true, true, true, false])
})

test('its instructions cannot be excluded, and its servers are the only ones', async () => {
  const server = { command: 'true' }
  const p = underPolicy({ 'CLAUDE.md': 'MARK_policy', 'managed-mcp.json': { mcpServers: { company: server } } })
  const { marks, init } = await p.start({ settings: { claudeMdExcludes: ['**/*.md'] }, mcpServers: { own: server } })
  expect([marks, init.mcp_servers.map(({ name }) => name)]).toEqual([['policy'], ['company']])
  expect(p.warnings()).toMatch(/own is not started.*managed-mcp.json/)
})

test.for([
  ['managed-settings.json', '{ "permissions": '],
  ['managed-settings.json', { permissions: { deny: 'Bash' } }],
  ['managed-settings.json', { Permissions: { deny: ['Bash'] } }],
  ['managed-settings.json/a-folder', ''],
  ['managed-settings.d/a.json', Buffer.from('{"permissions":{"deny":["Read(caf\xe9)"]}}', 'latin1')],
  ['managed-mcp.json', '['],
])('no query starts with a broken %s (%#)', async ([name, data]) => {
  await expect(underPolicy({ [name]: data }).start()).rejects.toThrow(/mends this machine's policy.*managed-/)
})

test('nor if the folder that is named is missing', async () => {
  await expect(underPolicy({}).start()).rejects.toThrow('no folder is there')
})
