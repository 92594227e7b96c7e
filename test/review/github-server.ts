// A stand-in for one pull request on GitHub. It refuses what GitHub's documentation says is refused.
import { once } from 'node:events'
import { createServer } from 'node:http'
import { text } from 'node:stream/consumers'
import { onTestFinished } from 'vitest'
import { HEAD } from './sample-report.js'

export const TOKEN = 'ghs_dummyTokenForTests'
export const BOT = 'github-actions[bot]'
export const PATCH = '@@ -1,3 +1,3 @@\n const a = 1\n-const b = 1\n+const b = 2\n const c = 3'

const REPO = '/api/v3/repos/acme/shop'
const NO_ACCESS = { status: 403, body: { message: 'Resource not accessible by integration' } }
const NOT_FOUND = { status: 404, body: { message: 'Not Found' } }

export const invalid = (error) => ({ status: 422, body: { message: 'Unprocessable Entity', errors: [error] } })

export async function gitHubServer({
  files = [{ filename: 'src/a.js', patch: PATCH }],
  login = BOT,
  canWrite = true,
  headSha = HEAD,
} = {}) {
  const [requests, reviews, inline, comments, faults] = [[], [], [], [], []]
  let lastId = 0
  const add = (list, fields, author = login) => {
    list.push({ ...fields, id: ++lastId, user: { login: author } })
    return list.at(-1)
  }

  function postReview(review) {
    const error = checkReview(review, files, headSha)
    if (error) return invalid(error)
    for (const comment of review.comments ?? []) add(inline, comment)
    return { status: 200, body: add(reviews, review) }
  }

  function route(method, url, body) {
    const action = `${method} ${url.pathname.replace(REPO, '')}`
    if (method !== 'GET' && !canWrite) return NO_ACCESS
    if (action === 'GET /api/v3/user') return login.endsWith('[bot]') ? NO_ACCESS : { status: 200, body: { login } }
    if (action === 'GET /pulls/7') return { status: 200, body: { head: { sha: headSha } } }
    if (action === 'GET /pulls/7/files') return page(files, url)
    if (action === 'GET /pulls/7/comments') return page(inline, url)
    if (action === 'GET /issues/7/comments') return page(comments, url)
    if (action === 'POST /pulls/7/reviews') return postReview(body)
    const edited = comments.find(({ id }) => action === `PATCH /issues/comments/${id}`)
    if (!edited && action !== 'POST /issues/7/comments') return NOT_FOUND
    const error = checkBody(body.body)
    if (error) return invalid(error)
    return edited ? { status: 200, body: Object.assign(edited, body) } : { status: 201, body: add(comments, body) }
  }

  function answer({ method, url, headers }, body) {
    requests.push(`${method} ${url}`)
    if (!headers['user-agent']) return { status: 403, body: { message: 'A User-Agent header is required' } }
    if (headers.authorization !== `Bearer ${TOKEN}`) return { status: 401, body: { message: 'Bad credentials' } }
    const proceed = () => route(method, new URL(url, origin), body && JSON.parse(body))
    const fault = faults.find(({ pattern, times }) => times > 0 && pattern.test(`${method} ${url}`))
    if (!fault) return proceed()
    fault.times--
    return typeof fault.reply === 'function' ? fault.reply(proceed) : fault.reply
  }

  const server = createServer(async (request, response) => {
    const reply = answer(request, await text(request))
    if (reply === 'hang') return
    response.writeHead(reply.status, { 'content-type': 'application/json', ...reply.headers })
    response.end(JSON.stringify(reply.body))
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void server.close().closeAllConnections())
  const origin = `http://127.0.0.1:${server.address().port}`

  return {
    ...{ origin, requests, reviews, inline, comments, add },
    env: { GITHUB_TOKEN: TOKEN, GITHUB_REPOSITORY: 'acme/shop', GITHUB_API_URL: `${origin}/api/v3` },
    /** Answers matching requests with `reply`. A function gets the way to handle the request as usual. */
    fail: (pattern, reply, times = Number.POSITIVE_INFINITY) => faults.push({ pattern, reply, times }),
  }
}

function page(items, url) {
  const size = Math.min(Number(url.searchParams.get('per_page') ?? 30), 100)
  const number = Number(url.searchParams.get('page') ?? 1)
  const link = (to, rel) => `<${url.origin}${url.pathname}?per_page=${size}&page=${to}>; rel="${rel}"`
  const links = [number > 1 && link(number - 1, 'prev'), number * size < items.length && link(number + 1, 'next')]
  const headers = { link: links.filter(Boolean).join(', ') }
  return { status: 200, headers, body: items.slice((number - 1) * size, number * size) }
}

function checkBody(body) {
  if (!body) return 'Body cannot be blank'
  return body.length > 65_536 && 'Body is too long (maximum is 65536 characters)'
}

function checkReview({ commit_id, event, body, comments = [] }, files, headSha) {
  if (event !== 'COMMENT') return 'The review would stay pending, or would judge the pull request'
  if (commit_id !== headSha) return 'The commit is not part of the pull request'
  if (comments.length > 50) return 'The review was submitted too quickly'
  return checkBody(body) || comments.map((comment) => checkComment(comment, files)).find(Boolean)
}

function checkComment({ path, body, line, side, start_line, start_side, ...rest }, files) {
  if (Object.keys(rest).length > 0) return `Unknown fields: ${Object.keys(rest)}`
  const file = files.find(({ filename }) => filename === path)
  if (!file) return 'Path could not be resolved'
  const hunk = findHunk(file.patch, side, line)
  if (hunk < 0) return 'Line could not be resolved'
  if (start_line !== undefined && !(start_line < line && findHunk(file.patch, start_side, start_line) === hunk))
    return 'The start line must precede the end line, in the same hunk'
  return checkBody(body)
}

/** By the headers alone, so that it shares no mistake with the code that is tested. */
function findHunk(patch = '', side, line) {
  const headers = { LEFT: /^@@ -(\d+)(?:,(\d+))?/gm, RIGHT: /^@@ \S+ \+(\d+)(?:,(\d+))?/gm }[side]
  if (!headers) return -1
  return [...patch.matchAll(headers)].findIndex(([, start, count = 1]) => line >= +start && line < +start + +count)
}
