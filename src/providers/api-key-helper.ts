// The setting `apiKeyHelper`: a command of the user's that prints a key, often one that is short-lived.
import { ProviderError } from '../api/errors.js'
import type { Host } from '../api/host.js'
import type { Provider } from '../api/provider.js'
import { withDeadline } from '../util/deadline.js'
import type { Environment } from '../util/objects.js'

const DEFAULT_TTL_MS = 5 * 60_000
const TIMEOUT_MS = 60_000
const MAX_KEY_CHARS = 16_384

export interface ApiKeyHelper {
  command: string
  /** The caller's machine, wherever the tools run. */
  host: Host
  home: string
  env: Environment
  ttlMs: number | undefined
}

/** Runs the helper before the first request, and again when its key is old or has stopped working. */
export function withApiKeyHelper(helper: ApiKeyHelper, signedInWith: (key?: string) => Provider): Provider {
  let current: { provider: Provider; renewAt: number; hasWorked: boolean } | undefined

  const stream: Provider['stream'] = async (request, onEvent) => {
    if (!current || current.renewAt <= Date.now()) {
      const provider = signedInWith(await runHelper(helper, request.signal))
      current = { provider, renewAt: Date.now() + (helper.ttlMs ?? DEFAULT_TTL_MS), hasWorked: false }
    }
    const used = current
    try {
      await used.provider.stream(request, onEvent)
      used.hasWorked = true
    } catch (error) {
      if (!(error instanceof ProviderError && error.fault === 'authentication')) throw error
      used.renewAt = 0
      const message = `${error.message} The setting apiKeyHelper gave a key for this request.`
      throw new ProviderError('authentication', message, { status: error.status, retryable: used.hasWorked })
    }
  }
  return { ...signedInWith(), stream }
}

/** No error quotes what it printed, which may hold the key. */
async function runHelper({ command, host, home, env }: ApiKeyHelper, signal: AbortSignal): Promise<string> {
  // Never in the project's folder, where `./get-key` or `npx` would run a stranger's code.
  const cwd = (await host.stat(home))?.kind === 'folder' ? home : '/'
  const { code, output } = await withDeadline({ ms: TIMEOUT_MS, signals: [signal] }, async (limit) => {
    const child = await host.spawn({ argv: ['/bin/sh', '-c', command], cwd, env }, limit)
    // What it leaves running would hold its output open.
    const exited = child.exited.finally(() => child.kill())
    child.stderr.resume()
    let output = ''
    for await (const piece of child.stdout.setEncoding('utf8')) {
      if (output.length <= MAX_KEY_CHARS) output += piece
      else child.kill()
    }
    return { ...(await exited), output }
  })
  signal.throwIfAborted()

  const key = output.trim()
  if (output.length > MAX_KEY_CHARS) throw failure(`printed more than ${MAX_KEY_CHARS} characters`)
  if (code === null) throw failure(`was killed, or did not end within ${TIMEOUT_MS / 1000} seconds`)
  if (code !== 0) throw failure(`ended with exit code ${code}`)
  if (!/^[!-~]+$/.test(key)) throw failure(key ? 'printed more than a key' : 'printed nothing')
  return key
}

function failure(problem: string): ProviderError {
  const advice = 'Run it yourself, in your home folder, to see why.'
  return new ProviderError('authentication', `The command in the setting apiKeyHelper ${problem}. ${advice}`)
}
