import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { resolve } from 'node:path'
import { createInterface } from 'node:readline'
import { text } from 'node:stream/consumers'
import { onTestFinished } from 'vitest'

/**
 * Runs a query with the built package in a process of its own.
 * `store` names a real store and its address, and `under` a command to start the process with.
 * `onMessage` gets each message as it is yielded, and the process.
 */
export async function runChild(
  t,
  model,
  { prompt, options, store, copies, under = [], fileLimitKb = 'unlimited', onMessage },
) {
  const server = await model.listen()
  const job = {
    dist: resolve('dist'),
    prompt,
    store,
    copies,
    options: { ...t.options, env: undefined, ...options },
  }
  const command = [...under, process.execPath, resolve('test/sessions/run-query.mjs'), JSON.stringify(job)]
  const env = { ...t.env, ...server.env }
  const child = spawn('bash', ['-c', `ulimit -f ${fileLimitKb}; exec "$@"`, 'bash', ...command], { env })
  onTestFinished(() => void child.kill('SIGKILL'))
  const messages = []
  createInterface(child.stdout).on('line', (line) => {
    messages.push(JSON.parse(line))
    onMessage?.(messages.at(-1), child)
  })
  const [stderr, [code]] = await Promise.all([text(child.stderr), once(child, 'close')])
  await server.close()
  return { messages, code, stderr, id: messages[0]?.session_id }
}
