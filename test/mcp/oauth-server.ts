import { createHash } from 'node:crypto'
import { createServer } from 'node:http'
import { text } from 'node:stream/consumers'
import { listen } from '../support/listen.js'
import { Server } from './server.mjs'

const toChallenge = (verifier) => createHash('sha256').update(verifier).digest('base64url')

/** An authorization server that approves everyone. A code or a refresh token works once. */
async function authorizationServer() {
  const state = { accessTokens: new Map(), grants: new Map(), seen: [] }
  function issue(form) {
    const secret = form.get('code') ?? form.get('refresh_token')
    const grant = state.grants.get(secret)
    state.grants.delete(secret)
    const isProven = !grant?.challenge || grant.challenge === toChallenge(form.get('code_verifier'))
    if (!(grant && isProven) && form.get('grant_type') !== 'client_credentials') return { error: 'invalid_grant' }
    const [access_token, refresh_token] = [`dummy-${crypto.randomUUID()}`, `dummy-${crypto.randomUUID()}`]
    const scope = grant?.scope ?? 'read'
    state.accessTokens.set(access_token, scope)
    state.grants.set(refresh_token, { scope })
    return { access_token, refresh_token, scope, token_type: 'Bearer' }
  }
  const server = createServer(async (request, response) => {
    const { pathname, searchParams: asked } = new URL(request.url, url)
    const body = await text(request)
    state.seen.push({ pathname, headers: request.headers, body })
    const send = (value) =>
      response.writeHead(value.error ? 400 : 200, { 'content-type': 'application/json' }).end(JSON.stringify(value))
    if (pathname === '/register') return send({ ...JSON.parse(body), client_id: 'registered' })
    if (pathname === '/token') return send(issue(new URLSearchParams(body)))
    if (pathname === '/authorize') {
      const code = crypto.randomUUID()
      state.grants.set(code, { challenge: asked.get('code_challenge'), scope: asked.get('scope') })
      const location = `${asked.get('redirect_uri')}?code=${code}&state=${asked.get('state')}`
      return response.writeHead(302, { location }).end()
    }
    send({
      issuer: state.claimedIssuer ?? url,
      authorization_endpoint: state.page ?? `${url}/authorize`,
      token_endpoint: `${url}/token`,
      registration_endpoint: `${url}/register`,
      response_types_supported: ['code'],
      code_challenge_methods_supported: ['S256'],
    })
  })
  const url = `http://127.0.0.1:${await listen(server)}`
  return Object.assign(state, { url })
}

/** An MCP server behind it, over HTTP and SSE. The tool "erase" needs the scope "write". */
export async function protectedServer() {
  const issuer = await authorizationServer()
  const spec = { tools: [{ name: 'echo', annotations: { readOnlyHint: true } }, 'erase'] }
  const authorizations = []
  let stream
  const server = createServer(async (request, response) => {
    const json = (value) => response.writeHead(200, { 'content-type': 'application/json' }).end(value)
    const refuse = (status, more) =>
      response.writeHead(status, { 'www-authenticate': `Bearer resource_metadata="${origin}/about", ${more}` }).end()
    if (request.url === '/about') return json(JSON.stringify({ resource: origin, authorization_servers: [issuer.url] }))
    const message = JSON.parse((await text(request)) || '{}')
    authorizations.push(request.headers.authorization)
    const scope = issuer.accessTokens.get(request.headers.authorization?.replace('Bearer ', ''))
    if (!scope) return refuse(401, 'scope="read"')
    if (message.params?.name === 'erase' && !scope.includes('write')) {
      return refuse(403, 'error="insufficient_scope", scope="write"')
    }
    if (request.url === '/sse') {
      stream = response.writeHead(200, { 'content-type': 'text/event-stream' })
      return stream.write('event: endpoint\ndata: /post\n\n')
    }
    if (request.url === '/post') new Server(spec, (line) => stream.write(`data: ${line}\n\n`)).receive(message)
    else if (message.id !== undefined) return new Server(spec, json).receive(message)
    response.writeHead(message.method ? 202 : 405).end()
  })
  const origin = `http://127.0.0.1:${await listen(server)}`
  return { url: `${origin}/mcp`, sseUrl: `${origin}/sse`, issuer, authorizations }
}

/** Plays the user who approves. Resolves with the address to which the browser is sent back. */
export const approve = async (page) => (await fetch(page, { redirect: 'manual' })).headers.get('location')
