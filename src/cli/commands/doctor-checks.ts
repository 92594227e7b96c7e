import { access, constants } from 'node:fs/promises'
import { delimiter, dirname, resolve } from 'node:path'
import { PassThrough } from 'node:stream'
import { type Config, isServerAllowed, type Variables } from '../../config/index.js'
import { type McpServerConfig, type McpServerStatus, type Options, query } from '../../index.js'
import { anthropic } from '../../providers/index.js'
import { isClaude } from '../../providers/models.js'
import { capture } from '../../review/scope/capture.js'
import { onAbort } from '../../util/abort.js'
import { errorCode, errorMessage, plural } from '../../util/text.js'
import { VERSION } from '../../util/version.js'
import { findReferenceCopies, REFERENCE } from './doctor-reference.js'
import { createRedactor } from './doctor-secrets.js'
import { loadSetup, type Setup } from './doctor-setup.js'

export interface DoctorCheck {
  status: 'ok' | 'note' | 'fail'
  subject: string
  detail: string
  remedy?: string
}

type DoctorOptions = Options & { cwd: string }

const ANSWER_TIMEOUT_MS = '60000'

/** The variable with the provider's address, and those that can sign it in. */
const VARIABLES: Record<string, [address: keyof Variables, ...credentials: (keyof Variables)[]]> = {
  anthropic: ['ANTHROPIC_BASE_URL', 'ANTHROPIC_API_KEY', 'ANTHROPIC_AUTH_TOKEN', 'ANTHROPIC_CUSTOM_HEADERS'],
  compatible: ['AGENT_KERNEL_BASE_URL', 'AGENT_KERNEL_API_KEY', 'AGENT_KERNEL_HEADERS'],
  bedrock: ['ANTHROPIC_BEDROCK_BASE_URL', 'AWS_BEARER_TOKEN_BEDROCK', 'AWS_ACCESS_KEY_ID', 'AWS_PROFILE'],
  vertex: ['ANTHROPIC_VERTEX_BASE_URL', 'GOOGLE_APPLICATION_CREDENTIALS'],
  foundry: ['ANTHROPIC_FOUNDRY_BASE_URL', 'ANTHROPIC_FOUNDRY_API_KEY', 'ANTHROPIC_FOUNDRY_AUTH_TOKEN'],
}

const ok = (subject: string, detail: string): DoctorCheck => ({ status: 'ok', subject, detail })
const note = (subject: string, detail: string, remedy: string): DoctorCheck => ({
  status: 'note',
  subject,
  detail,
  remedy,
})
const fail = (subject: string, detail: string, remedy: string): DoctorCheck => ({
  status: 'fail',
  subject,
  detail,
  remedy,
})

/** Unless `connect` is set, nothing is sent anywhere, and nothing that the project names is run. */
export async function runChecks(given: DoctorOptions, connect: boolean, signal: AbortSignal): Promise<DoctorCheck[]> {
  const quiet: DoctorOptions = {
    ...given,
    persistSession: false,
    settings: { disableAllHooks: true },
    stderr: () => {},
  }
  const runtime = process.versions.bun ? `Bun ${process.versions.bun}` : `Node ${process.versions.node}`
  const checks = [ok('Version', `agent-kernel ${VERSION} on ${runtime}, ${process.platform}`)]
  let options = quiet
  let setup: Setup | undefined
  try {
    setup = await loadSetup(options)
    checks.push(providerCheck(setup), modelCheck(setup))
    if (connect && checks.every(({ status }) => status !== 'fail')) checks.push(await answerCheck(options, signal))
  } catch (error) {
    checks.push(fail('Set-up', errorMessage(error), 'No query can start until that is mended.'))
    // The rest can still be checked, on a provider that is never asked.
    options = { ...quiet, provider: anthropic(), model: 'default', sandbox: { enabled: false } }
    setup = await loadSetup(options).catch(() => undefined)
  }

  checks.push(await ripgrepCheck(signal), await migrationCheck(given.cwd, signal))
  if (setup) {
    checks.push(...settingsChecks(setup), await sessionsCheck(setup.config.paths.configDir))
    checks.push(...(await serverChecks(setup, connect ? options : undefined, signal)))
  }
  const redact = createRedactor(setup)
  return checks.map((check) => ({ ...check, detail: redact(check.detail) }))
}

