// Pure functions only: nothing here opens a socket or asks a resolver.
import { expect, test } from 'vitest'
import { guardLookup } from '../../src/ports/address-guard.js'
import { normalizeUrl } from '../../src/tools/web/address.js'
import { isForbidden, isPrivate } from '../../src/util/addresses.js'
import { resolveGuarded } from '../../src/util/guarded-route.js'

test.each([
  '169.254.169.254',
  '169.254.170.2.',
  '2852039166',
  '0xa9.0xfe.0xa9.0xfe',
  '100.100.100.200',
  '168.63.129.16',
  '[::ffff:169.254.169.254]',
  '[64:ff9b::a9fe:a9fe]',
  '[FE80::1]',
  '[fd00:ec2::254]',
  'Metadata.Google.Internal.',
])('%s is forbidden', (host) => {
  expect(isForbidden(normalizeUrl(`http://${host}/`).hostname)).toBe(true)
})

test.each(['127.0.0.1', '10.0.0.1', '169.253.0.1', '100.100.100.201', '[::1]', '[2001:db8::1]', 'example.com'])(
  '%s is not',
  (host) => expect(isForbidden(normalizeUrl(`https://${host}/`).hostname)).toBe(false),
)

test.each([
  ['192.0.2.1', false],
  ['169.254.169.254', true],
  [[{ address: '192.0.2.1' }, { address: '2001:db8::1' }], false],
  [[{ address: '192.0.2.1' }, { address: 'fe80::1%eth0' }], true],
])('of a name that resolves to %j, the socket is told an error: %s', (found, isRefused) => {
  const told = []
  guardLookup((_name, _options, callback) => callback(null, found, 4))('name.test', {}, (...args) => told.push(args))
  expect(told).toEqual([isRefused ? [expect.any(Error), []] : [null, found, 4]])
})

test.each([
  ...['127.0.0.1', '2130706433', '0x7f.1', '0.0.0.0', '10.1.2.3', '172.31.255.255', '192.168.0.1', '100.64.0.1'],
  ...['198.18.0.1', '224.0.0.1', '255.255.255.255', '168.63.129.16', 'metadata.goog', '[::]', '[::1]', '[fc00::1]'],
  ...['[fec0::1]', '[ff02::1]', '[::ffff:127.0.0.1]', '[::10.0.0.1]', '[::ffff:0:10.0.0.1]', '[64:ff9b::10.0.0.1]'],
  ...['[64:ff9b:1::1]', '[2002:7f00:1::]', '[2001::1]'],
])('%s is private', (host) => expect(isPrivate(new URL(`http://${host}/`).hostname)).toBe(true))

test.each(['11.0.0.1', '172.32.0.1', '100.128.0.1', '[2600::1]', '[::ffff:11.0.0.1]', '[64:ff9b::11.0.0.1]'])(
  '%s is public',
  (host) => expect(isPrivate(new URL(`http://${host}/`).hostname)).toBe(false),
)

test('one private address among those of a name refuses it', async () => {
  const to = (...addresses) => ({ resolve: async () => addresses.map((address) => ({ address, family: 4 })) })
  await expect(resolveGuarded('name.test', to('11.0.0.1', '10.0.0.1'))).rejects.toThrow('private network')
  expect(await resolveGuarded('name.test', to('11.0.0.1'))).toMatchObject({ address: '11.0.0.1' })
})
