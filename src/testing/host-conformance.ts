import assert from 'node:assert/strict'
import { randomBytes, randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { buffer, text } from 'node:stream/consumers'
import type { Host, HostCommand, HostProcess } from '../api/host.js'
import { sleep } from '../util/abort.js'

export type HostConformanceOptions = {
  /** The `test` or `it` of your test runner. */
  test: (name: string, run: () => Promise<void>) => unknown
}

const AWKWARD_NAMES = [
  'a b',
  '-n',
  `'"`,
  '$(touch ran)`touch ran`',
  '*',
  'a\\n',
  'line\nbreak\n',
  '%s',
  '合同🎉',
  '.dot',
]
const TIMEOUT_MS = 20_000

/** A host, and a new folder on it. */
class HostFixture {
  constructor(
    readonly host: Host,
    readonly folder: string,
  ) {}

  path(name: string): string {
    return `${this.folder}/${name}`
  }

  write(name: string, content: string): Promise<void> {
    return this.host.writeFile(this.path(name), Buffer.from(content))
  }

  async read(name: string, range: { offset?: number; length: number } = { length: 2 ** 24 }): Promise<Buffer> {
    return Buffer.from(await this.host.readFile(this.path(name), range))
  }

  start(script: string, more: Partial<HostCommand> = {}, signal?: AbortSignal): Promise<HostProcess> {
    return this.host.spawn({ argv: ['sh', '-c', script], cwd: this.folder, ...more }, signal)
  }

  async run(script: string, more?: Partial<HostCommand>): Promise<string> {
    const { stdout, stderr, exited } = await this.start(script, more)
    const [output, errors, { code }] = await Promise.all([text(stdout), text(stderr), exited])
    assert.equal(code, 0, `${script}: ${errors}`)
    return output
  }

  async size(name: string): Promise<number> {
    return (await this.host.stat(this.path(name)))?.size ?? 0
  }

  /** Starts a program with a child that keeps adding to a file. Process ids would not do: they differ between namespaces. */
  async startTicking(rest: string, signal?: AbortSignal): Promise<HostProcess> {
    const ticker = '(i=0; while [ $((i += 1)) -lt 600 ]; do echo >>ticks; sleep 0.1; done) >/dev/null 2>&1 &'
    const started = await this.start(`${ticker} ${rest}`, {}, signal)
    started.stdout.resume()
    started.stderr.resume()
    await eventually('the child never started', async () => (await this.size('ticks')) > 1)
    return started
  }

  tickingStops(): Promise<void> {
    return eventually('a child of the program is still running', async () => {
      const before = await this.size('ticks')
      await sleep(500)
      return (await this.size('ticks')) === before
    })
  }
}

async function eventually(fault: string, holds: () => Promise<boolean>): Promise<void> {
  const deadline = Date.now() + TIMEOUT_MS
  while (!(await holds())) {
    assert(Date.now() < deadline, fault)
    await sleep(20)
  }
}

type HostCheck = (site: HostFixture) => Promise<void>

const FILE_CHECKS: Record<string, HostCheck> = {
  async 'describe names a platform and absolute folders'({ host }) {
    const { local, platform, home, tmp } = await host.describe()
    assert(platform !== '' && tmp.startsWith('/'))
    assert(local || home?.startsWith('/'), 'a host that is not local must give its home folder')
  },

  async 'any bytes come back as they were written, in folders made on the way'(site) {
    const everyByte = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte))
    for (const bytes of [everyByte, randomBytes(700_000), Buffer.from('-%d\\c\n\n'), Buffer.alloc(0)]) {
      await site.host.writeFile(site.path('a/b/file'), bytes)
      assert(bytes.equals(await site.read('a/b/file')), `${bytes.length} bytes came back changed`)
    }
    assert.equal((await site.host.list(site.path('a/b'))).length, 1, 'a temporary file was left behind')
  },

  async 'readFile gives a range, which is short only at the end of the file'(site) {
    await site.write('digits', '0123456789')
    const part = async (offset: number, length: number): Promise<string> =>
      `${await site.read('digits', { offset, length })}`
    assert.deepEqual(await Promise.all([part(0, 3), part(4, 2), part(8, 9), part(20, 1), part(2, 0)]), [
      '012',
      '45',
      '89',
      '',
      '',
    ])
  },

  async 'readFile refuses what is missing, a folder and a named pipe'(site) {
    await site.run('mkdir folder && mkfifo pipe')
    await assert.rejects(site.read('missing'), { code: 'ENOENT' })
    await assert.rejects(site.read('folder'), { code: 'EISDIR' })
    await assert.rejects(site.read('pipe'))
    await assert.rejects(site.write('pipe', 'x'))
  },

  async 'names are data, whatever they hold'(site) {
    for (const name of AWKWARD_NAMES) {
      await site.write(name, name)
      assert.equal(`${await site.read(name)}`, name)
      assert.equal(await site.host.realPath(site.path(name)), site.path(name))
    }
    const names = async (): Promise<string[]> => (await site.host.list(site.folder)).map(({ name }) => name).sort()
    assert.deepEqual(await names(), AWKWARD_NAMES.toSorted())
    await site.host.remove(site.path('*'))
    assert.equal((await names()).length, AWKWARD_NAMES.length - 1)
  },

  async 'stat and list follow links, and tell files, folders and other things apart'(site) {
    await site.run('printf abc >file && mkdir folder && mkfifo pipe && ln -s folder link && ln -s nowhere dangling')
    const kinds = { dangling: 'other', file: 'file', folder: 'folder', link: 'folder', pipe: 'other' }
    const listed = await site.host.list(site.folder)
    assert.deepEqual(Object.fromEntries(listed.map(({ name, kind }) => [name, kind])), kinds)
    const names = [...Object.keys(kinds), 'missing', 'file/below']
    const [dangling, file, ...others] = await Promise.all(names.map((name) => site.host.stat(site.path(name))))
    assert.deepEqual([dangling, file?.kind, file?.size], [undefined, 'file', 3])
    assert.deepEqual(
      others.map((info) => info?.kind),
      ['folder', 'folder', 'other', undefined, undefined],
    )
    assert(Math.abs((file?.modifiedMs ?? 0) - Date.now()) < 86_400_000, 'modifiedMs is not in milliseconds')
    assert.equal((await site.host.list(site.path('missing'))).length, 0)
  },

  async 'realPath says where a write would land'(site) {
    await site.run('mkdir -p deep/er && ln -s deep/er link && ln -s link/../new dangling && ln -s loop loop')
    const places = {
      'link/new/file': 'deep/er/new/file',
      'link/../file': 'deep/file',
      dangling: 'deep/new',
      'missing/../link/file': 'deep/er/file',
    }
    for (const [name, place] of Object.entries(places)) {
      assert.equal(await site.host.realPath(site.path(name)), site.path(place))
    }
    await assert.rejects(site.host.realPath(site.path('loop')))
  },

  async 'writeFile keeps the mode, symbolic links and hard links'(site) {
    await site.run('echo old | tee script one >target && chmod 750 script && ln one two && ln -s target link')
    for (const name of ['script', 'one', 'link']) await site.write(name, 'new\n')
    assert.equal(await site.run('test -h link && cat script two target'), 'new\nnew\nnew\n')
    assert.match(await site.run('ls -l script'), /^-rwxr-x---/)
  },

  async 'writeFile appends, and keeps private what it is asked to'(site) {
    for (const part of ['a', 'b']) {
      await site.host.writeFile(site.path('own/log'), Buffer.from(part), { append: true, private: true })
    }
    assert.equal(`${await site.read('own/log')}`, 'ab')
    assert.match(await site.run('ls -ld own own/log'), /^drwx------.*\n-rw-------/)
  },

  async 'remove takes a whole folder, but not what a link in it leads to'(site) {
    await site.run('mkdir -p doomed/inner kept && touch kept/file && ln -s ../kept doomed/link')
    for (let times = 0; times < 2; times++) await site.host.remove(site.path('doomed'))
    assert.equal(await site.run('ls . kept'), '.:\nkept\n\nkept:\nfile\n')
  },

  async 'calls at the same time do not mix'(site) {
    const names = Array.from({ length: 20 }, (_, index) => `${index}`)
    await Promise.all(names.map((name) => site.write(name, name)))
    assert.deepEqual(await Promise.all(names.map(async (name) => `${await site.read(name)}`)), names)
    assert.deepEqual(await Promise.all(names.map((name) => site.run(`cat ${name}`))), names)
  },
}

