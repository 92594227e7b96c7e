// Which addresses a request may be sent to when someone else has chosen its host.
import { BlockList, isIP } from 'node:net'
import { networkInterfaces } from 'node:os'

/** Under these prefixes an IPv6 address carries an IPv4 one. */
const EMBEDDINGS = ['::ffff:', '64:ff9b::', '::']
/** For requests through a proxy, which resolves names where we cannot see. */
const NAMES = ['metadata.google.internal', 'metadata.goog', 'instance-data.ec2.internal']

const forbidden = toBlockList([
  // Link-local, which holds most clouds' metadata services, then those of Alibaba, Azure and Oracle.
  '169.254.0.0/16 100.100.100.200/32 168.63.129.16/32 192.0.0.192/32',
  // Link-local, then the metadata services of AWS, Google and Oracle.
  'fe80::/10 fd00:ec2::/32 fd20:ce::254/128 fd00:c1::a9fe:a9fe/128',
])

const reserved = toBlockList([
  // This machine, and private and shared networks.
  '0.0.0.0/8 127.0.0.0/8 10.0.0.0/8 172.16.0.0/12 192.168.0.0/16 100.64.0.0/10',
  // Protocols, documentation, benchmarks, multicast and the rest. Private networks borrow these too.
  '192.0.0.0/24 192.0.2.0/24 198.51.100.0/24 203.0.113.0/24 198.18.0.0/15 224.0.0.0/3',
  // Teredo and other protocols, 6to4, and documentation.
  '2001::/23 2002::/16 2001:db8::/32 3fff::/20',
])

/** All other IPv6 addresses are local or unassigned. */
const routable = toBlockList(['2000::/3 ::ffff:0:0/96 64:ff9b::/96'])

function toBlockList(lines: string[]): BlockList {
  const list = new BlockList()
  for (const range of lines.flatMap((line) => line.split(' '))) {
    const [address = '', bits] = range.split('/')
    list.addSubnet(address, Number(bits), toFamily(address))
    if (isIP(address) === 4)
      for (const prefix of EMBEDDINGS) list.addSubnet(prefix + address, 96 + Number(bits), 'ipv6')
  }
  return list
}

function toFamily(address: string): 'ipv4' | 'ipv6' {
  return isIP(address) === 4 ? 'ipv4' : 'ipv6'
}

/** A host without the brackets of a URL, or the zone that a resolver adds. */
export function toBareHost(host: string): string {
  return host.replace(/^\[|\]$|%.*/g, '')
}

/** Whether a host, as a URL or a resolver writes it, is link-local or a cloud's metadata service. */
export function isForbidden(host: string): boolean {
  const bare = toBareHost(host)
  return isIP(bare) ? forbidden.check(bare, toFamily(bare)) : NAMES.includes(bare)
}

/** Whether an address is anything but another machine on the internet. Of a name it says only what `isForbidden` does. */
export function isPrivate(host: string): boolean {
  const bare = toBareHost(host)
  if (!isIP(bare)) return isForbidden(bare)
  const family = toFamily(bare)
  if (family === 'ipv6' && !routable.check(bare, family)) return true
  return [forbidden, reserved, listOwnAddresses()].some((list) => list.check(bare, family))
}

/** A connection from this machine to its own public address passes no firewall. */
function listOwnAddresses(): BlockList {
  const own = Object.values(networkInterfaces()).flatMap((addresses) => addresses ?? [])
  return toBlockList(own.map(({ address, family }) => `${address}/${family === 'IPv4' ? 32 : 128}`))
}
