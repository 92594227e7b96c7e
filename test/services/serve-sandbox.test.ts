// What a session's tools can and cannot see, and what is left of them.
import { closeSync, existsSync, openSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { calls, says } from 'agent-kernel/testing'
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { listSystemMounts } from '../../src/service/sandbox/bubblewrap/mounts.js'
import { KEY, message, startService, TOOLSET } from '../serve/support.js'
import { until } from '../support/index.js'
import {
  downloadAll,
  findProcesses,
  mount,
  runSteps,
  startOwnService,
  toolSession,
  USERS,
} from './serve-sandbox-support.js'

/** A number of seconds by which a `sleep` can be found. */
const uniqueSeconds = () => `600.${String(Math.random()).slice(2)}`

test("a data folder among the machine's programs is covered", async () => {
  expect((await listSystemMounts('/usr/share')).join(' ')).toContain('--tmpfs /usr/share --remount-ro /usr/share')
})

describe.each(USERS)('a server run by $user', ({ uid }) => {
  let service
  beforeAll(async () => {
    service = await startService({ args: [], env: { SERVER_SECRET: 'only-for-the-server' }, uid })
  })
  afterAll(() => service.close())

  test('all tools work at the documented paths, and files last over turns', async () => {
    const first = [
      calls('Write', { file_path: '/workspace/a.txt', content: 'one\n' }),
      calls('Edit', { file_path: '/workspace/a.txt', old_string: 'one', new_string: 'two' }),
      calls('Glob', { pattern: '*.txt' }),
      calls('Grep', { pattern: '1,2', path: '/mnt/session/uploads' }),
      calls('Read', { file_path: '/mnt/session/uploads/in/a b.csv' }),
      'pwd; whoami; echo 3 > /tmp/b; echo 4 > ~/c; echo 5 > /dev/shm/d',
    ]
    const second = ['cat a.txt /tmp/b ~/c | tee /mnt/session/outputs/all']
    const s = await toolSession(service, [first, second], { resources: await mount(service, '1,2\n', '/in/a b.csv') })
    const found = ['a.txt', 'in/a b.csv', '1,2'].map((words) => expect.stringContaining(words))
    expect((await s.play()).slice(2)).toEqual([...found, '/workspace\nagent'])
    expect(await s.play()).toEqual(['two\n3\n4'])
    expect(await downloadAll(service, s.id)).toEqual({ all: 'two\n3\n4\n', upload: '1,2\n' })
  })

  test("tools see no other session, no data, and nothing of the server's environment", async () => {
    writeFileSync(join(service.data, 'secret'), 'only-for-the-server')
    await runSteps(service, ['echo 1 | tee theirs /tmp/theirs ~/theirs /mnt/session/outputs/theirs'])
    const [files, data, read, seen] = await runSteps(service, [
      'find /workspace /tmp /home /mnt -name theirs | wc -l',
      `ls ${service.data} /etc/shadow 2>&1 | grep -c 'No such file'`,
      calls('Read', { file_path: join(service.data, 'secret') }),
      `env; kill -0 ${service.server.child.pid} 2>&1`,
    ])
    expect([files, data, seen]).toEqual(['0', '2', expect.stringMatching(/HOME=.home.agent.*No such process/s)])
    for (const secret of [KEY, 'only-for-the-server', 'ANTHROPIC']) expect(read + seen).not.toContain(secret)
  })

  test('a file that the server inherited is not open in a sandbox', async () => {
    const file = openSync(join(service.data, 'inherited'), 'w')
    const stdio = ['pipe', 'pipe', 'pipe', ...Array(60).fill('ignore'), file]
    const own = await startOwnService({ args: [], uid, stdio }).finally(() => closeSync(file))
    expect(await runSteps(own, ['[ -e /dev/fd/63 ] || echo closed'])).toEqual(['closed'])
  })

  test('commands have no rights, and write only to their own folders', async () => {
    const places = '/a /usr/a /etc/passwd /dev/a /run/a /mnt/session/uploads/a /mnt/session/uploads/b'
    const steps = [
      `for path in ${places}; do (echo >> $path) 2>/dev/null && echo $path; done; echo end`,
      "grep -E '^(CapEff|CapPrm|NoNewPrivs)' /proc/self/status | tr -d '\\t0'",
      'unshare --user true 2>/dev/null || echo refused',
    ]
    const results = await runSteps(service, steps, { resources: await mount(service, '', 'a') })
    expect(results).toEqual(['end', 'CapPrm:\nCapEff:\nNoNewPrivs:1', 'refused'])
  })

  test("a turn's commands share their processes and their loopback", async () => {
    const results = await runSteps(service, [
      'python3 -m http.server -b 127.0.0.1 8000 >/dev/null 2>&1 & echo $! | tee pid',
      'curl -s --retry 20 --retry-delay 1 --retry-connrefused http://localhost:8000/pid && kill $(cat pid)',
    ])
    expect(results).toEqual([expect.stringMatching(/^\d+$/), results[0]])
  })

  test('a sandbox that a command has ended starts again', async () => {
    const [, after] = await runSteps(service, ['echo kept > a; kill -9 -1; sleep 5', 'cat a'])
    expect(after).toBe('kept')
  })

  test('only regular files become outputs', async () => {
    const secret = join(service.data, 'secret')
    writeFileSync(secret, 'secret')
    const links = `ln -s ${secret} file; ln -s ${service.data} folder; ln -s ../../../secret up; mkfifo pipe`
    const s = await toolSession(service, [
      [`cd /mnt/session/outputs; ${links}; mkdir d; echo 1 > 'd/é x'; touch empty`],
    ])
    await s.play()
    expect(await downloadAll(service, s.id)).toEqual({ 'd/é x': '1\n', empty: '' })
  })

  test('an output that cannot be kept is reported, and costs no other', async () => {
    const s = await toolSession(service, [["cd /mnt/session/outputs; touch a $'\\xff' z"]])
    await s.play()
    expect(await downloadAll(service, s.id)).toEqual({ a: '', z: '' })
    expect(s.seen.find(({ type }) => type === 'session.error').error.message).toContain('Not every output')
  })

  test.each(['../a', '/mnt/session/uploads/../../a', 'a/../../b'])('the mount_path %s is refused', async (path) => {
    const resources = await mount(service, '', path)
    await expect(toolSession(service, [], { resources })).rejects.toMatchObject({ status: 400 })
  })

  test('deleting a session removes its folder, whatever is in it, and follows no link', async () => {
    const s = await toolSession(service, [[`mkdir -p a/b; ln -s ${service.data}/files a/link; chmod 0 a/b a`]])
    await s.play()
    await service.server.api.sessions.delete(s.id)
    expect([join('sessions', s.id), 'files'].map((name) => existsSync(join(service.data, name)))).toEqual([false, true])
  })

  test('an idle session has no process, and neither has a turn that calls no tool', async () => {
    const seconds = uniqueSeconds()
    const s = await toolSession(service, [[`setsid env -i sleep ${seconds} >/dev/null 2>&1 &`]])
    await s.play()
    await until(() => [seconds, s.id].flatMap(findProcesses).length === 0)

    let during
    const look = () => {
      during = findProcesses(talker.id)
      return says('Hello.')
    }
    const talker = await service.session([look], { agent: { tools: [TOOLSET] } })
    await talker.turn(message('Hello'))
    expect(during).toEqual([])
  })

  test("no process of a sandbox has the server's variables, and an interrupt ends a command", async () => {
    const seconds = uniqueSeconds()
    const s = await toolSession(service, [[`sleep ${seconds}`]])
    await s.send(message('Go'))
    await until(() => findProcesses(`sleep\0${seconds}`).length > 0)
    const environments = [seconds, s.id].flatMap(findProcesses).map((pid) => readFileSync(`/proc/${pid}/environ`))
    expect(environments.join()).not.toMatch(/ANTHROPIC|SERVER_SECRET/)
    await s.turn({ type: 'user.interrupt' })
    await until(() => findProcesses(seconds).length === 0)
  })

  test('nothing is left when the server is killed', async () => {
    const own = await startOwnService({ args: [], uid })
    const seconds = uniqueSeconds()
    const s = await toolSession(own, [[`setsid env -i sleep ${seconds} & sleep ${seconds}`]])
    await s.send(message('Go'))
    await until(() => findProcesses(`sleep\0${seconds}`).length === 2)
    await own.server.stop('SIGKILL')
    await until(() => [seconds, s.id, `/proc/${own.server.child.pid}/fd`].flatMap(findProcesses).length === 0)
    expect(readdirSync(join(own.data, 'sessions'))).toEqual([s.id])
  })

  describe('with small limits', () => {
    let small
    beforeAll(async () => {
      const args = ['--session-memory-mb', '100', '--session-processes', '40', '--session-disk-mb', '5']
      small = await startService({ args, uid })
    })
    afterAll(() => small.close())
    const hold = (megabytes) => `python3 -c 'import time; a = b"x" * (${megabytes} << 20); time.sleep(50)'`

    test('memory is limited for one process, and for all together', async () => {
      const results = await runSteps(small, [hold(200), `${hold(60)} & ${hold(60)}`, 'echo next'])
      expect(results).toEqual([
        expect.stringContaining('MemoryError'),
        expect.stringContaining('100 MB of memory'),
        'next',
      ])
      expect(small.server.log).toContain('No cgroup or quota enforces')
    })

    test('memory counts when a program lives on without its main thread', async () => {
      const work = 'lambda: [time.sleep(0.2), b"x" * (60 << 20), time.sleep(15)]'
      const start = `threading.Thread(target=${work}).start(); ctypes.CDLL(None).pthread_exit(0)`
      const program = `python3 -c 'import ctypes, threading, time; ${start}'`
      expect(await runSteps(small, [`${program} & ${program}`])).toEqual([expect.stringContaining('100 MB of memory')])
    })

    test('programs that end while memory is measured do not end the sandbox', async () => {
      const churn = 'while ((SECONDS < 4)); do (sleep 0.01 &); /bin/true; done'
      expect(await runSteps(small, [`bash -c '${churn}' & bash -c '${churn}'; wait; echo done`])).toEqual(['done'])
    })

    test('processes are limited', async () => {
      const forks = 'import subprocess\ntry:\n  for n in range(99): subprocess.Popen(["sleep", "2"])\nfinally: print(n)'
      const [count] = await runSteps(small, [`python3 -c '${forks}' 2>/dev/null; true`])
      expect(Number(count)).toSatisfy((n) => n > 10 && n < 40)
    })

    test('the disk is limited for one file and for all, and can be freed', async () => {
      const write = (name, size) => `head -c ${size} /dev/urandom > ${name}`
      const fill = [`${write('a', '9M')}; wc -c < a`, `${write('/tmp/b', '4M')}; sleep 50`, 'echo 1 > c', 'rm a /tmp/b']
      const s = await toolSession(small, [fill, ['cat c; echo 2 > c; cat c']])
      const [one, all] = await s.play()
      expect([one, all]).toEqual([
        expect.stringContaining(String(5 * 2 ** 20)),
        expect.stringContaining('more than 5 MB'),
      ])
      expect(await s.play()).toEqual(['2'])
    })
  })
})
