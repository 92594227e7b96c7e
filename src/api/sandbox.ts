type OneOrMany = string | string[]

type NetworkRule = { domain: OneOrMany; path?: OneOrMany; when?: string }

type NetworkRestriction = NetworkRule & {
  access?: 'write'
  unless?: (string | (Partial<NetworkRule> & { mutations?: string[] }))[]
  reason?: string
  yesLasts?: 'request' | 'session'
  yesCovers?: OneOrMany
}

/**
 * What sandboxed commands may reach over the network. By default nothing. A field that is not described here is
 * refused.
 */
export type SandboxNetworkConfig = {
  /**
   * Hosts to reach through a proxy, such as `*.example.com` or `127.0.0.1:8080`. That needs the local host, and holds a
   * Node process for the query. On Linux a command then cannot open Unix sockets, and what it leaves running ends with
   * it. There, `['*']` opens the whole network with no proxy, your loopback included.
   */
  allowedDomains?: string[]
  /** Exceptions to `allowedDomains`, which must then not be `['*']`. */
  deniedDomains?: string[]
  allow?: (string | (NetworkRule & { access?: 'read' }))[]
  ask?: (string | NetworkRestriction)[]
  deny?: (string | NetworkRestriction)[]
  covers?: 'commands' | 'everything'
  /** Ignored. */
  strictAllowlist?: boolean
  allowManagedDomainsOnly?: boolean
  trustGitOverSsh?: string[]
  allowUnixSockets?: string[]
  allowAllUnixSockets?: boolean
  /** Ignored. On Linux each command has a loopback of its own. */
  allowLocalBinding?: boolean
  allowLocalPorts?: number[]
  allowMachLookup?: string[]
  httpProxyPort?: number
  socksProxyPort?: number
  tlsTerminate?: {
    caCertPath?: string
    caKeyPath?: string
    extraCaCertPaths?: string[]
    excludeDomains?: string[]
    onlyWhereNeeded?: boolean
  }
}

/**
 * What sandboxed commands may read and write. A field that is not described here is refused. A relative path starts
 * from `cwd`, and a glob stands for the files that match when the query starts.
 *
 * Deny rules for `Read`, `Edit` and `Write` hold too. `blockReadsOutsideWorkingDirectories` acts as `denyRead: ['/']`,
 * which on Linux leaves system folders such as `/usr` and `/etc`.
 */
export type SandboxFilesystemConfig = {
  /** More to write. With `.git`, its hooks and config stay read-only. */
  allowWrite?: string[]
  /** Less to write. */
  denyWrite?: string[]
  /** What to show inside `denyRead`. The longer path wins. */
  allowRead?: string[]
  /**
   * What to hide, besides credentials and, on Linux, `/tmp`, `/var/tmp`, `/run` and other processes. There a hidden
   * file appears as a device, which `git add -A` refuses unless git ignores it.
   */
  denyRead?: string[]
  allow?: (string | { path: OneOrMany })[]
  ask?: (string | { path: OneOrMany; access?: 'write'; reason?: string; yesLasts?: 'session' })[]
  deny?: (string | { path: OneOrMany; access?: 'write' })[]
  allowManagedReadPathsOnly?: boolean
  disabled?: boolean
}

type CredentialRule = {
  mode: 'deny' | 'mask'
  extract?: string
  onExtractNoMatch?: 'warn' | 'deny' | 'error'
  decode?: 'jwt'
  maskClaims?: string[]
  injectHosts?: string[]
}

/**
 * The files and variables that hold secrets, to be kept from sandboxed commands. Only `files` and `envVars` are
 * supported, with the mode `deny`.
 */
export type SandboxCredentialsConfig = {
  preset?: 'none' | 'standard'
  files?: (CredentialRule & { path: string; maskDuplicates?: boolean })[]
  envVars?: (CredentialRule & { name: string })[]
  allowPlaintextInject?: boolean
  awsPairs?: { accessKeyIdVar: string; secretAccessKeyVar: string; sessionTokenVar?: string }[]
  sigv4?: Partial<Record<'streaming' | 'presigned' | 'sigv4a', 'deny' | 'passthrough'>>
}

/** Violations that are not to be reported, by command pattern. */
export type SandboxIgnoreViolations = Record<string, string[]>

/**
 * Confinement of shell commands by the operating system. An enabled sandbox that cannot be enforced is refused. Fields
 * that are not described here are ignored.
 *
 * The option is merged with the setting: lists are joined, and otherwise the option wins. A project's setting can only
 * tighten it, unless `trustProject` is `true` and no other settings configure one.
 */
export type SandboxSettings = {
  /** Turns it on. */
  enabled?: boolean
  failIfUnavailable?: boolean
  /** Runs a sandboxed command without asking. Default: `true`. */
  autoAllowBashIfSandboxed?: boolean
  /** Lets the model ask to run a command outside the sandbox, under the usual permissions. Default: `false`. */
  allowUnsandboxedCommands?: boolean
  /** Commands that run outside the sandbox, under the usual permissions, when they are the whole line. */
  excludedCommands?: string[]
  /** What commands may reach. */
  network?: SandboxNetworkConfig
  /** What they may read and write. */
  filesystem?: SandboxFilesystemConfig
  /** Secrets to keep from them. */
  credentials?: SandboxCredentialsConfig
  ignoreViolations?: SandboxIgnoreViolations
  limits?: 'all' | 'network'
  enableWeakerNestedSandbox?: boolean
  enableWeakerNetworkIsolation?: boolean
  allowNestedUserNamespaces?: boolean
  allowNewRepositories?: boolean
  allowAppleEvents?: boolean
  allowManagedExcludedCommandsOnly?: boolean
  ripgrep?: { command: string; args?: string[] }
  /** Where bubblewrap is, if not in a system folder. */
  bwrapPath?: string
  socatPath?: string
  [key: string]: unknown
}
