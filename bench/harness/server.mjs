// The scripted Messages API, in a process of its own. A reply depends on the request alone: the last tool id in the
// body names the turn. Replies are rendered beforehand and bodies are never parsed.
import { createServer } from 'node:http'
import { gunzipSync } from 'node:zlib'
import { framesOf } from './frames.mjs'

const ID = 'toolu_bench_'
const DIGITS = 4

let script
let log

function load({ model, tool, calls, final, latencyMs }) {
  const render = (...content) => framesOf(model, content)
  const say = (text) => ({ type: 'text', text })
  const use = ({ input }, i) => ({ type: 'tool_use', id: ID + String(i + 1).padStart(DIGITS, '0'), name: tool, input })
  const replies = [
    ...calls.map((call, i) => render(say('I will look at the next one now.'), use(call, i))),
    render(say(final)),
  ]
  script = { replies, aside: render(say('ok')), proofs: calls.map(({ proof }) => proof), latencyMs }
  log = { arrivals: [], departures: [], faults: [], first: undefined }
}

/** How many tool calls a request answers, and enough of its end to hold the last answer. */
function endOf(chunks) {
  for (let count = 2; ; count *= 2) {
    const tail = Buffer.concat(chunks.slice(-count))
    const at = tail.lastIndexOf(ID)
    const turn = at < 0 ? 0 : Number(tail.toString('latin1', at + ID.length, at + ID.length + DIGITS))
    const proved = turn > 0 && tail.lastIndexOf(script.proofs[turn - 1]) >= 0
    if (proved || count >= chunks.length) return { turn, tail, proved }
  }
}

/** The last request of a session must still carry every result. */
function historyFault(body) {
  let at = 0
  for (const [index, proof] of script.proofs.entries()) {
    at = body.indexOf(proof, at)
    if (at < 0) return `the result of turn ${index + 1} is gone from the history`
  }
}

function faultOf({ turn, tail, proved }, chunks) {
  if (turn === 0) return tail.includes('"stream":true') ? undefined : 'the request does not ask for a stream'
  if (!proved) return `turn ${turn} has the wrong tool result: ${tail.subarray(tail.lastIndexOf(ID)).subarray(0, 300)}`
  return turn === script.proofs.length ? historyFault(Buffer.concat(chunks)) : undefined
}

const stream = (res, frames) => res.writeHead(200, { 'content-type': 'text/event-stream' }).end(frames)

function reply(res, frames) {
  log.departures.push(performance.now())
  stream(res, frames)
}

function refuse(res, status, type, message) {
  res
    .writeHead(status, { 'content-type': 'application/json' })
    .end(JSON.stringify({ type: 'error', error: { type, message } }))
}

function answer(req, res, chunks) {
  const at = performance.now()
  if (req.method !== 'POST' || req.url.split('?')[0] !== '/v1/messages')
    return refuse(res, 404, 'not_found_error', 'not found')
  if (req.headers['content-encoding'] === 'gzip') chunks = [gunzipSync(Buffer.concat(chunks))]
  const end = endOf(chunks)
  // A request that offers no tools (for a title, say) is not part of the loop.
  if (end.turn === 0 && !end.tail.includes('"tools":[{')) return stream(res, script.aside)

  log.arrivals.push(at)
  log.first ??= end.tail.toString()
  const fault = faultOf(end, chunks)
  if (fault) {
    log.faults.push(fault)
    refuse(res, 400, 'invalid_request_error', fault)
  } else if (script.latencyMs) setTimeout(reply, script.latencyMs, res, script.replies[end.turn])
  else reply(res, script.replies[end.turn])
}

const server = createServer({ keepAliveTimeout: 120_000 }, (req, res) => {
  const chunks = []
  req.on('data', (chunk) => chunks.push(chunk)).on('end', () => answer(req, res, chunks))
})
server.listen({ host: '127.0.0.1', port: 0, backlog: 4096 }, () =>
  process.send(`http://127.0.0.1:${server.address().port}`),
)

// A message may bring a new script, and is answered with the log of the current one.
process.on('message', (message) => {
  if (message.script) load(message.script)
  process.send(log)
})
process.on('disconnect', () => process.exit())
