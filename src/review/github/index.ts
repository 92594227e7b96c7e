export { type PublishOptions, publish } from './publish.js'
export { type GitHubTarget, gitHubTarget, type PullRequest, readPullRequest } from './target.js'
