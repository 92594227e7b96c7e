import { AgentKernelError, ProviderError } from '../../api/errors.js'
import { unlessAborted } from '../../util/abort.js'
import { errorMessage } from '../../util/text.js'
import { redactSecrets, type Service } from '../failures.js'

export interface Grant<Credentials> {
  readonly credentials: Credentials
  /** In milliseconds since 1970. */
  readonly expiresAt?: number
}

/** One way to get short-lived credentials from a cloud's library. */
export interface CredentialSource<Credentials> {
  readonly service: Service
  /** All that decides whose credentials these are. Queries share credentials only if they agree in all of it. */
  readonly identity: unknown
  obtain(): Promise<Grant<Credentials>>
}

interface CachedGrant {
  readonly grant: Promise<Grant<unknown>>
  renewAt: number
  isProven: boolean
}

const RENEW_EARLY_MS = 5 * 60_000
/** Credentials that name no end are read again this often, since their file may be rewritten. */
const USUAL_LIFE_MS = 20 * 60_000
const LONGEST_SIGN_IN_MS = 60_000
const MOST_IDENTITIES = 1000

/** The process's cloud credentials, so that a thousand agents sign in once. */
const grants = new Map<string, CachedGrant>()

/** Runs a request with current credentials. If ones that have worked are refused, the next attempt gets new ones. */
export async function withCredentials<Credentials>(
  source: CredentialSource<Credentials>,
  signal: AbortSignal,
  send: (credentials: Credentials) => Promise<void>,
): Promise<void> {
  const key = JSON.stringify(source.identity)
  const known = grants.get(key)
  const entry = known && known.renewAt > Date.now() ? known : renew(key, source)
  const { credentials } = await unlessAborted(entry.grant, signal)
  try {
    await send(credentials as Credentials)
    entry.isProven = true
  } catch (error) {
    if (!(error instanceof ProviderError && error.fault === 'authentication')) throw error
    entry.renewAt = 0
    throw new ProviderError('authentication', error.message, { status: error.status, retryable: entry.isProven })
  }
}

function renew(key: string, source: CredentialSource<unknown>): CachedGrant {
  const entry: CachedGrant = { grant: obtain(source), renewAt: Number.POSITIVE_INFINITY, isProven: false }
  entry.grant.then(
    ({ expiresAt = Date.now() + USUAL_LIFE_MS }) => {
      entry.renewAt = expiresAt - RENEW_EARLY_MS
    },
    () => {
      entry.renewAt = 0
    },
  )
  grants.delete(key)
  const [oldest] = grants.keys()
  if (oldest && grants.size >= MOST_IDENTITIES) grants.delete(oldest)
  grants.set(key, entry)
  return entry
}

async function obtain({ obtain, service }: CredentialSource<unknown>): Promise<Grant<unknown>> {
  try {
    return await unlessAborted(obtain(), AbortSignal.timeout(LONGEST_SIGN_IN_MS))
  } catch (error) {
    throw signInFailure(error, service)
  }
}

/** The library's error is not kept as the cause, because it may hold the request that carried a secret. */
export function signInFailure(error: unknown, service: Service): ProviderError {
  if (error instanceof AgentKernelError) return new ProviderError('authentication', error.message, { cause: error })
  const reason = redactSecrets(errorMessage(error), service).replace(/\.?$/, '.')
  return new ProviderError(
    'authentication',
    `Signing in to ${service.title} failed: ${reason} ${service.credentialsAdvice}`,
  )
}

/** A part of a host's name. Anything else would send the credentials to another host. */
export function hostLabel(variable: string, value: string): string {
  if (/^[a-z0-9-]+$/i.test(value)) return value.toLowerCase()
  throw new ProviderError('invalid_request', `${variable} may hold only letters, digits and hyphens; it is "${value}".`)
}

/** A model's id as a segment of a path. */
export function pathSegment(id: string): string {
  return encodeURIComponent(id).replaceAll('%3A', ':').replaceAll('%40', '@')
}
