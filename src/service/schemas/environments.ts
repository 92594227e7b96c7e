import * as v from 'valibot'
import { refuse } from '../errors.js'
import type { CloudConfig } from '../wire.js'
import { list, metadataPatch, text, unsupported } from './common.js'

const host = v.pipe(
  text(260),
  v.toLowerCase(),
  v.regex(/^(\*\.)?[a-z\d-]+(\.[a-z\d-]+)*(:\d{1,5})?$/, 'must be a host name such as example.com or *.example.com'),
)

const networking = v.variant('type', [
  v.strictObject({ type: v.literal('unrestricted') }),
  v.strictObject({
    type: v.literal('limited'),
    allowed_hosts: v.nullish(list(host, 1000)),
    allow_mcp_servers: v.nullish(v.boolean()),
    allow_package_managers: v.nullish(v.boolean()),
  }),
])

const names = v.nullish(list(v.pipe(text(512), v.regex(/^[\w@][^\p{C}]*$/u, "must be a package's name")), 200))

const config = v.strictObject({
  type: v.literal('cloud'),
  networking: v.nullish(networking),
  packages: v.nullish(
    v.strictObject({
      type: v.optional(v.literal('packages')),
      apt: names,
      cargo: names,
      gem: names,
      go: names,
      npm: names,
      pip: names,
    }),
  ),
})

const fields = {
  config: v.nullish(config),
  description: v.nullish(text(2048)),
  metadata: metadataPatch,
  scope: unsupported('organization'),
}

export const environmentCreation = v.strictObject({ ...fields, name: text(256, 1) })
export const environmentUpdate = v.strictObject({ ...fields, name: v.nullish(text(256, 1)) })

export type EnvironmentUpdate = v.InferOutput<typeof environmentUpdate>

export const DEFAULT_CONFIG: CloudConfig = {
  type: 'cloud',
  networking: { type: 'unrestricted' },
  packages: { type: 'packages', apt: [], cargo: [], gem: [], go: [], npm: [], pip: [] },
}

/** What is left out keeps its value, at every level. */
export function mergeConfig(old: CloudConfig, given: EnvironmentUpdate['config']): CloudConfig {
  const packages = { ...old.packages, ...withoutNulls(given?.packages) }
  const networking = mergeNetworking(old.networking, given?.networking)
  const hasPackages = Object.values(packages).some((value) => Array.isArray(value) && value.length > 0)
  if (hasPackages && networking.type === 'limited' && !networking.allow_package_managers) {
    refuse('config.packages needs config.networking.allow_package_managers to be true.')
  }
  return { type: 'cloud', networking, packages }
}

function mergeNetworking(
  old: CloudConfig['networking'],
  given: v.InferOutput<typeof networking> | null | undefined,
): CloudConfig['networking'] {
  if (given?.type !== 'limited') return given ?? old
  const closed = { allowed_hosts: [], allow_mcp_servers: false, allow_package_managers: false }
  return { ...closed, ...old, ...withoutNulls(given), type: 'limited' }
}

function withoutNulls<Fields extends object>(
  fields: Fields | null | undefined,
): { [Key in keyof Fields]?: NonNullable<Fields[Key]> } {
  return Object.fromEntries(Object.entries(fields ?? {}).filter(([, value]) => value != null)) as object
}
