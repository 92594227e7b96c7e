// What we read from a pull request and write to it.
import { isRecord } from '../../util/objects.js'
import { type ClientOptions, failedAs, GitHubClient } from './client.js'
import { readMarker } from './comments.js'
import type { Placement, PullRequestFile } from './placement.js'
import type { GitHubTarget } from './target.js'

const ACTIONS_LOGIN = 'github-actions[bot]'

export class PullRequestApi {
  readonly #client: GitHubClient
  readonly #target: GitHubTarget
  readonly #warn: (text: string) => void
  readonly #pull: string
  readonly #issues: string
  #login: string | undefined

  constructor(target: GitHubTarget, options: ClientOptions) {
    this.#client = new GitHubClient(target, options)
    this.#target = target
    this.#warn = options.warn
    this.#pull = `/repos/${target.repository}/pulls/${target.pullRequest.number}`
    this.#issues = `/repos/${target.repository}/issues`
    this.#login = target.login
  }

  /** Whether there has been a push since the job's event. */
  async hasNewerHead(): Promise<boolean> {
    const head = (await this.#getIfAllowed(this.#pull))?.head
    return isRecord(head) && head.sha !== this.#target.pullRequest.headSha
  }

  /** By path. A renamed file is there under its old path too. */
  async listFiles(): Promise<Map<string, PullRequestFile>> {
    const files = new Map<string, PullRequestFile>()
    for (const { filename, previous_filename, patch } of await this.#client.list(`${this.#pull}/files`)) {
      const file = { path: String(filename), patch: typeof patch === 'string' ? patch : undefined }
      files.set(file.path, file)
      if (typeof previous_filename === 'string' && !files.has(previous_filename)) files.set(previous_filename, file)
    }
    return files
  }

  async listInlineMarkers(): Promise<Set<string>> {
    return new Set((await this.#listOwnComments(`${this.#pull}/comments`)).keys())
  }

  async postReview(body: string, comments: { placement: Placement; body: string }[]): Promise<void> {
    await this.#client.request('POST', `${this.#pull}/reviews`, {
      commit_id: this.#target.pullRequest.headSha,
      event: 'COMMENT',
      body,
      comments: comments.map(({ placement: { path, side, startLine, line }, body }) => ({
        ...{ path, side, line, body },
        ...(startLine < line && { start_line: startLine, start_side: side }),
      })),
    })
  }

  /** Edits our comment that has the same marker, or else adds one. */
  async upsertComment(body: string): Promise<void> {
    const path = `${this.#issues}/${this.#target.pullRequest.number}/comments`
    for (let attempt = 1; ; attempt++) {
      const id = (await this.#listOwnComments(path)).get(readMarker(body))
      try {
        if (id) await this.#client.request('PATCH', `${this.#issues}/comments/${id}`, { body })
        else this.#checkAuthor(await this.#client.request('POST', path, { body }))
        return
      } catch (error) {
        // The old comment may just have been deleted, or the new one made in spite of the error. The list will tell.
        if (attempt === 2 || !failedAs(error, id ? 'forbidden' : 'unavailable')) throw error
      }
    }
  }

  /** Their ids by marker. Anyone can paste a marker, so only the author shows that a comment is ours. */
  async #listOwnComments(path: string): Promise<Map<string, number>> {
    // The token of an Actions job may not ask who it is.
    this.#login ??= readLogin(await this.#getIfAllowed('/user')) ?? ACTIONS_LOGIN
    const own = (await this.#client.list(path)).filter(({ user }) => this.#isOwn(readLogin(user)))
    return new Map(own.map(({ id, body }) => [readMarker(String(body)), Number(id)]))
  }

  #checkAuthor({ user }: Record<string, unknown>): void {
    const login = readLogin(user)
    if (login && !this.#isOwn(login))
      this.#warn(`The token posts as ${login}. Set AGENT_KERNEL_GITHUB_LOGIN to that, or each run will post anew.`)
  }

  #isOwn(login: string | undefined): boolean {
    return login?.toLowerCase() === this.#login?.toLowerCase()
  }

  #getIfAllowed(path: string): Promise<Record<string, unknown> | undefined> {
    return this.#client
      .request('GET', path)
      .catch((error: unknown) => (failedAs(error, 'forbidden') ? undefined : Promise.reject(error)))
  }
}

function readLogin(user: unknown): string | undefined {
  return isRecord(user) && typeof user.login === 'string' ? user.login : undefined
}
