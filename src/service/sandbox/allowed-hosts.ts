/** Whether an environment's `allowed_hosts` has an address. An entry without a port stands for all ports. */
export function isListed(url: URL, allowedHosts: readonly string[]): boolean {
  const hostname = url.hostname.replace(/\.$/, '')
  const names = [hostname, `${hostname}:${toPort(url)}`]
  return allowedHosts.some((allowed) =>
    names.some((name) => (allowed.startsWith('*.') ? name.endsWith(allowed.slice(1)) : name === allowed)),
  )
}

export function toPort({ port, protocol }: URL): number {
  return Number(port || (protocol === 'https:' ? 443 : 80))
}
