// Servers without a sandbox of their own.
import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import { says } from 'agent-kernel/testing'
import { expect, test } from 'vitest'
import { attach, message } from '../serve/support.js'
import { project } from '../support/index.js'
import { downloadAll, limited, mount, runSteps, startOwnService, toolSession } from './serve-sandbox-support.js'

/** Stands in for a container that keeps its files in `folder`, which is a word for the shell. */
const container = (folder) =>
  `f=${folder}; mkdir -p $f/w $f/m $f/t; exec bwrap --unshare-all --ro-bind /usr /usr --symlink usr/bin /bin ` +
  '--symlink usr/lib /lib --symlink usr/lib64 /lib64 --ro-bind /etc/alternatives /etc/alternatives --proc /proc ' +
  '--dev /dev --bind $f/w /workspace --bind $f/m /mnt --bind $f/t /tmp --setenv HOME /tmp --setenv PATH /usr/bin'

const findError = (events) => events.find(({ type }) => type === 'session.error').error.message

test('where no sandbox starts, a session with the toolset is refused with the remedy, and others run', async () => {
  const service = await startOwnService({ args: ['--session-processes', '1'] })
  await expect(toolSession(service, [])).rejects.toThrow(/400.*no sandbox.*bubblewrap.*--no-sandbox/)
  expect(service.server.log).toContain('The sandbox did not start')
  const s = await service.session([says('Hello.')])
  expect((await s.turn(message('Hello'))).at(-1).stop_reason).toEqual({ type: 'end_turn' })
})

test.each([[['--no-sandbox']], [['--host-command', 'false']]])('%j refuses what needs the sandbox', async (args) => {
  const service = await startOwnService({ args })
  await expect(toolSession(service, [], { config: limited() })).rejects.toThrow(`the server runs with ${args[0]}`)
  const config = { type: 'cloud', packages: { pip: ['a'] } }
  await expect(toolSession(service, [], { config })).rejects.toThrow('config.packages.pip is not supported')
  await service.session([], { config: limited() })
  expect(service.server.log).toContain(`With ${args[0]}`)
})

test('a limited session does not run after a restart with --no-sandbox', async () => {
  const service = await startOwnService({ args: [] })
  const { id } = await toolSession(service, [], { config: limited() })
  await service.server.stop()
  const s = await attach((await service.start(['--no-sandbox'])).api, id)
  expect(findError(await s.turn(message('Go')))).toContain('cannot be enforced')
})

test('--host-command carries uploads there and outputs back, and deleting a session empties its host', async () => {
  const { cwd } = project()
  const service = await startOwnService({ args: ['--host-command', container(`${cwd}/$AGENT_KERNEL_SESSION_ID`)] })
  const content = "é\0'%\n".repeat(50_000)
  const copy = 'touch a; cd /mnt/session; cp "uploads/in/it\'s" outputs/copy; ln -s /workspace/a outputs/link; env'
  const s = await toolSession(service, [[copy]], { resources: await mount(service, content, "in/it's") })
  expect((await s.play())[0]).not.toContain('ANTHROPIC')
  expect(await downloadAll(service, s.id)).toEqual({ upload: content, copy: content })
  expect(await runSteps(service, ['pwd; ls'])).toEqual(['/workspace'])
  await service.server.api.sessions.delete(s.id)
  expect(['w', 'm/session/uploads', 'm/session/outputs'].flatMap((name) => readdirSync(join(cwd, s.id, name)))).toEqual(
    [],
  )
})

test('a command that gives two sessions one host fails the second, whose deletion leaves the first alone', async () => {
  const { cwd } = project()
  const service = await startOwnService({ args: ['--host-command', container(cwd)] })
  await runSteps(service, ['touch a'])
  const s = await toolSession(service, [])
  expect(findError(await s.turn(message('Go')))).toContain('the host of another session')
  await service.server.api.sessions.delete(s.id)
  expect(readdirSync(join(cwd, 'w'))).toEqual(['a'])
})

test('a command that fails is reported, and nothing runs on the server instead', async () => {
  const service = await startOwnService({ args: ['--host-command', 'echo No such container >&2; false'] })
  const s = await toolSession(service, [])
  expect([findError(await s.turn(message('Go'))), s.requests]).toEqual([
    expect.stringContaining('No such container'),
    [],
  ])
  await service.server.api.sessions.delete(s.id)
})
