import { BlockList, isIP, type LookupFunction } from 'node:net'
import { ToolError } from './tool.js'

/** Link-local, which holds most clouds' metadata services, then those of Alibaba, Azure and Oracle. */
const IPV4 = ['169.254.0.0/16', '100.100.100.200/32', '168.63.129.16/32', '192.0.0.192/32']
/** Link-local, then the metadata services of AWS, Google and Oracle. */
const IPV6 = ['fe80::/10', 'fd00:ec2::/32', 'fd20:ce::254/128', 'fd00:c1::a9fe:a9fe/128']
/** Under these prefixes an IPv6 address carries an IPv4 one. */
const EMBEDDINGS = ['::ffff:', '64:ff9b::', '::']
/** For requests through a proxy, which resolves names where we cannot see. */
const NAMES = ['metadata.google.internal', 'metadata.goog', 'instance-data.ec2.internal']

const forbidden = new BlockList()
for (const [address = '', bits] of IPV4.map((range) => range.split('/'))) {
  forbidden.addSubnet(address, Number(bits), 'ipv4')
  for (const prefix of EMBEDDINGS) forbidden.addSubnet(prefix + address, 96 + Number(bits), 'ipv6')
}
for (const [address = '', bits] of IPV6.map((range) => range.split('/'))) {
  forbidden.addSubnet(address, Number(bits), 'ipv6')
}

/** Whether a host, as a URL or a resolver writes it, is link-local or a cloud's metadata service. */
export function isForbidden(host: string): boolean {
  const bare = host.replace(/^\[|\]$|%.*/g, '')
  const family = isIP(bare)
  return family === 0 ? NAMES.includes(bare) : forbidden.check(bare, family === 4 ? 'ipv4' : 'ipv6')
}

export function forbiddenHostError(host: string): ToolError {
  return new ToolError(`${host} is not fetched: it leads to a link-local or cloud metadata address.`)
}

/** Checks the very answer that the socket goes on to use, so that a name cannot change its address in between. */
export function guardLookup(lookup: LookupFunction): LookupFunction {
  return (hostname, options, callback) =>
    lookup(hostname, options, (error, found, family) => {
      if (error) return callback(error, found, family)
      const addresses = typeof found === 'string' ? [found] : found.map(({ address }) => address)
      if (addresses.some(isForbidden)) callback(forbiddenHostError(hostname), [])
      else callback(null, found, family)
    })
}
