// Takes each finding to the best place that GitHub allows: an inline comment, the summary, or the job's log.
import { plainLine } from '../../presentation/plain.js'
import { errorMessage, plural } from '../../util/text.js'
import type { Finding, Report } from '../report.js'
import { annotate, type JobLog } from './annotations.js'
import { type ClientOptions, failedAs } from './client.js'
import { buildInlineComment, buildReviewBody, buildSummary, findingMarker } from './comments.js'
import { type Placement, placeFinding } from './placement.js'
import { PullRequestApi } from './pull-request.js'
import type { GitHubTarget } from './target.js'

/** GitHub documents no limit, but large reviews are known to fail. */
const MAX_INLINE_COMMENTS = 30

export interface PublishOptions extends ClientOptions, JobLog {}

interface PlacedFinding {
  finding: Finding
  placement: Placement
}

/** Resolves to whether the findings were posted, or became annotations because the token may not write. */
export async function publish(report: Report, target: GitHubTarget, options: PublishOptions): Promise<boolean> {
  const warn = (text: string): void => options.warn(plainLine(text).replaceAll(target.token, '***'))
  const api = new PullRequestApi(target, { ...options, warn })
  try {
    const placed = await placeFindings(api, report, target, warn)
    const inline = await postInlineComments(api, report, placed, warn)
    const { body, overflow } = buildSummary(report, inline)
    await api.upsertComment(body)
    if (overflow.length > 0) {
      warn(`The summary comment has no room for ${plural(overflow.length, 'finding')}. They follow here.`)
      annotate(overflow, report, options)
    }
    return true
  } catch (error) {
    const isForbidden = failedAs(error, 'forbidden')
    const cause = isForbidden ? 'The token may not write to the pull request' : 'Posting to GitHub failed'
    warn(`${cause}, so the findings go to the log as annotations. ${errorMessage(error)}`)
    annotate(report.findings, report, options)
    return isForbidden
  }
}

async function placeFindings(
  api: PullRequestApi,
  report: Report,
  { pullRequest }: GitHubTarget,
  warn: JobLog['warn'],
): Promise<PlacedFinding[]> {
  if (report.findings.length === 0) return []
  const files = await api.listFiles()
  // Asked after the files, so that they are known to be those of the commit that was reviewed.
  if (await api.hasNewerHead()) {
    warn('The pull request has changed since this job began, so new findings go into the summary.')
    return []
  }
  const isAtHead = report.change?.head === pullRequest.headSha
  const placed = report.findings.flatMap((finding) => {
    const file = files.get(report.pathPrefix + finding.file)
    const placement = file && placeFinding(finding, file, isAtHead)
    return placement ? [{ finding, placement }] : []
  })
  // Those of earlier runs count too, or each run would repeat some more of the summary.
  return placed.slice(0, MAX_INLINE_COMMENTS)
}

/** Returns the findings that have an inline comment, from this run or an earlier one. */
async function postInlineComments(
  api: PullRequestApi,
  report: Report,
  placed: PlacedFinding[],
  warn: JobLog['warn'],
): Promise<Set<Finding>> {
  if (report.findings.length === 0) return new Set()
  let failure: unknown
  for (let attempt = 1; ; attempt++) {
    // Listed again after a failure, which may have left the review behind all the same.
    const markers = await api.listInlineMarkers()
    const posted = new Set(report.findings.filter((finding) => markers.has(findingMarker(finding, report))))
    const fresh = placed.filter(({ finding }) => !posted.has(finding))
    if (fresh.length === 0) return posted
    if (attempt > 2) {
      warn(`GitHub did not take the inline comments, so their findings go into the summary. ${errorMessage(failure)}`)
      return posted
    }
    const comments = fresh.map(({ finding, placement }) => ({
      // GitHub does not say which comment it refused, and a range is the likeliest.
      placement: failedAs(failure, 'invalid') ? { ...placement, line: placement.startLine } : placement,
      body: buildInlineComment(finding, report),
    }))
    try {
      await api.postReview(buildReviewBody(fresh.length, report), comments)
      return new Set([...posted, ...fresh.map(({ finding }) => finding)])
    } catch (error) {
      if (!failedAs(error, 'invalid', 'unavailable')) throw error
      failure = error
    }
  }
}
