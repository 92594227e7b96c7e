import { ToolError } from '../../ports/tool.js'

const MAX_URL_CHARS = 8192

/** The address that is really fetched for a URL, in the one spelling that permission rules see. */
export function normalizeUrl(text: string): URL {
  if (text.length > MAX_URL_CHARS) throw new ToolError(`The URL is longer than ${MAX_URL_CHARS} characters.`)
  const url = URL.canParse(text) ? new URL(text) : undefined
  if (url?.protocol !== 'https:' && url?.protocol !== 'http:') {
    throw new ToolError(`${text} is not a web address. Give a whole URL that starts with https://.`)
  }
  if (url.username || url.password) throw new ToolError('A URL with a user name or a password is not fetched.')
  url.protocol = 'https:'
  url.hostname = url.hostname.replace(/\.$/, '')
  url.hash = ''
  if (!/[.:]/.test(url.hostname)) throw new ToolError(`${url.hostname} is not fetched: a host name must have a dot.`)
  return url
}