function providerCheck({ config: { variables, provider, apiKeySource }, model }: Setup): DoctorCheck {
  const protocol = variables.AGENT_KERNEL_PROVIDER
  const kind = protocol ? 'compatible' : provider.name
  const [addressName, ...names] = VARIABLES[kind] ?? []
  const address = String((addressName && variables[addressName]) ?? '')
  const endpoint = `${protocol || kind}${URL.canParse(address) ? ` at ${new URL(address).origin}` : ''}`
  const set: string[] = names.filter((name) => variables[name])
  if (kind === 'anthropic' && apiKeySource === 'apiKeyHelper') set.push('apiKeyHelper')

  if (set.length > 0) return ok('Provider', `${endpoint}, with ${set.join(' and ')}`)
  if (kind === 'anthropic' && (!address || isClaude(model.id)) && !address.includes('@')) {
    const remedy = 'Set ANTHROPIC_API_KEY (keys are made at https://platform.claude.com), or choose another provider.'
    return fail('Provider', `${endpoint}, with no API key`, remedy)
  }
  if (protocol || kind === 'anthropic') return ok('Provider', `${endpoint}, with no key`)
  return note('Provider', `${endpoint}, with the cloud's default credentials`, 'Run with --connect to try them.')
}

function modelCheck({ model: { id, contextWindow, price } }: Setup): DoctorCheck {
  const about = `${id}, with a window of ${contextWindow.toLocaleString('en')} tokens`
  if (price) return ok('Model', `${about}, at $${price.input} in and $${price.output} out per million`)
  const remedy = 'To use a budget, set AGENT_KERNEL_PRICE to "input,output" in dollars per million tokens.'
  return note('Model', `${about} and no known price`, remedy)
}

async function answerCheck(given: DoctorOptions, signal: AbortSignal): Promise<DoctorCheck> {
  const env = { API_TIMEOUT_MS: ANSWER_TIMEOUT_MS, ...process.env, CLAUDE_CODE_MAX_RETRIES: '0' }
  const options = { ...given, env, tools: [], strictMcpConfig: true, maxTurns: 1 }
  const session = query({ prompt: 'Reply with the word OK.', options })
  const stopListening = onAbort(signal, () => session.close())
  try {
    for await (const _ of session);
    return ok('Request', 'the model answered')
  } catch (error) {
    return fail('Request', errorMessage(error), "Check the provider's address, credentials and model, and HTTPS_PROXY.")
  } finally {
    stopListening()
  }
}

async function ripgrepCheck(signal: AbortSignal): Promise<DoctorCheck> {
  try {
    const { code, output, errors } = await capture({ argv: ['rg', '--version'], cwd: '/', env: pathOnly() }, signal)
    if (code !== 0) throw new Error(errors)
    return ok('Search', String(output).split('\n')[0] as string)
  } catch (error) {
    const remedy = 'Install agent-kernel again without --omit=optional, or put rg on PATH.'
    return fail('Search', `Glob and Grep need ripgrep, which does not run (${errorMessage(error)})`, remedy)
  }
}

async function migrationCheck(cwd: string, signal: AbortSignal): Promise<DoctorCheck> {
  const copies = await findReferenceCopies(cwd, signal)
  if (copies.length === 0) return ok('Migration', `no copy of ${REFERENCE} is installed`)
  const places = copies.map(({ version, path }) => `${version} in ${path}`).join(', ')
  const remedy = 'To replace it, add the override from docs/migrating.md, delete node_modules and install again.'
  return note('Migration', `${REFERENCE} is still installed: ${places}`, remedy)
}

