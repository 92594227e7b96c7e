import type { LookupFunction } from 'node:net'
import { isForbidden } from '../util/addresses.js'
import { ToolError } from './tool.js'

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
