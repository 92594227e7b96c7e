// The web console's own files. They are the same for everyone and need no key: all data comes from /v1.
import { promisify } from 'node:util'
import { gunzip } from 'node:zlib'
import { Hono } from 'hono'
import { accepts } from 'hono/accepts'
import { etag } from 'hono/etag'
import type { AppEnv } from '../http/request.js'

const POLICY = [
  "default-src 'none'",
  ...['script', 'style', 'img', 'connect'].map((kind) => `${kind}-src 'self'`),
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  // With no policy to make them, no string can become HTML or a script.
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
]

const HEADERS = {
  'content-security-policy': POLICY.join('; '),
  'cross-origin-opener-policy': 'same-origin',
  'referrer-policy': 'no-referrer',
  // A browser would otherwise look up the host of each link in a reply.
  'x-dns-prefetch-control': 'off',
  'cache-control': 'no-cache',
  vary: 'accept-encoding',
}

export function consoleRoutes(): Hono<AppEnv> {
  return new Hono<AppEnv>().on('GET', ['/', '/console/:name'], etag(), async (c) => {
    const { default: files } = await import('#console')
    const file = files.find(({ path }) => path === c.req.path)
    if (!file) return c.notFound()

    const headers = { ...HEADERS, 'content-type': `${file.type}; charset=utf-8` }
    const gzipped = Buffer.from(file.gzipped, 'base64')
    if (accepts(c, { header: 'Accept-Encoding', supports: ['gzip'], default: 'identity' }) === 'gzip') {
      return c.body(gzipped, 200, { ...headers, 'content-encoding': 'gzip' })
    }
    return c.body(await promisify(gunzip)(gzipped), 200, headers)
  })
}
