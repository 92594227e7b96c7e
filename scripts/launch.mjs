// Runs the program from a clone, with the user's model or with a scripted stand-in.
import './bootstrap.mjs'
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { constants } from 'node:os'
import { fileURLToPath } from 'node:url'

const PROVIDER_VARIABLES = [
  'ANTHROPIC_API_KEY',
  'ANTHROPIC_AUTH_TOKEN',
  'ANTHROPIC_CUSTOM_HEADERS',
  'CLAUDE_CODE_USE_BEDROCK',
  'CLAUDE_CODE_USE_VERTEX',
  'CLAUDE_CODE_USE_FOUNDRY',
  'AGENT_KERNEL_PROVIDER',
  'AGENT_KERNEL_BASE_URL',
]

const MODEL_VARIABLE = /^(ANTHROPIC|CLAUDE|AGENT_KERNEL(?!_SERVE_KEY|_DATABASE_URL))_/i

export const inPackage = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url))
// npm runs scripts in the package's folder, and says where the user was.
export const typedIn = process.env.INIT_CWD ?? process.cwd()

export async function hasProvider() {
  // Imported only now that it is built.
  const { resolveSettings } = await import('agent-kernel')
  const { effective } = await resolveSettings({ settingSources: ['user'] })
  const env = { ...process.env, ...effective.env }
  const isSet = (name) => !/^(0|false|no|off|)$/i.test(env[name]?.trim() ?? '')
  // A server of one's own may need no key.
  return PROVIDER_VARIABLES.some(isSet) || (isSet('ANTHROPIC_BASE_URL') && isSet('ANTHROPIC_MODEL'))
}

/** Resolves to the exit code. */
export async function launch(args, env = process.env) {
  const child = spawn(process.execPath, [inPackage('dist/cli.js'), ...args], { cwd: typedIn, env, stdio: 'inherit' })
  // The terminal sends Ctrl-C to the program too, which has work to finish.
  process.on('SIGINT', () => {}).on('SIGTERM', () => child.kill())
  const [code, signal] = await once(child, 'exit')
  return code ?? 128 + constants.signals[signal]
}

export async function launchWithStandIn(args, model) {
  const server = await model.listen()
  const unrelated = Object.entries(process.env).filter(([name]) => !MODEL_VARIABLE.test(name))
  return launch(args, {
    ...Object.fromEntries(unrelated),
    no_proxy: ['127.0.0.1', process.env.no_proxy ?? process.env.NO_PROXY].filter(Boolean).join(),
    AGENT_KERNEL_PROVIDER: 'anthropic-compatible',
    AGENT_KERNEL_BASE_URL: server.url,
    AGENT_KERNEL_MODEL: 'scripted-stand-in',
    AGENT_KERNEL_PRICE: '0,0',
    // Keeps the demonstration out of the user's own sessions.
    CLAUDE_CONFIG_DIR: inPackage('node_modules/.cache/stand-in'),
  }).finally(() => server.close())
}
