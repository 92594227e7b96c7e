import { once } from 'node:events'
import {
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readlinkSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs'
import { createServer } from 'node:http'
import { userInfo } from 'node:os'
import { join } from 'node:path'
import { PassThrough } from 'node:stream'
import { setTimeout as sleep } from 'node:timers/promises'
import { localHost } from 'agent-kernel/hosts'
import { says } from 'agent-kernel/testing'
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest'
import { findProgram } from '../../scripts/services/programs.mjs'
import { until } from '../support/index.js'
import { listen } from '../support/listen.js'
import { expectNoChildAfterSigkill } from '../tools/suites/apart.js'
import { bash, projectsOn, write } from '../tools/suites/setting.js'
import { shellTests } from '../tools/suites/shell.js'

const KEY = 'dummy-key-that-stays-at-home'
/** Looks in every process in sight for the key, the caller's program, and a variable that should be found. */
const LOOK_AROUND = `cat /proc/[0-9]*/{environ,cmdline} 2>/dev/null | grep -aoE '[d]ummy-key|[v]itest|CLAUDECODE=[1]' | sort -u`
const project = projectsOn()

/** No rule allows Bash here: being confined is what lets a command run. */
const confined = (sandbox = {}) => ({ allowedTools: [], sandbox: { enabled: true, ...sandbox } })
const listing = (port) => confined({ network: { allowedDomains: [`127.0.0.1:${port}`] } })

/** A folder for each tenant, away from the temporary folders, which a sandbox hides in any case. */
function tenantFolders(...names) {
  const isCheckoutHidden = /^(\/var)?\/tmp\//.test(realpathSync('node_modules'))
  const cache = join(isCheckoutHidden ? userInfo().homedir : 'node_modules', '.cache')
  mkdirSync(cache, { recursive: true })
  const parent = realpathSync(mkdtempSync(join(cache, 'agent-kernel-tenants-')))
  onTestFinished(() => rmSync(parent, { recursive: true, force: true }))
  for (const name of names) {
    mkdirSync(join(parent, name))
    writeFileSync(join(parent, name, 'data'), `data of ${name}`)
  }
  return parent
}

async function server() {
  const visitors = []
  const port = await listen(
    createServer((request, response) => {
      visitors.push(request.url)
      response.end('served')
    }),
  )
  return { port, visitors }
}

const direct = (port, path) =>
  `exec 3<>/dev/tcp/127.0.0.1/${port} && printf 'GET ${path} HTTP/1.0\\r\\n\\r\\n' >&3 && tail -n 1 <&3`
/** Through the proxy that the sandbox names, if it names one. */
const proxied = (port, path) => `curl -fsS --noproxy '' http://127.0.0.1:${port}${path}`

beforeAll(() => {
  for (const name of ['bwrap', 'socat', 'curl']) findProgram(name)
})

describe('Bash under bubblewrap', () => shellTests(projectsOn(() => ({ sandbox: { enabled: true } }))))

test('queries at the same time each keep to their own folder and network, and none sees the key', async () => {
  const { port, visitors } = await server()
  const networks = { closed: {}, open: { allowedDomains: ['*'] }, listed: { allowedDomains: [`127.0.0.1:${port}`] } }
  const names = Object.keys(networks)
  const parent = tenantFolders(...names)
  let arrived = 0

  async function tenant(name, index) {
    const p = project()
    const other = join(parent, names[(index + 1) % names.length])
    // In a script they are out of the permission rules' sight, so only the sandbox can stop them.
    const attempts = [`cat ${other}/data`, `touch ${other}/planted`, LOOK_AROUND]
    const cases = attempts.map((command, step) => `${step}) ${command} ;;`)
    writeFileSync(join(parent, name, 'try'), `case $1 in ${cases.join('\n')} esac`)
    const together = async () => {
      arrived++
      await until(() => arrived === names.length)
      return bash('cat data && echo mine >made')
    }
    const { failed, texts } = await p.use(
      [
        together,
        ...attempts.map((_, step) => bash(`bash try ${step}`)),
        bash(direct(port, `/${name}/direct`)),
        bash(proxied(port, `/${name}/curl`)),
      ],
      {
        ...confined({ filesystem: { denyRead: [parent] }, network: networks[name] }),
        cwd: join(parent, name),
        env: { ...p.env, ANTHROPIC_API_KEY: KEY },
      },
    )
    expect([texts[0], ...failed.slice(0, 4)]).toEqual([`data of ${name}`, false, true, true, false])
    expect(texts[3]).toBe('CLAUDECODE=1')
  }
  await Promise.all(names.map(tenant))

  for (const name of names) expect(readdirSync(join(parent, name)).sort()).toEqual(['data', 'made', 'try'])
  expect(visitors.sort()).toEqual(['/listed/curl', '/open/curl', '/open/direct'])
})

test('queries at the same time each have their own list of domains', async () => {
  const servers = [await server(), await server()]
  const tenant = ({ port }, index) =>
    project().use(
      servers.map((each) => bash(proxied(each.port, `/from-${index}`))),
      listing(port),
    )
  const [first, second] = await Promise.all(servers.map(tenant))
  expect([first.texts[0], second.texts[1]]).toEqual(['served', 'served'])
  expect(servers.map(({ visitors }) => visitors)).toEqual([['/from-0'], ['/from-1']])
})

/** The proxy and its children, which work in the folder beside a query's $TMPDIR. */
function findProxyProcesses(tmp) {
  const folder = join(tmp, '../run')
  const pids = readdirSync('/proc').filter((name) => /^\d+$/.test(name))
  return pids.map(Number).filter((pid) => {
    try {
      return readlinkSync(`/proc/${pid}/cwd`).startsWith(folder)
    } catch {
      return false
    }
  })
}

test('commands share one proxy, which is replaced if it dies and ends with the query', async () => {
  const p = project()
  const { port } = await server()
  const fetch = bash(`${proxied(port, '/')} && echo " $HTTP_PROXY" && printf %s "$TMPDIR" >tmp`)
  const killProxy = async () => {
    const isNode = (pid) => readlinkSync(`/proc/${pid}/exe`) === process.execPath
    process.kill(findProxyProcesses(p.read('tmp')).find(isNode), 'SIGKILL')
    await until(() => findProxyProcesses(p.read('tmp')).length === 0)
    return fetch
  }
  const { texts } = await p.use([fetch, fetch, killProxy], listing(port))
  expect(texts).toEqual([expect.stringMatching(/^served http:/), texts[0], expect.stringMatching(/^served http:/)])
  await until(() => findProxyProcesses(p.read('tmp')).length === 0)
})

test('the proxy takes tunnels and SOCKS too, and a command cannot go around it by a Unix socket', async () => {
  const p = project()
  const { port } = await server()
  const local = createServer((_, response) => response.end('served')).listen(p.path('socket'))
  onTestFinished(() => void local.close())
  await once(local, 'listening')
  const ways = ['--proxytunnel', '--proxy "$FTP_PROXY"', '--proxy "" --unix-socket socket']
  const commands = ways.map((flags) => bash(`${proxied(port, '/')} ${flags}`))
  expect((await p.use(commands, listing(port))).failed).toEqual([false, false, true])
})

test('the proxy works below a path that is too long for a socket', async () => {
  const p = project()
  const [allowed, other] = [await server(), await server()]
  const tmp = join(tenantFolders(), 'x'.repeat(120))
  const host = { ...localHost(), describe: async () => ({ local: true, platform: 'linux', tmp }) }
  const commands = [allowed, other].map(({ port }) => bash(proxied(port, '/')))
  const { failed } = await p.use(commands, { ...listing(allowed.port), host })
  expect([failed, readdirSync(tmp)]).toEqual([[false, true], []])
})

test('with a list of domains, output that is still in the pipe when a command ends is not lost', async () => {
  const p = project({ fill: 'while printf %04096d 0; do echo >>blocks; done' })
  async function spawn(command, signal) {
    const child = await localHost().spawn(command, signal)
    if (!command.argv.at(-1).includes('sh fill')) return child
    const stdout = new PassThrough()
    void until(() => p.exists('ended')).then(async () => child.stdout.pipe(await sleep(500, stdout)))
    return { ...child, stdout }
  }
  const options = { ...listing(9), host: { ...localHost(), spawn } }
  const { messages } = await p.use([bash('timeout 1 sh fill; touch ended')], options)
  const { persistedOutputSize } = messages.find((message) => message.tool_use_result).tool_use_result
  expect(persistedOutputSize).toBeGreaterThanOrEqual(p.read('blocks').length * 4096)
})

describe.each([
  ['without a network', {}],
  ['with a list of domains', { network: { allowedDomains: ['127.0.0.1:9'] } }],
])('files %s', (_, policy) => {
  /** Gives the commands that succeeded. Each is put out of the sight of the permission rules. */
  async function succeeding(p, commands, sandbox = {}, more = {}) {
    const script = commands.map((command, index) => `(${command}) >/dev/null 2>&1 && echo ${index}`).join('\n')
    p.write('script', `${script}\necho end`)
    const { texts } = await p.use([bash('bash script')], { ...confined({ ...policy, ...sandbox }), ...more })
    expect(texts[0]).toMatch(/end$/)
    return commands.filter((_, index) => texts[0].split('\n').includes(`${index}`))
  }

  test('only the working directories, allowWrite and $TMPDIR can be written', async () => {
    const p = project({ 'locked/a': '' })
    const parent = tenantFolders('added', 'allowed', 'other')
    symlinkSync(join(parent, 'other'), p.path('link'))
    const allowed = ['new', `${parent}/added/new`, `${parent}/allowed/new`, '$TMPDIR/new'].map((to) => `touch ${to}`)
    const refused = [`touch ${parent}/other/new`, 'touch link/new', 'touch locked/new', 'mv locked moved']
    const filesystem = { allowWrite: [`${parent}/allowed`], denyWrite: ['locked'] }
    const more = { additionalDirectories: [`${parent}/added`] }
    expect(await succeeding(p, [...allowed, ...refused], { filesystem }, more)).toEqual(allowed)
  })

  test('what a later query or git would run cannot be planted, and no placeholder stays', async () => {
    const p = project({ '.git/config': '', '.git/hooks/sample': '' })
    const commands = ['echo {} >.mcp.json', 'mkdir -p .claude && echo {} >.claude/settings.json', 'mv .git moved']
    commands.push('touch .git/hooks/pre-commit', 'echo x >>.git/config', 'touch .git/index')
    expect(await succeeding(p, commands)).toEqual([])
    expect(await succeeding(p, commands, { filesystem: { allowWrite: ['.git'] } })).toEqual(['touch .git/index'])
    expect(readdirSync(p.cwd).sort()).toEqual(['.git', 'script'])
  })

  test("denied paths, Read rules, the user's keys and other programs' temporary files cannot be read", async () => {
    const p = project({ 'private/a': 'x', 'private/open/a': 'x', 'deep/b.pem': 'x', '.env': 'x', plain: 'x' })
    const home = tenantFolders('.ssh', 'notes')
    const allowed = ['plain', 'private/open/a', '~/notes/data']
    const refused = ['private/a', 'deep/b.pem', '.env', '~/.ssh/data', project({ a: 'x' }).path('a')]
    const filesystem = { denyRead: ['private', '**/*.pem'], allowRead: ['private/open'] }
    const more = { disallowedTools: ['Read(./.env)'], env: { ...p.env, HOME: home } }
    const reading = (paths) => paths.map((path) => `grep -q . ${path}`)
    expect(await succeeding(p, reading([...allowed, ...refused]), { filesystem }, more)).toEqual(reading(allowed))
  })

  test("denying reads of / leaves the working directories and the system's programs", async () => {
    const commands = ['cat a', 'touch b', `cat ${tenantFolders('other')}/other/data`]
    const done = await succeeding(project({ a: '' }), commands, { filesystem: { denyRead: ['/'] } })
    expect(done).toEqual(commands.slice(0, 2))
  })

  test('variables named as credentials are withheld', async () => {
    const p = project()
    const credentials = { envVars: [{ name: 'HIDDEN', mode: 'deny' }] }
    const env = { ...p.env, HIDDEN: 'x', SHOWN: 'x' }
    expect(await succeeding(p, ['printenv HIDDEN', 'printenv SHOWN'], { credentials }, { env })).toEqual([
      'printenv SHOWN',
    ])
  })
})

test('a command leaves the sandbox only if it is excluded or may opt out, and then needs approval', async () => {
  const outside = join(tenantFolders('other'), 'other')
  const asked = []
  const canUseTool = async (_name, updatedInput) => {
    asked.push(updatedInput.command)
    return { behavior: 'allow', updatedInput }
  }
  const optingOut = (name) => bash(`sh -c '>${outside}/${name}'`, { dangerouslyDisableSandbox: true })
  const excluded = [bash(`mkdir ${outside}/excluded`), bash(`mkdir inside; sh -c '>${outside}/chained'`)]
  await project().use([optingOut('unwelcome'), ...excluded], {
    ...confined({ excludedCommands: ['mkdir:*'] }),
    canUseTool,
  })
  await project().use([optingOut('welcome')], { ...confined({ allowUnsandboxedCommands: true }), canUseTool })
  expect(readdirSync(outside).sort()).toEqual(['data', 'excluded', 'welcome'])
  expect(asked).toEqual([`mkdir ${outside}/excluded`, `sh -c '>${outside}/welcome'`])
})

test('the sandbox approves no other tool, no denied command, and nothing once autoAllow is off', async () => {
  const p = project()
  await p.use([write('a', ''), bash('mkdir b')], { ...confined(), disallowedTools: ['Bash(mkdir:*)'] })
  await p.use([bash('mkdir c')], confined({ autoAllowBashIfSandboxed: false }))
  expect(readdirSync(p.cwd)).toEqual([])
})

test("the option adds to the settings' lists, and a fence on reads holds for commands", async () => {
  const p = project({ a: 'a', b: 'b', c: 'c', script: `cat a b c ${tenantFolders('x')}/x/data 2>/dev/null; true` })
  const settings = {
    sandbox: { filesystem: { denyRead: [p.path('a')] } },
    permissions: { blockReadsOutsideWorkingDirectories: true },
  }
  const { texts } = await p.use([bash('bash script')], { ...confined({ filesystem: { denyRead: ['b'] } }), settings })
  expect(texts).toEqual(['c'])
})

test("no confined command survives the caller's SIGKILL", () =>
  expectNoChildAfterSigkill(project(), { options: { sandbox: { enabled: true } } }))

test('$TMPDIR lasts from one command to the next, and goes with the query', async () => {
  const p = project()
  const { texts } = await p.use([bash('echo kept >"$TMPDIR/a"; echo "$TMPDIR"'), bash('cat "$TMPDIR/a"')], confined())
  expect([texts[1], p.exists(texts[0])]).toEqual(['kept', false])
})

test.each([
  [{ bwrapPath: '/absent/bwrap' }, /Install bubblewrap/],
  [{ bwrapPath: '/bin/false' }, /trial command failed/],
  [{ network: { allowUnixSockets: ['/run/app.sock'] } }, /allowUnixSockets is not supported/],
  [{ network: { allowedDomains: ['*'], deniedDomains: ['a.example'] } }, /cannot be combined/],
  [{ network: { allowedDomains: ['https://a.example/'] } }, /domain/i],
  [{ credentials: { envVars: [{ name: 'A', mode: 'mask' }] } }, /only the mode 'deny'/],
  [{ filesystem: { denyRead: 'secrets' } }, /must be a list/],
])('%j is refused before the first request', async (sandbox, cause) => {
  const p = project()
  const { error, model } = await p.run([says('done')], confined(sandbox))
  expect([error?.message, model.requests, readdirSync(p.cwd)]).toEqual([expect.stringMatching(cause), [], []])
})