function pathOnly(): Record<string, string> {
  return { PATH: process.env.PATH ?? '' }
}

function settingsChecks({ config: { settings }, warnings }: Setup): DoctorCheck[] {
  const files = settings.files.flatMap(({ path, status }): DoctorCheck[] => {
    if (!path) return []
    if (status === 'invalid')
      return [fail('Settings', `${path} is not loaded`, 'Correct the fault that is named below.')]
    return [ok('Settings', `${path} ${status === 'loaded' ? 'is loaded' : 'does not exist'}`)]
  })
  return [...files, ...warnings.map((text) => note('Warning', text, 'Correct or remove that setting or variable.'))]
}

async function sessionsCheck(folder: string): Promise<DoctorCheck> {
  if (await isWritable(folder)) return ok('Sessions', `saved in ${folder}`)
  return note(
    'Sessions',
    `${folder} cannot be written, so none is saved`,
    'Set CLAUDE_CONFIG_DIR to a folder that can.',
  )
}

/** Whether the folder can be written, or could be created. */
function isWritable(folder: string): Promise<boolean> {
  return access(`${folder}/.`, constants.W_OK).then(
    () => true,
    (error) => errorCode(error) === 'ENOENT' && isWritable(dirname(folder)),
  )
}

async function serverChecks(
  setup: Setup,
  connectWith: DoctorOptions | undefined,
  signal: AbortSignal,
): Promise<DoctorCheck[]> {
  const servers = Object.entries(setup.mcpServers)
  if (servers.length === 0) return [ok('MCP servers', 'none is configured')]
  const statuses = connectWith ? await fetchServerStatuses(connectWith, signal) : []
  return Promise.all(
    servers.map(async ([name, { config }]) => {
      const subject = `MCP server ${name}`
      if (!isServerAllowed(name, config, setup.config.settings.effective))
        return note(subject, 'ruled out by the settings', 'To use it, change allowedMcpServers or deniedMcpServers.')
      if (await lacksProgram(config, setup.config))
        return fail(
          subject,
          `there is no program "${serverCommand(config)}"`,
          'Install it, or correct it in .mcp.json.',
        )
      const status = statuses.find((each) => each.name === name)
      if (!status) return note(subject, 'configured, not started', 'If you trust this project, run with --connect.')
      if (status.status === 'connected')
        return ok(subject, `connected, with ${plural(status.tools?.length ?? 0, 'tool')}`)
      if (status.status === 'needs-auth')
        return fail(subject, 'it wants a sign-in', `Run agent-kernel mcp login ${name}`)
      return fail(
        subject,
        status.error ?? status.status,
        'Correct its entry in .mcp.json. MCP_TIMEOUT gives a slow one more time.',
      )
    }),
  )
}

async function fetchServerStatuses(options: DoctorOptions, signal: AbortSignal): Promise<McpServerStatus[]> {
  const session = query({ prompt: new PassThrough({ objectMode: true }), options })
  const stopListening = onAbort(signal, () => session.close())
  try {
    return await session.mcpServerStatus()
  } finally {
    stopListening()
    await session.return()
  }
}

function serverCommand(config: McpServerConfig): string | undefined {
  return 'command' in config ? config.command : undefined
}

async function lacksProgram(config: McpServerConfig, { paths, commandEnv, settings }: Config): Promise<boolean> {
  const command = serverCommand(config)
  if (command === undefined) return false
  const { PATH = '' } = { ...commandEnv, ...settings.env, ...('env' in config && config.env) }
  const folders = command.includes('/') ? ['.'] : PATH.split(delimiter)
  return Promise.any(folders.map((folder) => access(resolve(paths.cwd, folder, command), constants.X_OK))).then(
    () => false,
    () => true,
  )
}