const PROGRAM_CHECKS: Record<string, HostCheck> = {
  async 'a program has two separate streams, an exit code and no input'(site) {
    const { stdout, stderr, exited } = await site.start('cat; printf out; printf err >&2; exit 7')
    assert.deepEqual(await Promise.all([text(stdout), text(stderr), exited]), ['out', 'err', { code: 7, signal: null }])
  },

  async 'arguments, variables and the folder are data'(site) {
    const odd = AWKWARD_NAMES.join('')
    await site.write(`${odd}/file`, '')
    const argv = ['sh', '-c', 'printf "%s|" "$@" "$GIVEN"; pwd -P', 'sh', ...AWKWARD_NAMES, '']
    const output = await site.run('', { argv, cwd: site.path(odd), env: { GIVEN: odd } })
    assert.equal(output, [...AWKWARD_NAMES, '', odd, `${site.path(odd)}\n`].join('|'))
  },

  async "the caller's environment reaches only a local host"(site) {
    const output = await site.run('printf %s "$INHERITED$BOTH"', {
      inherited: { INHERITED: 'a', BOTH: 'b' },
      env: { BOTH: 'c' },
    })
    assert.equal(output, (await site.host.describe()).local ? 'ac' : 'c')
  },

  async 'spawn refuses a missing program or folder'(site) {
    await assert.rejects(site.start('', { argv: [`missing-${randomUUID()}`] }), { code: 'ENOENT' })
    await assert.rejects(site.start('true', { cwd: site.path('missing') }), { code: 'ENOENT' })
  },

  async 'input reaches a running program, and its reply comes before it ends'(site) {
    const { stdin, stdout, stderr, exited } = await site.start('cat', { stdin: true, lasting: true })
    stderr.resume()
    stdin?.write('hello\n')
    await once(stdout, 'readable')
    const bytes = randomBytes(300_000)
    stdin?.end(bytes)
    assert(Buffer.concat([Buffer.from('hello\n'), bytes]).equals(await buffer(stdout)))
    assert.equal((await exited).code, 0)
  },

  async 'kill ends a program and its children'(site) {
    const started = await site.startTicking('sleep 60')
    started.kill()
    assert.notEqual((await started.exited).code, 0)
    await site.tickingStops()
    started.kill()
  },

  async 'kill ends a program that does not read its input'(site) {
    const started = await site.start('sleep 60', { stdin: true })
    started.stdin?.on('error', () => {}).write(Buffer.alloc(500_000, 'x'))
    started.kill()
    assert.notEqual((await started.exited).code, 0)
  },

  async 'the signal ends a program and its children'(site) {
    const controller = new AbortController()
    const started = await site.startTicking('sleep 60', controller.signal)
    controller.abort()
    await started.exited
    await site.tickingStops()
    await assert.rejects(site.start('true', {}, controller.signal))
  },

  async 'a child that is left running does not delay exited, and kill still ends it'(site) {
    const started = await site.startTicking('exit 0')
    assert.equal((await started.exited).code, 0)
    const size = await site.size('ticks')
    await eventually('the child was ended with its parent', async () => (await site.size('ticks')) > size)
    started.kill()
    await site.tickingStops()
  },
}

/**
 * Registers the tests that every host should pass. Each works in a new folder under the host's `tmp`, and removes it.
 * They run `sh` and the usual utilities there. The host is not closed, so `getHost` may give the same one each time.
 */
export function runHostConformance(getHost: () => Host | Promise<Host>, { test }: HostConformanceOptions): void {
  for (const [name, check] of Object.entries({ ...FILE_CHECKS, ...PROGRAM_CHECKS })) {
    test(name, async () => {
      const host = await getHost()
      const site = new HostFixture(
        host,
        await host.realPath(`${(await host.describe()).tmp}/host-check-${randomUUID()}`),
      )
      await site.write('first', '')
      await host.remove(site.path('first'))
      try {
        await check(site)
      } finally {
        await host.remove(site.folder)
      }
    })
  }
}
