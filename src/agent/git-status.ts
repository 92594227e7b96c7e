import type { Workspace } from '../ports/tool.js'
import { aboutRepository } from '../prompt/reminders.js'
import { runProgram } from '../tools/shell/program.js'
import { withDeadline } from '../util/deadline.js'
import { buildSafeGitFlags, LIST_CONFIG_KEYS, SAFE_GIT_VARIABLES } from '../util/git.js'

/** For each command. The first request waits for them. */
const GIT_MS = 2000
const MAX_OUTPUT_CHARS = 2 ** 20

/** A submodule's own git is never run, for it has a configuration of its own. */
const STATUS = ['status', '--porcelain', '--no-renames', '--untracked-files=normal', '--ignore-submodules=dirty']

/** The branch, and whether there is uncommitted work. Empty outside a repository, and where git is missing. */
export async function describeRepository(workspace: Workspace, signal: AbortSignal): Promise<string> {
  const git = (args: string[]): Promise<string> => runGit(args, workspace, signal)
  const readStatus = async (): Promise<string> => {
    const keys = (await git(LIST_CONFIG_KEYS)).split('\0')
    return git([...buildSafeGitFlags(keys), ...STATUS])
  }
  const [branch, status] = await Promise.allSettled([git(['branch', '--show-current']), readStatus()])
  if (branch.status === 'rejected') return ''
  if (status.status === 'rejected') return aboutRepository(branch.value.trim(), 'unknown')
  return aboutRepository(branch.value.trim(), status.value ? 'dirty' : 'clean')
}

/** Rejects unless it has all of the output: a list of keys that was cut short could lack a filter. */
async function runGit(args: string[], workspace: Workspace, signal: AbortSignal): Promise<string> {
  const { environment } = workspace
  const env = { ...environment.env, ...SAFE_GIT_VARIABLES }
  const guarded = { host: workspace.host, environment: { ...environment, env } }
  let output = ''
  const take = (text: string): boolean => {
    output += text
    return output.length < MAX_OUTPUT_CHARS
  }
  const end = await withDeadline({ ms: GIT_MS, signals: [signal] }, (stop) =>
    runProgram(['git', ...args], workspace.root, { workspace: guarded, signal: stop }, take),
  )
  if (end.kind !== 'exit' || end.code !== 0) throw new Error('git failed.')
  return output
}
