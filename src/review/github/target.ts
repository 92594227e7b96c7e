// Where a review is posted, as the variables of a GitHub Actions job tell it.

import { readFile } from 'node:fs/promises'
import { type Environment, isRecord } from '../../util/objects.js'
import { errorMessage } from '../../util/text.js'

interface JobVariables {
  GITHUB_EVENT_PATH?: string
  GITHUB_TOKEN?: string
  GITHUB_REPOSITORY?: string
  GITHUB_API_URL?: string
  AGENT_KERNEL_GITHUB_LOGIN?: string
}

const PUBLIC_API = 'https://api.github.com'

export interface PullRequest {
  number: number
  title: string
  body: string
  baseSha: string
  headSha: string
}

export interface GitHubTarget {
  /** With no slash at its end. */
  apiUrl: string
  /** As `owner/name`. */
  repository: string
  token: string
  /** The account that the token posts as, if the user named it. */
  login: string | undefined
  pullRequest: PullRequest
  /** For its proxy settings. */
  env: Environment
}

/** The pull request of the event that started the job, if there is one. */
export async function readPullRequest(variables: JobVariables): Promise<PullRequest | undefined> {
  const path = variables.GITHUB_EVENT_PATH
  if (!path) return undefined
  let event: unknown
  try {
    event = JSON.parse(await readFile(path, 'utf8'))
  } catch (cause) {
    const reason = cause instanceof SyntaxError ? 'it is not JSON' : errorMessage(cause)
    throw new Error(`Cannot read the event in GITHUB_EVENT_PATH (${path}): ${reason}`, { cause })
  }
  if (!isRecord(event) || !isRecord(event.pull_request)) return undefined
  const { number, title, body, base, head } = event.pull_request
  const [baseSha, headSha] = [readSha(base), readSha(head)]
  if (typeof number !== 'number' || !Number.isSafeInteger(number) || number < 1 || !baseSha || !headSha)
    throw new Error(`The pull request in GITHUB_EVENT_PATH (${path}) needs a number, a base.sha and a head.sha.`)
  const readText = (value: unknown): string => (typeof value === 'string' ? value : '')
  return { number, title: readText(title), body: readText(body), baseSha, headSha }
}

/** Throws if anything that posting needs is missing. It makes no request. */
export function gitHubTarget(
  variables: JobVariables,
  pullRequest: PullRequest | undefined,
  env: Environment,
): GitHubTarget {
  const { GITHUB_TOKEN: token, GITHUB_REPOSITORY: repository, AGENT_KERNEL_GITHUB_LOGIN: login } = variables
  if (!token || !repository || !pullRequest) {
    const missing = [
      !token && 'GITHUB_TOKEN',
      !repository && 'GITHUB_REPOSITORY',
      !pullRequest && 'a pull request event in GITHUB_EVENT_PATH',
    ]
    throw new Error(`--github needs ${new Intl.ListFormat('en').format(missing.filter((each) => each !== false))}.`)
  }
  if (!/^[!-~]+$/.test(token)) throw new Error('GITHUB_TOKEN holds a character that no token has.')
  if (!/^[\w-]+\/(?!\.\.?$)[\w.-]+$/.test(repository)) throw new Error('GITHUB_REPOSITORY must be like owner/name.')
  const apiUrl = parseApiUrl(variables.GITHUB_API_URL ?? PUBLIC_API)
  return { apiUrl, repository, token, login, pullRequest, env }
}

function readSha(commit: unknown): string | undefined {
  const sha = isRecord(commit) ? commit.sha : undefined
  return typeof sha === 'string' && /^[\da-f]{7,64}$/i.test(sha) ? sha : undefined
}

function parseApiUrl(text: string): string {
  const url = URL.canParse(text) ? new URL(text) : undefined
  if (!url || !/^https?:$/.test(url.protocol) || url.href !== url.origin + url.pathname)
    throw new Error(`GITHUB_API_URL must be an address like ${PUBLIC_API}, with no password or query.`)
  return url.href.replace(/\/+$/, '')
}
