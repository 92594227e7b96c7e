import { resolve } from 'node:path'
import { PassThrough } from 'node:stream'
import { Option } from 'commander'
import type { McpHttpServerConfig, McpServerStatus, McpSSEServerConfig } from '../../api/index.js'
import { query } from '../../index.js'
import { computeTokenKey, createFileTokenStore } from '../../mcp/oauth/token-store.js'
import { plainLine } from '../../presentation/plain.js'
import { onAbort } from '../../util/abort.js'
import { plural } from '../../util/text.js'
import { loadSetup } from './doctor-setup.js'
import { openBrowserSignIn } from './mcp-browser.js'
import { createCommand, parse } from './parsing.js'

interface McpFlags {
  cwd: string
  url?: string
  transport: 'http' | 'sse'
  scopes?: string
  browser?: boolean
}

type RemoteConfig = McpHttpServerConfig | McpSSEServerConfig

export async function run(args: string[], signal: AbortSignal): Promise<number> {
  let chosen: (() => Promise<void>) | undefined
  const command = createCommand('mcp').description('Signs in to a remote MCP server with OAuth, or out of it.')
  const add = (verb: string, summary: string, action: typeof login) =>
    command
      .command(`${verb} <name>`)
      .description(summary)
      .option('-C, --cwd <folder>', "the project's folder", '.')
      .option('--url <address>', 'the address of a server that no file configures')
      .action((name: string, flags: McpFlags) => {
        chosen = () => action(name, { ...flags, cwd: resolve(flags.cwd) }, signal)
      })
  add('login', 'sign in with a browser, and save the tokens', login)
    .addOption(new Option('--transport <type>', 'with --url').choices(['http', 'sse']).default('http'))
    .option('--scopes <scopes>', 'the scopes to ask for, with spaces between')
    .option('--no-browser', 'only print the address to open')
  add('logout', 'delete the saved tokens', logout)
  if (parse(command, args.length > 0 ? args : ['--help'])) await chosen?.()
  return 0
}

async function findServer(name: string, { cwd, url, transport }: McpFlags) {
  const { config, mcpServers, warnings } = await loadSetup({ cwd })
  const server = url ? { type: transport ?? 'http', url } : mcpServers[name]?.config
  if (!server) {
    const known = Object.keys(mcpServers).join(', ') || 'none'
    throw new Error(
      [`No MCP server here is named ${name} (there are: ${known}). Give its --url.`, ...warnings].join(' '),
    )
  }
  if (!('url' in server) || !URL.canParse(server.url)) throw new Error(`${name} has no web address to sign in at.`)
  return {
    server: server as RemoteConfig,
    store: createFileTokenStore(config.paths.local, config.paths.configDir),
    key: await computeTokenKey(name, server.url),
  }
}

async function login(name: string, flags: McpFlags, signal: AbortSignal): Promise<void> {
  const { server, store, key } = await findServer(name, flags)
  // The saved tokens stay out of it, and stay as they are unless the new ones work.
  let fresh: string | undefined
  const draft = {
    load: async () => fresh,
    async save(_: string, value: string | undefined) {
      fresh = value
    },
  }
  const browser = await openBrowserSignIn(server.oauth?.callbackPort, flags.browser !== false)
  const { redirectUrl, authorize } = browser
  const oauth = { ...server.oauth, scopes: flags.scopes ?? server.oauth?.scopes, redirectUrl, authorize, store: draft }
  const status = await connectOnce(name, { ...server, oauth }, flags.cwd, signal).finally(browser.close)
  signal.throwIfAborted()
  if (status?.status !== 'connected') throw new Error(`${name}: ${status?.error ?? 'the settings rule it out.'}`)
  if (!fresh) throw new Error(`${name} let us in without asking for a sign-in, so nothing was saved.`)
  await store.save(key, fresh)
  say(`Signed in to ${name}, which has ${plural(status.tools?.length ?? 0, 'tool')}.`)
}

async function connectOnce(
  name: string,
  server: RemoteConfig,
  cwd: string,
  signal: AbortSignal,
): Promise<McpServerStatus | undefined> {
  const options = {
    cwd,
    mcpServers: { [name]: { ...server, alwaysLoad: true } },
    strictMcpConfig: true,
    persistSession: false,
    settings: { disableAllHooks: true },
    stderr() {},
  }
  const session = query({ prompt: new PassThrough({ objectMode: true }), options })
  const stopListening = onAbort(signal, () => session.close())
  try {
    return (await session.mcpServerStatus())[0]
  } finally {
    stopListening()
    await session.return()
  }
}

async function logout(name: string, flags: McpFlags, _signal: AbortSignal): Promise<void> {
  const { store, key } = await findServer(name, flags)
  if ((await store.load(key)) === undefined) return say(`No tokens are saved for ${name}.`)
  await store.save(key, undefined)
  say(`Deleted the tokens for ${name}.`)
}

function say(text: string): void {
  process.stdout.write(`${plainLine(text)}\n`)
}
