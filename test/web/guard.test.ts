// Pure functions only: nothing here opens a socket or asks a resolver.
import { expect, test } from 'vitest'
import { guardLookup, isForbidden } from '../../src/ports/address-guard.js'
import { normalizeUrl } from '../../src/tools/web/address.js'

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
