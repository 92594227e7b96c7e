import type { Setup } from './doctor-setup.js'

const SECRET_NAME = /key|token|secret|passw|credential|auth|headers|cookie/i
/** Shorter values are words such as "true", which would blank out half of the report. */
const MIN_SECRET_CHARS = 8
const URL_SECRETS = /(?<=:\/\/)[^\s/]+(?=@)|(?<=:\/\/\S*\?)[^\s"']+/g

/** People paste a doctor's report in public, and what a failing server prints may repeat its own keys. */
export function createRedactor(setup: Setup | undefined): (text: string) => string {
  const variables = [process.env, setup?.config.settings.env ?? {}].flatMap((env) => Object.entries(env))
  const values = variables.flatMap(([name, value]) => (SECRET_NAME.test(name) ? (value ?? []) : []))
  for (const { config } of Object.values(setup?.mcpServers ?? {})) {
    const { env = {}, headers = {}, args = [] } = config as { env?: object; headers?: object; args?: string[] }
    values.push(...Object.values(env), ...Object.values(headers))
    if ('oauth' in config) values.push(config.oauth?.clientSecret ?? '')
    values.push(...args.filter((arg, index) => SECRET_NAME.test(arg) || SECRET_NAME.test(args[index - 1] ?? '')))
  }
  // The last word of "Bearer …" or "--token=…" may be shown alone.
  const secrets = values
    .flatMap((value) => String(value).split('\n'))
    .flatMap((line) => [line.trim(), line.trim().replace(/^.*[\s=](?=[^=])/, '')])
    .filter((secret) => secret.length >= MIN_SECRET_CHARS)
    .sort((a, b) => b.length - a.length)
  return (text) => secrets.reduce((rest, secret) => rest.replaceAll(secret, '***'), text).replace(URL_SECRETS, '***')
}
